"""The map and the learning curve, as the page's overview has them."""

from colorsys import hls_to_rgb
from typing import Any

from matplotlib import patheffects, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from samekind.interactive.printing import safe

_MOST_NAMED, _NAME_CHARS = 30, 20
"""More names would hide the dots."""
_GOLDEN_DEGREES, _FIRST_HUE = 137.5, 220


def figure(overview: dict[str, Any]) -> Figure:
    drawn, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.8), layout="constrained")
    # A notebook shows the figure that is returned, and would show an open one a second time.
    pyplot.close(drawn)
    _draw_map(left, overview)
    _draw_curve(right, overview["history"])
    return drawn


def _color(group: int) -> tuple[float, float, float]:
    hue = (group * _GOLDEN_DEGREES + _FIRST_HUE) % 360 / 360
    return hls_to_rgb(hue, 0.52, 0.62 if group >= 0 else 0)


def _draw_map(axes: Axes, overview: dict[str, Any]) -> None:
    axes.set(title="Map of the working set", xticks=[], yticks=[], aspect="equal")
    axes.set(xlim=(-1.15, 1.15), ylim=(1.15, -1.15))
    if overview["dots"]:
        _, xs, ys, groups = zip(*overview["dots"], strict=True)
        axes.scatter(xs, ys, s=12, c=list(map(_color, groups)), alpha=0.7, linewidths=0)
    outline = [patheffects.withStroke(linewidth=3, foreground="white")]
    for group in overview["groups"] if len(overview["groups"]) <= _MOST_NAMED else ():
        axes.annotate(
            safe(group["group"], _NAME_CHARS),
            group["center"],
            xytext=(0, 12),
            textcoords="offset points",
            ha="center",
            parse_math=False,
            path_effects=outline,
        )


def _draw_curve(axes: Axes, history: list[dict[str, float]]) -> None:
    axes.set(title="Estimated quality, with its 90% interval", xlabel="Answers", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if not history:
        axes.text(0.5, 0.5, "The estimate comes with the first answers.", ha="center")
        return
    answers, estimate, low, high = (
        [point[name] for point in history] for name in ("answers", "estimate", "low", "high")
    )
    axes.fill_between(answers, low, high, alpha=0.2, linewidth=0)
    axes.plot(answers, estimate, marker=".")
    axes.set_xlim(left=0)
