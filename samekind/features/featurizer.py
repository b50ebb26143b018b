"""Raw columns to one float32 matrix. Fitted on the working set, it belongs to a model version."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats, Indices
from samekind.data import cells, tables
from samekind.data.schema import FEATURES, Column, Schema
from samekind.data.tables import EMBEDDING
from samekind.features import hog

_VOCABULARY = 64
_CLIP = 12.0
"""Scaled values are held within this, so that one wild cell cannot dominate a distance."""
_WIDE = 32
_EMBEDDING_WIDTH = 128
_NAMED_ELEMENTS = 64
_SPAN = 8192
_PROBED_ROWS = 256
_ROUNDING = 1e-3
"""The most that float32 may round a value by, as a share of how far values usually differ."""


class FeatureSpan(NamedTuple):
    """Where some features come from: a column, one value of a short vector, a picture or a text."""

    name: str
    role: str
    columns: tuple[str, ...]
    element: int | None
    features: slice
    is_distributed: bool
    """Whether they are of an embedding or a picture, whose values mean little one by one."""


@dataclass(frozen=True)
class _Block:
    """Numeric columns that are scaled together."""

    columns: list[Column]
    fill: Floats
    """What stands in for a missing value: the mean, or for a heavy tail the median."""
    tailed: Indices
    """Values with heavy tails, which are drawn in by asinh((value - fill) / spread)."""
    spread: Floats
    side: int
    center: Floats
    scale: Floats
    shared: bool
    """Whether the values have one unit, as pixels and embeddings do, and so one scale."""
    origin: Floats | None
    """Taken off in float64 first, where values are too far from 0 for float32 to tell apart."""

    @classmethod
    def fit(cls, columns: list[Column], table: pa.Table, pixels: Mapping[str, bool]) -> Self:
        origin = _origin(columns, table)
        values = _read(columns, table, origin).astype(np.float64)
        values[:, np.isnan(values).all(0)] = 0
        missing, fill = np.isnan(values), np.nanmean(values, 0)
        values = np.where(missing, fill, values)
        spans = np.ptp(values, axis=0)
        spans = spans[spans > 0]
        shared = len(spans) >= _WIDE and bool(spans.max() < 4 * np.median(spans))
        stated = [pixels[column.name] for column in columns if column.name in pixels]
        side = hog.picture_side(values) if shared and not stated else 0
        if any(stated):
            shared, side = True, math.isqrt(values.shape[1])
        tailed = np.zeros(0, np.int64) if shared else _heavy_tails(values)
        fill[tailed] = (
            np.nanmedian(np.where(missing, np.nan, values)[:, tailed], 0) if len(tailed) else 0
        )
        values = np.where(missing, fill, values)
        distances = np.abs(values[:, tailed] - fill[tailed])
        spread = np.array([np.median(d[d > 0]) for d in distances.T])
        shaped = _shaped(values.astype(np.float32), fill, tailed, spread, side).astype(np.float64)
        deviation = shaped.std(0)
        if shared:
            deviation[:] = np.sqrt((deviation**2).sum() / min(len(deviation), 2 * _WIDE))
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-30)
        single = [array.astype(np.float32) for array in (fill, spread, shaped.mean(0), scale)]
        return cls(
            columns, single[0], tailed, single[1], side, single[2], single[3], shared, origin
        )

    @property
    def is_embedding(self) -> bool:
        return self.shared and not self.side and len(self.scale) >= _EMBEDDING_WIDTH

    def stored(self) -> dict[str, Any]:
        return {
            "columns": [column.stored() for column in self.columns],
            "fill": self.fill,
            "tailed": self.tailed,
            "spread": self.spread,
            "side": self.side,
            "center": self.center,
            "scale": self.scale,
            "shared": self.shared,
            "origin": self.origin,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(
            columns=list(map(Column.of, stored["columns"])),
            fill=stored["fill"],
            tailed=stored["tailed"],
            spread=stored["spread"],
            side=stored["side"],
            center=stored["center"],
            scale=stored["scale"],
            shared=stored["shared"],
            origin=stored.get("origin"),
        )

    def transform(self, table: pa.Table) -> Floats:
        values = _read(self.columns, table, self.origin)
        if not cells.is_whole(scaled := self._scaled(values)):
            if np.isinf(values).any():
                for column in self.columns:
                    column.check(table)
            scaled = self._scaled(np.where(np.isnan(values), self.fill, values))
        return scaled.clip(-_CLIP, _CLIP, out=scaled)

    @cached_property
    def _repeated(self) -> tuple[Floats, Floats]:
        """Center and scale for many rows at once, since NumPy is slow over short ones."""
        rows = 1 << (_SPAN // len(self.scale)).bit_length()
        return np.tile(self.center, rows), np.tile(self.scale, rows)

    def _scaled(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            shaped = _shaped(values, self.fill, self.tailed, self.spread, self.side)
            center, scale = self._repeated
            rows = math.gcd(len(shaped), len(scale) // len(self.scale))
            span = len(self.scale) * (rows if shaped.flags.c_contiguous else 1)
            scaled = shaped.reshape(-1, span) - center[:span]
            scaled *= scale[:span]
        return scaled.reshape(shaped.shape)


def _read(columns: list[Column], table: pa.Table, origin: Floats | None) -> Floats:
    if origin is None:
        return _side_by_side([column.values(table) for column in columns])
    exact = _side_by_side([column.values(table, np.float64) for column in columns])
    with np.errstate(over="ignore"):
        return (exact - origin).astype(np.float32)


def _side_by_side(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T


def _origin(columns: list[Column], table: pa.Table) -> Floats | None:
    rows = np.unique(np.linspace(0, len(table) - 1, _PROBED_ROWS).astype(int))
    some = table.select([column.name for column in columns]).take(rows)
    exact = _side_by_side([column.values(some, np.float64) for column in columns])
    errors = np.nan_to_num(np.abs(exact - exact.astype(np.float32))).mean(0)
    origin = np.zeros(exact.shape[1])
    for index in np.flatnonzero(errors):
        distinct = np.unique(exact[~np.isnan(exact[:, index]), index])
        middle = distinct[len(distinct) // 2]
        if len(distinct) > 1 and errors[index] > _ROUNDING * np.median(np.abs(distinct - middle)):
            origin[index] = middle
    return origin if origin.any() else None


def _heavy_tails(values: Floats) -> Indices:
    squares = (values - values.mean(0)) ** 2
    peaked = np.flatnonzero((squares**2).mean(0) > 9 * squares.mean(0) ** 2)
    return np.array([i for i in peaked if len(np.unique(values[:, i])) > 10], np.int64)


def _shaped(values: Floats, fill: Floats, tailed: Indices, spread: Floats, side: int) -> Floats:
    if side:
        return hog.edge_directions(values, side)
    if len(tailed):
        values = values.copy(order="K")
        relative = (values[:, tailed] - fill[tailed].astype(np.float64)) / spread
        values[:, tailed] = np.arcsinh(relative)
    return values


@dataclass(frozen=True)
class Featurizer:
    schema: Schema
    blocks: list[_Block]
    vocabularies: dict[str, list[str]]
    """The common values of each category. A rare, new or missing one is near to all of them."""

    @classmethod
    def fit(cls, schema: Schema, table: pa.Table, pixels: Mapping[str, bool] | None = None) -> Self:
        """`pixels` says of some columns whether they are a picture's. The others are guessed."""
        sets = [schema.having("number"), schema.having("date")]
        sets += [[column] for column in schema.having("vector")]
        if schema.having("text") and table[EMBEDDING].null_count < len(table):
            sets.append([Column(EMBEDDING, "vector", len(table[EMBEDDING].drop_null()[0]))])
        vocabularies = {}
        for name in schema.names("category", "boolean"):
            counts = pc.value_counts(cells.folded(table[name]).drop_null()).to_pylist()
            common = sorted(counts, key=lambda entry: (-entry["counts"], entry["values"]))
            vocabularies[name] = [entry["values"] for entry in common[:_VOCABULARY]]
        blocks = [_Block.fit(columns, table, pixels or {}) for columns in sets if columns]
        return cls(Schema(tuple(schema.having(*FEATURES))), blocks, vocabularies)

    @property
    def has_embedding(self) -> bool:
        """Whether the features include an embedding, where direction matters more than length."""
        return any(block.is_embedding for block in self.blocks)

    def pixel_columns(self) -> list[str]:
        return [column.name for block in self.blocks if block.side for column in block.columns]

    def origins(self) -> list[FeatureSpan]:
        """In the order of the features."""
        found: list[FeatureSpan] = []

        def add(
            name: str, role: str, width: int, *columns: str, element: int | None = None
        ) -> None:
            start = found[-1].features.stop if found else 0
            place = slice(start, start + width)
            found.append(FeatureSpan(name, role, columns or (name,), element, place, distributed))

        for block in self.blocks:
            first, width = block.columns[0], len(block.scale)
            distributed = block.is_embedding or bool(block.side) or first.name == EMBEDDING
            if first.name == EMBEDDING:
                texts = self.schema.names("text")
                add(", ".join(texts), "text", width, *texts)
            elif block.side and first.role != "vector":
                add("pixels", "vector", width, *(column.name for column in block.columns))
            elif first.role != "vector":
                for column in block.columns:
                    add(column.name, column.role, width // len(block.columns))
            elif block.side or width > _NAMED_ELEMENTS:
                add(first.name, "vector", width)
            else:
                for place in range(width):
                    add(f"{first.name}[{place}]", "number", 1, first.name, element=place)
        distributed = False
        for name, vocabulary in self.vocabularies.items():
            add(name, "category", max(len(vocabulary), 1))
        return found

    def transform(self, table: pa.Table) -> Floats:
        parts = [block.transform(table) for block in self.blocks]
        if not self.vocabularies:
            return _side_by_side(parts)
        widths = [part.shape[1] for part in parts]
        widths += [max(len(vocabulary), 1) for vocabulary in self.vocabularies.values()]
        features = np.empty((sum(widths), len(table)), np.float32)
        places = np.split(features, np.cumsum(widths)[:-1])
        for part, place in zip(parts, places, strict=False):
            place[:] = part.T
        for name, place in zip(self.vocabularies, places[len(parts) :], strict=True):
            levels = np.arange(len(place), dtype=np.int8)[:, None]
            place[:] = self._levels(name, table[name]) == levels
        return features.T

    @cached_property
    def _known(self) -> dict[str, pa.Array]:
        return {name: pa.array(words, pa.string()) for name, words in self.vocabularies.items()}

    def _levels(self, name: str, column: pa.ChunkedArray) -> Indices:
        """Each cell's place in the vocabulary, or the place after its last."""
        known = self._known[name]
        # Spelling and folding are slow, so each distinct cell is done once.
        column = column if column.type in (pa.int64(), pa.bool_()) else tables.as_text(column)
        distinct = column.combine_chunks().dictionary_encode("encode")
        levels = pc.index_in(cells.folded(distinct.dictionary), known).fill_null(len(known))
        return levels.to_numpy().astype(np.int8).take(distinct.indices.to_numpy())

    def stored(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_json(),
            "blocks": [block.stored() for block in self.blocks],
            "vocabularies": self.vocabularies,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        blocks = list(map(_Block.of, stored["blocks"]))
        return cls(Schema.from_json(stored["schema"]), blocks, stored["vocabularies"])
