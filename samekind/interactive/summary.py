"""A project's status at a glance."""

from html import escape
from typing import Any

from samekind.interactive.printing import safe

_MOST_GROUPS = 12


def counted(status: dict[str, Any]) -> str:
    counts = ((status[f"{noun}s"], noun) for noun in ("item", "answer", "group"))
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in counts)


def as_html(title: str, status: dict[str, Any]) -> str:
    lines = [counted(status)]
    if quality := status["quality"]:
        estimate, low, high = (f"{quality[name]:.0%}" for name in ("estimate", "low", "high"))
        lines.append(f"About {estimate} grouped correctly ({low} to {high})")
    if status["fault"]:
        lines.append(status["fault"])
    heading = "<br>".join([f"<strong>{_text(title)}</strong>", *map(_text, lines)])
    # These classes keep a notebook from reading text between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{_groups(status)}</div>'


def _groups(status: dict[str, Any]) -> str:
    groups = sorted(status["group_list"], key=lambda group: -group["share"])
    rows = [
        f"<tr><td>{_text(g['group'])}</td><td>{g['share']:.1%}</td><td>{g['answered']:,}</td></tr>"
        for g in groups[:_MOST_GROUPS]
    ]
    if len(groups) > _MOST_GROUPS:
        rows.append(f'<tr><td colspan="3">and {len(groups) - _MOST_GROUPS:,} more</td></tr>')
    head = "<thead><tr><th>Group</th><th>Share</th><th>Answered</th></tr></thead>"
    return f"<table>{head}<tbody>{''.join(rows)}</tbody></table>" if rows else ""


def _text(value: str) -> str:
    return escape(safe(value))
