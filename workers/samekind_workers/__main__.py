"""`samekind serve` runs this as a child process, because Ray can end a driver without warning."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

from samekind._util import logs
from samekind.store.scorer_limits import Limits
from samekind_workers.ray_start import start_ray

_LOCAL_CPUS = 0.25
"""What an actor reserves on a local Ray, so that `samekind scale` has room above the start."""


def main() -> None:
    settings, stopping = os.environ, threading.Event()
    limits = Limits(int(settings["SAMEKIND_WORKERS"]), int(settings["SAMEKIND_MAX_WORKERS"]))
    address = settings.get("SAMEKIND_RAY_ADDRESS") or None
    logs.start()
    with suppress(OSError):
        # Ray lowers its actors' priority, but Linux may share the cores out by session first.
        Path("/proc/self/autogroup").write_text("4")
    start_ray(address, Path(settings["SAMEKIND_SCRATCH"]), limits.max + 1)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    from samekind_workers.coordinator import Coordinator

    places = settings["SAMEKIND_REDIS_URL"], settings["SAMEKIND_ARCHIVE"]
    calm_seconds = float(settings["SAMEKIND_CALM_SECONDS"])
    Coordinator(*places, limits, calm_seconds, 1 if address else _LOCAL_CPUS).run(stopping)


if __name__ == "__main__":
    main()
