"""The one place where Ray is started."""

import logging
import os
from pathlib import Path

from samekind.errors import InputError

_LONGEST_FOLDER = 40


def start_ray(address: str | None, scratch: Path, actors: int) -> None:
    """Join a cluster, or start one that talks only over loopback. Call before importing Ray."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # Else `uv run` ships the current folder.
    os.environ.update(RAY_DISABLE_WORKER_LOG_PREFIX="1", RAY_DEDUP_LOGS="0")  # Logs stay JSON.
    if address is None:
        keep_local(scratch)
    import ray

    if address is not None:
        ray.init(address, logging_level=logging.WARNING)
        return
    ray.init(
        "local",
        num_cpus=actors,  # Logical CPUs: an actor without one would wait for ever.
        include_dashboard=False,
        object_store_memory=80 << 20,
        logging_level=logging.WARNING,
    )


def keep_local(scratch: Path) -> None:
    """Set up this process so that a Ray started from it binds to and calls only loopback."""
    if len(os.fsencode(scratch)) >= _LONGEST_FOLDER:
        raise InputError(f"Ray's sockets need a shorter folder than {scratch}")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ.setdefault("AWS_CONFIG_FILE", str(Path.home() / ".aws/config"))
    os.environ.setdefault("AWS_SHARED_CREDENTIALS_FILE", str(Path.home() / ".aws/credentials"))
    # Unless its home has this file, Ray probes the cloud providers' metadata addresses.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=str(scratch),
        RAY_TMPDIR=str(scratch),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Despite its name, what binds Ray to loopback.
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9",
    )
