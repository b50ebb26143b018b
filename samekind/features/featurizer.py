"""Raw columns to one float32 matrix. Fitted on the working set, it belongs to a model version."""

import math
from dataclasses import dataclass, fields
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


class FeatureSpan(NamedTuple):
    """Where some features come from: a column, one value of a short vector, a picture or a text."""

    name: str
    role: str
    columns: tuple[str, ...]
    element: int | None
    features: slice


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

    @classmethod
    def fit(cls, columns: list[Column], table: pa.Table) -> Self:
        values = _read(columns, table).astype(np.float64)
        values[:, np.isnan(values).all(0)] = 0
        missing, fill = np.isnan(values), np.nanmean(values, 0)
        values = np.where(missing, fill, values)
        spans = np.ptp(values, axis=0)
        spans = spans[spans > 0]
        shared = len(spans) >= _WIDE and bool(spans.max() < 4 * np.median(spans))
        side = hog.picture_side(values) if shared else 0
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
        return cls(columns, single[0], tailed, single[1], side, single[2], single[3], shared)

    def transform(self, table: pa.Table) -> Floats:
        values = _read(self.columns, table)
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


def _read(columns: list[Column], table: pa.Table) -> Floats:
    parts = [column.values(table) for column in columns]
    return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T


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
    def fit(cls, schema: Schema, table: pa.Table) -> Self:
        sets = [schema.having("number"), schema.having("date")]
        sets += [[column] for column in schema.having("vector")]
        if schema.having("text") and table[EMBEDDING].null_count < len(table):
            sets.append([Column(EMBEDDING, "vector", len(table[EMBEDDING].drop_null()[0]))])
        vocabularies = {}
        for name in schema.names("category", "boolean"):
            counts = pc.value_counts(cells.folded(table[name]).drop_null()).to_pylist()
            common = sorted(counts, key=lambda entry: (-entry["counts"], entry["values"]))
            vocabularies[name] = [entry["values"] for entry in common[:_VOCABULARY]]
        blocks = [_Block.fit(columns, table) for columns in sets if columns]
        return cls(Schema(tuple(schema.having(*FEATURES))), blocks, vocabularies)

    @property
    def has_embedding(self) -> bool:
        """Whether the features include an embedding, where direction matters more than length."""
        return any(
            block.shared and not block.side and len(block.scale) >= _EMBEDDING_WIDTH
            for block in self.blocks
        )

    def origins(self) -> list[FeatureSpan]:
        """In the order of the features."""
        found: list[FeatureSpan] = []

        def add(
            name: str, role: str, width: int, *columns: str, element: int | None = None
        ) -> None:
            start = found[-1].features.stop if found else 0
            found.append(
                FeatureSpan(name, role, columns or (name,), element, slice(start, start + width))
            )

        for block in self.blocks:
            first, width = block.columns[0], len(block.scale)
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
        for name, vocabulary in self.vocabularies.items():
            add(name, "category", max(len(vocabulary), 1))
        return found

    def transform(self, table: pa.Table) -> Floats:
        parts = [block.transform(table) for block in self.blocks]
        for name, vocabulary in self.vocabularies.items():
            known = pa.array(vocabulary, pa.string())
            # Folding is slow, so each distinct cell is folded once.
            texts = tables.as_text(table[name]).combine_chunks().dictionary_encode("encode")
            codes = pc.index_in(cells.folded(texts.dictionary), known).fill_null(len(known))
            flags = np.eye(max(len(known), 1), len(known) + 1, dtype=np.float32)[
                :, codes.to_numpy()
            ]
            parts.append(flags.take(texts.indices.to_numpy(), 1).T)
        return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T

    def stored(self) -> dict[str, Any]:
        blocks = [{f.name: getattr(block, f.name) for f in fields(block)} for block in self.blocks]
        return {**vars(self), "schema": self.schema.to_json(), "blocks": blocks}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        blocks = [
            _Block(**{**block, "columns": [Column(*column) for column in block["columns"]]})
            for block in stored["blocks"]
        ]
        return cls(Schema.from_json(stored["schema"]), blocks, stored["vocabularies"])
