"""Run a command that cannot outlive its parent, and leave none of its own children behind.

The parent holds this process's standard input. However the parent ends, that input closes.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

_GRACE_SECONDS = 10


def kill_session(session: int) -> None:
    """Ray's processes change their group and lose their parent, but keep their session."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if process.pid != os.getpid() and os.getsid(process.pid) == session:
                process.kill()
                found.append(process)
    psutil.wait_procs(found, 0.2)


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, close_fds=False)

    def end_child() -> None:
        os.read(0, 1)
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        child.kill()

    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    threading.Thread(target=end_child, daemon=True).start()
    code = child.wait()
    for _ in range(2):  # One may have been born during the first pass.
        kill_session(os.getpid())
    os._exit(1 if code else 0)


if __name__ == "__main__":
    main()
