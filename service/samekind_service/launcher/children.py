"""Child processes that are restarted when they end."""

import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from logging import WARNING
from pathlib import Path
from typing import Self

from samekind._util import logs
from samekind_service.launcher import exit_with_parent


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        log: Path | None,
        environment: Mapping[str, str] | None = None,
        inherited: Sequence[int] = (),
    ) -> None:
        self._name, self._command, self._log = name, command, log
        self._environment, self._inherited = environment, inherited
        self._stopping, self._lock = threading.Event(), threading.Lock()

    def _start(self) -> None:
        output = self._log.open("ab") if self._log else None
        self._process = subprocess.Popen(
            [sys.executable, "-P", exit_with_parent.__file__, *self._command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=self._environment,
            pass_fds=self._inherited,
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops things in order.
        )
        if output:
            output.close()

    def _watch(self) -> None:
        while True:
            with self._process:
                self._process.wait()
            exit_with_parent.kill_session(self._process.pid)
            if self._stopping.wait(0.5):
                return
            logs.event(WARNING, f"restarting {self._name}", log=self._log and str(self._log))
            with self._lock:
                if not self._stopping.is_set():
                    self._start()

    def __enter__(self) -> Self:
        self._start()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stopping.set()
            if self._process.stdin:
                self._process.stdin.close()
        self._watcher.join()
