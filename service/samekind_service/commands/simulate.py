"""`samekind simulate`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from rich import box
from rich.table import Table

from samekind.errors import InputError
from samekind.options import Options
from samekind.simulation import Team, checkpoints, learning_curve, measure_name
from samekind_service.commands.terminal import out, progress


def run(
    table: pa.Table,
    truth: str,
    variants: list[dict[str, Any]],
    team: Team,
    questions: int,
    seeds: int,
    as_json: bool,
    plot: Path | None,
) -> None:
    measures = {measure_name(Options.of(**options).ask) for options in variants}
    if len(measures) > 1:
        raise InputError("these strategies ask different kinds of question; choose one with --ask")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("the plot's file must end in .png, .svg or .pdf")
    stops, curves = checkpoints(questions), {}
    with progress() as bar:
        task = bar.add_task("Simulating", total=len(variants) * seeds)
        for options in variants:
            runs = []
            for seed in range(seeds):
                runs.append(learning_curve(table, truth, team, stops, **{**options, "seed": seed}))
                bar.advance(task)
            curves[options["strategy"]] = {
                "mean": np.mean(runs, 0).tolist(),
                "deviation": np.std(runs, 0).tolist(),
            }
    measure = measures.pop()
    if plot:
        _draw(plot, measure, stops, curves)
    if as_json:
        print(
            json.dumps({"measure": measure, "questions": stops, "seeds": seeds, "curves": curves})
        )
        return
    shown = Table("questions", *curves, box=box.SIMPLE_HEAD, title=measure)
    for index, stop in enumerate(stops):
        cells = (f"{c['mean'][index]:.3f} ± {c['deviation'][index]:.3f}" for c in curves.values())
        shown.add_row(str(stop), *cells)
    out.print(shown)


def _draw(path: Path, measure: str, stops: list[int], curves: dict[str, Any]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        mean, deviation = np.array(curve["mean"]), np.array(curve["deviation"])
        axes.plot(stops, mean, marker="o", markersize=3, label=name)
        axes.fill_between(stops, mean - deviation, mean + deviation, alpha=0.15)
    axes.set(xlabel="questions", ylabel=measure, xlim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)
