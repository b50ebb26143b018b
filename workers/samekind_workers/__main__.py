"""`samekind serve` runs this as a child process, because Ray can end a driver without warning."""

import os
import signal
import threading
from pathlib import Path

from samekind_workers.cluster import start_ray


def main() -> None:
    settings, stopping = os.environ, threading.Event()
    scorers = int(settings["SAMEKIND_WORKERS"])
    address = settings.get("SAMEKIND_RAY_ADDRESS") or None
    start_ray(address, Path(settings["SAMEKIND_SCRATCH"]), scorers + 1)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    from samekind_workers.coordinator import Coordinator

    Coordinator(settings["SAMEKIND_REDIS_URL"], settings["SAMEKIND_ARCHIVE"], scorers).run(stopping)


if __name__ == "__main__":
    main()
