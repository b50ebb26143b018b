"""`samekind demo`: the whole service on scikit-learn's handwritten digits."""

import _thread
import base64
import io
import secrets
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from samekind.client.client import Client
from samekind.data.tables import vector_column
from samekind.errors import SamekindError
from samekind_service.commands.browsing import open_signed_in
from samekind_service.commands.status import quality_text
from samekind_service.launcher import supervisor

PROJECT = "digits"
_LABELERS = 3
_HEAD_START_SECONDS, _PAUSE_SECONDS = 45, 1.0
_INSTRUCTIONS = (
    "Are these the same digit? Each answer sorts the map a little more. "
    f"After {_HEAD_START_SECONDS} seconds, simulated labelers join in."
)


def _picture(pixels: Any) -> str:
    from PIL import Image

    file = io.BytesIO()
    framed = np.pad(255 - pixels * 15.9, 1, constant_values=255).astype(np.uint8)
    Image.fromarray(framed).resize((60, 60), Image.Resampling.BICUBIC).save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _perform(url: str, token: str, simulated: int, browser: bool, hurried: bool) -> None:
    from sklearn.datasets import load_digits
    from sklearn.metrics import adjusted_rand_score

    digits = load_digits()
    rows = {"pixels": vector_column(digits.data), "image": list(map(_picture, digits.images))}
    project = Client(url, token).create_project(PROJECT, instructions=_INSTRUCTIONS)
    project.add(pa.table(rows))
    print(f"Streamed {len(digits.data):,} handwritten digits. Starting the workers…", flush=True)
    project.assignments()
    open_signed_in(url, token, f"/{PROJECT}/label", browser)
    print("Ctrl-C ends the demo.", flush=True)
    time.sleep(0 if hurried else _HEAD_START_SECONDS)
    team = [Client(url, token, f"simulated-{n + 1}").project(PROJECT) for n in range(_LABELERS)]
    for turn in range(simulated):
        time.sleep(0 if hurried else _PAUSE_SECONDS)
        labeler = team[turn % _LABELERS]
        for question in labeler.ask():
            first, second = (digits.target[int(item)] for item in question.items)
            labeler.tell(question, first == second)
        if turn % 20 == 19:
            score = adjusted_rand_score(digits.target, project.assignments()["group"].to_pylist())
            status = project.status()
            print(
                f"{status['answers']:>4} answers: {status['groups']} groups, "
                f"estimated quality {quality_text(status)}, adjusted Rand index {score:.2f}",
                flush=True,
            )


def run(port: int, seconds: float | None, simulated: int, browser: bool) -> None:
    token, failures = secrets.token_hex(16), []

    def perform(url: str) -> None:
        start = time.monotonic()
        try:
            _perform(url, token, simulated, browser, hurried=seconds is not None)
        except SamekindError as error:
            failures.append(error)
        if failures or seconds is not None:
            time.sleep(0 if failures else max(0, start + (seconds or 0) - time.monotonic()))
            _thread.interrupt_main()

    with tempfile.TemporaryDirectory(prefix="samekind-demo-") as folder:
        supervisor.serve(
            supervisor.Settings(Path(folder), port=port, token=token),
            lambda url: threading.Thread(target=perform, args=[url], daemon=True).start(),
        )
    if failures:
        raise failures[0]
