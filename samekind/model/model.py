"""The compact, immutable model that scores any item."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from samekind._util import codec, linalg
from samekind._util.arrays import Floats, Indices
from samekind.data import items, tables
from samekind.data.tables import CONFIDENCE, GROUP, NOVELTY, RATING, SEQ
from samekind.errors import NotFoundError, RowError
from samekind.features import text
from samekind.features.featurizer import Featurizer
from samekind.model.acquisition import Acquisition, Rows, restored
from samekind.model.hierarchy import LabelTree
from samekind.model.summary import sample_priority
from samekind.options import UNASSIGNED

_CHUNK_VALUES = 1 << 19
_TILE_VALUES = 1 << 17


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Prototypes of each group, and a linear term that follows the level of the stream.

    `predict`, `predict_proba` and `classes_` work as in scikit-learn and need no server.
    """

    groups: list[str]
    featurizer: Featurizer
    encoder: str
    projection: Floats
    """(features, dimensions): features to the learner's space."""
    basis: Floats
    """(dimensions, rank): the part of that space in which the prototypes differ."""
    remainder: float
    """An item's squared length outside that part, for each unit of its features' own."""
    spherical: bool
    prototypes: Floats
    """Sorted by group; those of group g are `starts[g]` up to `starts[g + 1]`."""
    starts: Indices
    radius: float
    """The usual squared distance from an item to the nearest prototype."""
    sharpness: float
    slopes: Floats
    """(features, groups)"""
    knots: Indices
    offsets: Floats
    """(knots + 1, groups): the intercepts for the items up to each knot, then for all later."""
    p_known_group: float
    """The chance that an item is of a known group at all."""
    hierarchy: bool
    acquisition: Acquisition | None
    """How the project's strategy rates an item. None rates it by its doubt."""

    def __repr__(self) -> str:
        return f"Model({len(self.groups)} groups, {len(self.prototypes)} prototypes)"

    @property
    def classes_(self) -> Any:
        return np.array(self.groups, object)

    def predict(self, rows: Any) -> Any:
        """The name or id of each row's group, or of its parent if only that is sure."""
        return self.score(self.prepared(rows))[GROUP].to_numpy(zero_copy_only=False)

    def predict_proba(self, rows: Any) -> Floats:
        """(rows, groups), in the order of `classes_`."""
        table = self.prepared(rows)
        parts = [odds / odds.sum(0) for odds, *_ in self._chunks(table)]
        return np.hstack([np.zeros((len(self.groups), 0), np.float32), *parts]).T

    def prepared(self, rows: Any) -> pa.Table:
        table, schema = tables.to_table(rows), self.featurizer.schema
        if not len(table):
            return table
        table = schema.matched(table).select(schema.names())
        return text.embedded(table, schema, self.encoder)

    def score(self, table: pa.Table, rated: bool = False) -> dict[str, pa.Array]:
        """Group and confidence of prepared or stored items, and if `rated` novelty and rating."""
        best = np.empty(len(table), np.int32)
        confidence, novelty, rating = np.empty((3, len(table)), np.float32)
        start, ranks = (
            0,
            np.arange(len(self.groups), dtype=np.min_scalar_type(len(self.groups)))[:, None],
        )
        for odds, distances, features in self._chunks(table):
            chunk, total = slice(start, start := start + len(features)), odds.sum(0)
            # The best group has odds of exactly 1. This is much quicker than argmax down columns.
            leaf, sure = ((odds == 1) * ranks).max(0), self.p_known_group / total
            best[chunk], confidence[chunk] = self._label_tree.fall_back(leaf, sure, odds)
            if rated:
                novelty[chunk], rating[chunk] = self._novelty(distances, features), 1 - sure
            if rated and self.acquisition is not None:
                points = features @ self.projection
                points = linalg.unit_rows(points) if self.spherical else points
                drawn = sample_priority(table[SEQ][chunk].to_numpy(), len(self.prototypes))
                rating[chunk] = self.acquisition(Rows(features, points, (odds / total).T, drawn))
        found = {
            GROUP: pa.array(self._label_tree.names, pa.string()).take(best),
            CONFIDENCE: confidence,
        }
        return found | {NOVELTY: novelty, RATING: rating} if rated else found

    @cached_property
    def _label_tree(self) -> LabelTree:
        return LabelTree.of(self.groups, self.hierarchy)

    def _novelty(self, distances: Floats, features: Floats) -> Floats:
        """A new kind may differ just where the known ones do not, so that part is measured."""
        nearest = distances.min(0)
        if self.remainder and not self.spherical:
            nearest += _energy(features @ self._outside) - np.float32(self.remainder) * _energy(
                features
            )
        return np.maximum(nearest, 0) / self.radius

    def _chunks(self, table: pa.Table) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each run of rows: odds against the best and distances, by group, and the features."""
        table = items.completed(table, self.featurizer.schema)
        step = min(max(1024, _CHUNK_VALUES // len(self.projection)), 8192)
        spare = self.basis.shape[1]
        for start in range(0, len(table), step):
            chunk = table.slice(start, step)
            try:
                features = self.featurizer.transform(chunk)
            except RowError as error:
                raise error.after(start) from None
            products = self._maps @ features.T
            distances = self._distances(products[: spare + 1], features)
            logits = closeness(distances, self.radius)
            logits *= np.float32(self.sharpness)
            if len(products) > spare + 1:
                logits += products[spare + 1 :]
                logits += self._offsets(chunk)
            logits -= logits.max(0)
            yield np.exp(logits.clip(-40, 0, out=logits), out=logits), distances, features

    def _offsets(self, chunk: pa.Table) -> Floats:
        if SEQ not in chunk.column_names or chunk[SEQ][0].as_py() > self.knots[-1]:
            return self.offsets[-1][:, None]
        return self.offsets.T.take(np.searchsorted(self.knots, chunk[SEQ].to_numpy()), 1)

    @cached_property
    def _maps(self) -> Floats:
        """One product gives the points, a spare line for `_distances`, and any linear term."""
        slopes = [self.slopes.T] * bool(self.slopes.any() or self.offsets.any())
        return np.vstack([(self.projection @ self.basis).T, 0 * self.projection[:, 0], *slopes])

    @cached_property
    def _outside(self) -> Floats:
        return self.projection @ np.linalg.svd(self.basis)[0][:, self.basis.shape[1] :]

    @cached_property
    def _augmented(self) -> Floats:
        """|p - x|² - |x|² is one product of these with x and a 1."""
        return np.hstack([-2 * self.prototypes, (self.prototypes**2).sum(1, keepdims=True)])

    def _distances(self, points: Floats, features: Floats) -> Floats:
        """(groups, rows): the squared distance to each group's nearest prototype."""
        lengths = np.einsum("ij,ij->j", points, points)
        if self.remainder:
            lengths += np.float32(self.remainder) * _energy(features)
        if self.spherical:
            points /= np.sqrt(lengths) + np.float32(1e-12)
            lengths = np.sign(lengths)
        points[-1] = 1
        distances = np.full((len(self.groups), len(lengths)), 1e12, np.float32)
        spans = [(g, a, b) for g, (a, b) in enumerate(pairwise(self.starts.tolist())) if b > a]
        step = max(512, _TILE_VALUES // len(self.prototypes))
        for start in range(0, len(lengths), step):
            table = self._augmented @ points[:, start : start + step]
            for group, first, end in spans:
                np.minimum.reduce(table[first:end], out=distances[group, start : start + step])
        distances += lengths
        return distances.clip(0, 1e12, out=distances)

    def to_bytes(self) -> bytes:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields["acquisition"] = self.acquisition and self.acquisition.stored()
        return codec.pack("model", {**fields, "featurizer": self.featurizer.stored()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields = codec.unpack("model", data)
        fields["acquisition"] = fields["acquisition"] and restored(fields["acquisition"])
        return cls(**{**fields, "featurizer": Featurizer.of(fields["featurizer"])})

    def save(self, path: str | Path) -> None:
        with codec.replacing(path) as file:
            file.write(self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_bytes(Path(path).read_bytes())


def closeness(squared_distances: Floats, radius: float) -> Floats:
    padded = squared_distances + np.float32(0.02 * radius)
    return np.negative(np.log(padded, out=padded), out=padded)


def _energy(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)


def scored(table: pa.Table, model: Model | None, rated: bool = False) -> pa.Table:
    """The items with the model's columns. Before there is a group, they are unassigned."""
    zeros = pa.array(np.zeros(len(table), np.float32))
    blank = {GROUP: pa.repeat(UNASSIGNED, len(table)), CONFIDENCE: zeros}
    blank |= {NOVELTY: zeros, RATING: zeros} if rated else {}
    table = table.drop_columns(list(blank.keys() & table.column_names))
    for name, column in (model.score(table, rated) if model else blank).items():
        table = table.append_column(name, pa.array(column))
    return table


def predictions(rows: Any, model: Model | None) -> pa.Table:
    table = model.prepared(rows) if model else tables.to_table(rows).select([])
    return scored(table, model).select([GROUP, CONFIDENCE]).rename_columns(["group", "confidence"])


def required(model: Model | None) -> Model:
    if model is None:
        raise NotFoundError("there is no model yet: it comes with the first answer")
    return model
