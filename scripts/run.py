"""Install samekind in ./.venv, then run its demo, its tests or its checks. Needs only Python.

python3 scripts/run.py demo | test | check [arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv/bin"


def run(*command: object) -> None:
    if code := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(code)


def install(target: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = (
        ROOT / ".venv" / f"installed-{hashlib.sha256(wanted + target.encode()).hexdigest()[:12]}"
    )
    if stamp.exists():
        return
    print(f"Installing samekind and its libraries in {BIN.parent}", flush=True)
    if not (BIN / "uv").exists():
        venv.create(BIN.parent, with_pip=True, symlinks=True)
        run(BIN / "python", "-m", "pip", "install", "--quiet", "uv")
    # Ray starts twice as fast from compiled files.
    options = "--quiet", "--compile-bytecode", "--python", BIN / "python"
    run(
        BIN / "uv",
        "pip",
        "install",
        *options,
        "--constraint",
        "constraints.txt",
        "--editable",
        target,
    )
    stamp.touch()


def main() -> None:
    task, *arguments = sys.argv[1:] or [""]
    if task not in ("demo", "test", "check"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("samekind needs Python 3.11 or newer")
    install("." if task == "demo" else ".[dev]")
    if task == "demo":
        os.execv(BIN / "samekind", [str(BIN / "samekind"), "demo", *arguments])
    if task == "test":
        run(BIN / "python", "-m", "pytest", *arguments)
        return
    for tool, *words in (
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports"],
        ["hadolint", "Dockerfile"],
    ):
        run(BIN / tool, *words)


if __name__ == "__main__":
    main()
