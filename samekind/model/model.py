"""The immutable model that scores any item."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from samekind._util import codec
from samekind._util.arrays import Floats, Indices
from samekind.data import items, labels, tables
from samekind.data.labels import UNASSIGNED, fold
from samekind.data.tables import CONFIDENCE, GROUP, NOVELTY, RATING, SEQ
from samekind.errors import InputError, NotFoundError
from samekind.features import text
from samekind.model.acquisition import Acquisition, Rows, restored
from samekind.model.cascade import Cascade, Chunk
from samekind.model.classifier import Classifier
from samekind.model.hierarchy import LabelTree
from samekind.model.summary import random_keys
from samekind.model.trees import Trees


class Scores(NamedTuple):
    """Each is (rows,). Novelty and rating are filled in only if they were asked for."""

    best: Indices
    """A place in `Model.names`."""
    confidence: Floats
    novelty: Floats
    rating: Floats


@dataclass(eq=False, repr=False)  # Not frozen, since a `Pipeline` sets attributes on its steps.
class Model:
    """A fitted scikit-learn classifier of raw rows, which needs no server.

    It works with scikit-learn's scorers, and as the last step of a `Pipeline`.
    """

    groups: list[str]
    encoder: str
    cascade: Cascade
    p_known_group: float
    """The chance that an item is of a known group at all."""
    rarity: Floats
    """(groups,): how far the boundary that is worth asking about lies outside each group.
    It multiplies the group's odds in a rating, and never in a prediction."""
    hierarchy: bool | list[str]
    """Whether an item may come out under a parent, or the only parents that it may."""
    acquisition: Acquisition | None
    """How the project's strategy rates an item. None rates it by its uncertainty."""

    def __repr__(self) -> str:
        return f"Model({len(self.groups)} groups)"

    @property
    def classes_(self) -> Any:
        """Sorted, as scikit-learn's metrics assume."""
        return np.array(self.groups, object)[self._sorted]

    @cached_property
    def _sorted(self) -> Indices:
        return np.argsort(np.array(self.groups, object))

    def predict(self, rows: Any) -> Any:
        """The name or id of each row's group, or of its parent if only that is sure."""
        return np.array(self.names, object)[self.scores(self.prepared(rows)).best]

    def predict_proba(self, rows: Any) -> Floats:
        """(rows, groups), in the order of `classes_`."""
        table = items.completed(self.prepared(rows), self.cascade.prototypes.featurizer.schema)
        probabilities = np.empty((len(self.groups), len(table)))
        for chunk, odds, _ in self.cascade.odds(table):
            probabilities[:, chunk.rows] = odds
        probabilities /= probabilities.sum(0)
        return probabilities[self._sorted].T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose group is the one in `y`, matched as labels are."""
        predicted = self.predict(X)
        if len(y) != len(predicted):
            raise InputError(f"{len(y)} labels for {len(predicted)} rows")
        hits = [fold(a) == fold(labels.spelled(b) or "") for a, b in zip(predicted, y, strict=True)]
        return float(np.average(hits, weights=sample_weight))

    def fit(self, X: Any = None, y: Any = None, **_: Any) -> Self:
        """Changes nothing, as with scikit-learn's `FrozenEstimator`: only answers teach a model."""
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        accepted = InputTags(allow_nan=True, categorical=True, string=True, dict=True)
        return Tags("classifier", TargetTags(False), None, ClassifierTags(), input_tags=accepted)

    @cached_property
    def _label_tree(self) -> LabelTree:
        return LabelTree.of(self.groups, self.hierarchy)

    @property
    def names(self) -> list[str]:
        """The groups, then their parents."""
        return self._label_tree.names

    def prepared(self, rows: Any) -> pa.Table:
        table, schema = tables.to_table(rows), self.cascade.prototypes.featurizer.schema
        if not len(table):
            return table
        table = schema.matched(table).select(schema.names())
        return text.embedded(table, schema, self.encoder)

    def scores(self, table: pa.Table, rated: bool = False) -> Scores:
        """Of prepared or stored items."""
        prototypes = self.cascade.prototypes
        table = items.completed(table, prototypes.featurizer.schema)
        found = Scores(np.empty(len(table), np.int32), *np.zeros((3, len(table)), np.float32))
        # Of equally likely groups the first of `classes_` wins, as in an argmax of `predict_proba`.
        by_rank = self._sorted[::-1]
        ranks = np.argsort(by_rank).astype(np.min_scalar_type(len(by_rank)))[:, None]
        for chunk, odds, total in self.cascade.odds(table):
            # The best group has odds of exactly 1. This is much quicker than argmax down columns.
            leaf, sure = by_rank.take(((odds == 1) * ranks).max(0)), self.p_known_group / total
            rows = chunk.rows
            found.best[rows], found.confidence[rows] = self._label_tree.fall_back(leaf, sure, odds)
            if rated:
                features = chunk.features(prototypes.featurizer)
                found.novelty[rows] = prototypes.novelty(chunk.by_prototypes[1], features)
                found.rating[rows] = self._rating(chunk, odds, total)
        return found

    def _rating(self, chunk: Chunk, odds: Floats, total: Floats) -> Floats:
        if self.acquisition is None:
            if (self.rarity == 1).all():
                return 1 - 1 / total
            tilted = odds * self.rarity[:, None]
            return 1 - np.minimum(1 / total, tilted.max(0) / tilted.sum(0))
        prototypes = self.cascade.prototypes
        features = chunk.features(prototypes.featurizer)
        keys = random_keys(chunk.table[SEQ].to_numpy(), len(prototypes.centers))
        return self.acquisition(Rows(features, prototypes.points(features), (odds / total).T, keys))

    def to_bytes(self, with_classifier: bool = True) -> bytes:
        """Without the classifier, `from_bytes` must be given it."""
        classifier = self.cascade.classifier if with_classifier else None
        stored = {
            "groups": self.groups,
            "encoder": self.encoder,
            "cascade": self.cascade.stored(),
            "classifier": classifier and classifier.packed,
            "p_known_group": self.p_known_group,
            "rarity": self.rarity,
            "hierarchy": self.hierarchy,
            "acquisition": self.acquisition and self.acquisition.stored(),
        }
        return codec.pack("model", stored)

    @classmethod
    def from_bytes(cls, data: bytes, classifier: Classifier | None = None) -> Self:
        stored = codec.unpack("model", data, {1: _from_format_1})
        if stored["classifier"] is not None:
            classifier = Classifier.from_bytes(stored["classifier"])
        return cls(
            groups=stored["groups"],
            encoder=stored["encoder"],
            cascade=Cascade.of(stored["cascade"], classifier),
            p_known_group=stored["p_known_group"],
            rarity=stored["rarity"],
            hierarchy=stored["hierarchy"],
            acquisition=stored["acquisition"] and restored(stored["acquisition"]),
        )

    def save(self, path: str | Path) -> None:
        with codec.replacing(path) as file:
            file.write(self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_bytes(Path(path).read_bytes())


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It had only prototypes, whose fields stood among the model's own."""
    cascade = {"prototypes": old, "group_of": None, "weight": 0, "first": None, "threshold": 0}
    if trees := (old["formula"] or {}).get("arrays", {}).get("trees"):
        old["formula"]["arrays"]["trees"] = Trees(*trees).stored()
    rarity = np.ones(len(old["groups"]), np.float32)
    renamed = {"p_known_group": old["familiarity"], "acquisition": old["formula"]}
    return {**old, **renamed, "cascade": cascade, "classifier": None, "rarity": rarity}


def scored(table: pa.Table, model: Model | None, rated: bool = False) -> pa.Table:
    """The items with the model's columns. Before there is a group, they are unassigned."""
    if model is None:
        names = [UNASSIGNED]
        found = Scores(np.zeros(len(table), np.int32), *np.zeros((3, len(table)), np.float32))
    else:
        names, found = model.names, model.scores(table, rated)
    columns = {GROUP: pa.array(names, pa.string()).take(found.best), CONFIDENCE: found.confidence}
    columns |= {NOVELTY: found.novelty, RATING: found.rating} if rated else {}
    table = table.drop_columns(list(columns.keys() & table.column_names))
    for name, column in columns.items():
        table = table.append_column(name, pa.array(column))
    return table


def predictions(rows: Any, model: Model | None) -> pa.Table:
    table = model.prepared(rows) if model else tables.to_table(rows).select([])
    return scored(table, model).select([GROUP, CONFIDENCE]).rename_columns(["group", "confidence"])


def required(model: Model | None) -> Model:
    if model is None:
        raise NotFoundError("there is no model yet: it comes with the first answer")
    return model
