"""Options as they are typed."""

import json
from typing import Any

import pyarrow as pa

from samekind.data import tables
from samekind.errors import InputError


def names(words: list[str] | None) -> list[str]:
    return [name.strip() for word in words or () for name in word.split(",") if name.strip()]


def pairs(words: list[str] | None) -> dict[str, str]:
    for word in words or ():
        if "=" not in word:
            raise InputError(f"expected NAME=VALUE, not {word!r}")
    return dict(word.rsplit("=", 1) for word in words or ())


def settings(words: list[str] | None) -> dict[str, Any]:
    return {name.replace("-", "_"): _value(text) for name, text in pairs(words).items()}


def _value(text: str) -> Any:
    try:
        return json.loads(text or "null")
    except ValueError:
        return text


def group_list(table: pa.Table) -> dict[str, str]:
    columns = {
        name.casefold(): tables.as_text(table[name]).to_pylist() for name in table.column_names
    }
    if "name" not in columns:
        raise InputError("a list of groups needs a column 'name', and may have a 'description'")
    descriptions = columns.get("description", [""] * len(table))
    return {
        name or "": text or "" for name, text in zip(columns["name"], descriptions, strict=True)
    }
