"""Classifiers that were trained on every answer, as plain arrays.

Each member takes features of (rows, features) and gives logits of (classes, rows).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from samekind._util import codec
from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import odds_against_best, squared_distances, unit_rows
from samekind.features.featurizer import Featurizer
from samekind.model.trees import Trees

_STEP_COST = 400
"""One step down a tree, in NumPy, takes as long as so many multiplications in a product."""
_EXPONENTIAL_COST = 60
_LEAST_VOTES = 0.05
"""Added to each class's votes, so that their logarithm is finite."""


class Member(Protocol):
    @property
    def cost(self) -> int:
        """The time for one row, in multiplications."""

    def logits(self, features: Floats) -> Floats: ...

    def stored(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Network:
    """Layers with a rectifier between them. With one layer it is logistic regression."""

    weights: list[Floats]
    """Each is (outputs, inputs)."""
    biases: list[Floats]

    @property
    def cost(self) -> int:
        return sum(layer.size for layer in self.weights)

    def logits(self, features: Floats) -> Floats:
        values = features.T
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = weights @ (np.maximum(values, 0, out=values) if depth else values)
            values += biases[:, None]
        return values

    def stored(self) -> dict[str, Any]:
        return {"kind": "network", "weights": self.weights, "biases": self.biases}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["weights"], stored["biases"])


@dataclass(frozen=True, eq=False)
class Forest:
    """Each tree votes for the class that leads the row's leaf."""

    trees: Trees
    leaders: Indices
    """(nodes,)"""
    classes: int

    @property
    def cost(self) -> int:
        trees = len(self.trees.roots)
        return _STEP_COST * trees * (len(self.leaders) // trees).bit_length()

    def logits(self, features: Floats) -> Floats:
        count = len(features)
        ballots = self.leaders.take(self.trees.leaves(features)).astype(np.int64) * count
        ballots += np.arange(count)[:, None]
        votes = np.bincount(ballots.ravel(), minlength=self.classes * count)
        votes = votes.reshape(self.classes, count).astype(np.float32)
        return np.log(votes + _LEAST_VOTES)

    def stored(self) -> dict[str, Any]:
        arrays = {"trees": self.trees.stored(), "leaders": self.leaders, "classes": self.classes}
        return {"kind": "forest", **arrays}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(Trees.of(stored["trees"]), stored["leaders"], stored["classes"])


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """logit(x) = sum over centers c of weights(c) exp(-|x - c|² / width), for x of unit length."""

    centers: Floats
    """(centers, features)"""
    width: float
    weights: Floats
    """(classes, centers)"""

    @property
    def cost(self) -> int:
        return self.centers.size + self.weights.size + _EXPONENTIAL_COST * len(self.centers)

    def logits(self, features: Floats) -> Floats:
        return self.weights @ gaussian_kernel(self.centers, unit_rows(features), self.width)

    def stored(self) -> dict[str, Any]:
        arrays = {"centers": self.centers, "width": self.width, "weights": self.weights}
        return {"kind": "kernel", **arrays}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["centers"], stored["width"], stored["weights"])


def gaussian_kernel(a: Floats, b: Floats, width: float) -> Floats:
    kernel = squared_distances(a, b)
    kernel *= np.float32(-1 / width)
    return np.exp(kernel, out=kernel)


def probabilities_of(logits: Floats, sharpness: float) -> Floats:
    odds = odds_against_best(logits * np.float32(sharpness))
    return odds / odds.sum(0)


_MEMBERS: dict[str, Any] = {"network": Network, "forest": Forest, "kernel": KernelMachine}


@dataclass(frozen=True, eq=False)
class Classifier:
    """The weighted mean of its members' probabilities. It outlasts many versions of a model."""

    featurizer: Featurizer
    members: list[Member]
    weights: list[float]
    sharpness: list[float]
    """For each member, the factor on its logits."""

    def probabilities(self, features: Floats) -> Floats:
        """(classes, rows)"""
        parts = [
            np.float32(weight) * probabilities_of(member.logits(features), sharpness)
            for member, weight, sharpness in zip(
                self.members, self.weights, self.sharpness, strict=True
            )
        ]
        return np.sum(parts, 0)

    @cached_property
    def packed(self) -> bytes:
        members = [member.stored() for member in self.members]
        fields = {"featurizer": self.featurizer.stored(), "members": members}
        return codec.pack(
            "classifier", {**fields, "weights": self.weights, "sharpness": self.sharpness}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = codec.unpack("classifier", data)
        members = [_MEMBERS[member["kind"]].of(member) for member in stored["members"]]
        return cls(
            Featurizer.of(stored["featurizer"]), members, stored["weights"], stored["sharpness"]
        )


def pooled(own: Floats, trained: Floats, group_of: Indices, weight: float) -> Floats:
    """(groups, rows): `own` probabilities, mixed with a classifier's, which are (classes, rows).

    `group_of` has each class's group, or -1 if that is gone. A group that is newer than the
    classifier keeps its own probability, and the others share what is left.
    """
    known = group_of[group_of >= 0]
    shares = trained[group_of >= 0] + np.float32(1e-12)
    mixed = own.copy()
    mixed[known] *= np.float32(1 - weight)
    mixed[known] += np.float32(weight) * own[known].sum(0) / shares.sum(0) * shares
    return mixed
