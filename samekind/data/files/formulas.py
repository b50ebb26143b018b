"""Text that a spreadsheet would run as a formula, kept as text by an apostrophe, and back."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that has its own apostrophes gets one more, so that taking one off always restores it.
_FORMULA = r"^'*(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^'*\s*[+-]*[\d.,]*([eE][+-]?\d+)?%?\s*$"
_EXPORTS = (["id", "group", "confidence", "source"], ["question", "kind", "id", "other_id"])


def _is_risky(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return risky
    return pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))


def defused(text: pa.Array) -> pa.Array:
    if not pc.any(risky := _is_risky(text)).as_py():
        return text
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def restored(text: pa.Array) -> pa.Array:
    return pc.if_else(
        _is_risky(text), pc.replace_substring_regex(text, "^'", "", max_replacements=1), text
    )


def is_export(names: list[str]) -> bool:
    """Whether these are the headings of a file that samekind wrote."""
    return names[:4] in _EXPORTS
