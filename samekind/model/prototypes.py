"""Prototypes of each group, and a linear term that follows the level of the stream."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import unit_rows
from samekind.features.featurizer import Featurizer

FAR = 1e12
"""The squared distance to a group that has no prototype."""
_PADDING = 0.02
"""Of the usual squared distance, added to each, so that an exact match is not infinitely sure."""
_TILE_VALUES, _LEAST_TILE_ROWS = 1 << 17, 512
"""So many distances are taken at a time, which keeps them in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Prototypes:
    """With d(x, g) the squared distance from x to group g's nearest prototype:

    logit(g | x) = -sharpness log(d(x, g) + padding) + x slopes(g) + offset(g)
    """

    featurizer: Featurizer
    projection: Floats
    """(features, dimensions): features to the learner's space."""
    basis: Floats
    """(dimensions, rank): the part of that space in which the prototypes differ."""
    remainder: float
    """An item's squared length outside that part, for each unit of its features' own."""
    spherical: bool
    centers: Floats
    """(prototypes, rank), sorted by group; those of group g are `starts[g]` to `starts[g + 1]`."""
    starts: Indices
    radius: float
    """The usual squared distance from an item to the nearest prototype."""
    sharpness: float
    slopes: Floats
    """(features, groups)"""
    knots: Indices
    offsets: Floats
    """(knots + 1, groups): the intercepts for the items up to each knot, then for all later."""

    @property
    def cost(self) -> int:
        """Multiplications for one row."""
        return self._maps.size + self._augmented.size

    def logits(self, features: Floats, seqs: Indices | None) -> tuple[Floats, Floats]:
        """The logits and the squared distances, each (groups, rows)."""
        products, spare = self._maps @ features.T, self.basis.shape[1]
        distances = self._distances(products[: spare + 1], features)
        logits = closeness(distances, self.radius)
        logits *= np.float32(self.sharpness)
        if len(products) > spare + 1:
            logits += products[spare + 1 :]
            logits += self._offsets(seqs)
        return logits, distances

    def points(self, features: Floats) -> Floats:
        points = features @ self.projection
        return unit_rows(points) if self.spherical else points

    def novelty(self, distances: Floats, features: Floats) -> Floats:
        """A new kind may differ just where the known ones do not, so that part is measured."""
        nearest = distances.min(0)
        if self.remainder and not self.spherical:
            assumed = np.float32(self.remainder) * _energy(features)
            nearest += _energy(features @ self._outside) - assumed
        return np.maximum(nearest, 0) / self.radius

    def _offsets(self, seqs: Indices | None) -> Floats:
        if seqs is None or seqs[0] > self.knots[-1]:
            return self.offsets[-1][:, None]
        return self.offsets.T.take(np.searchsorted(self.knots, seqs), 1)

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
        return np.hstack([-2 * self.centers, (self.centers**2).sum(1, keepdims=True)])

    def _distances(self, points: Floats, features: Floats) -> Floats:
        lengths = np.einsum("ij,ij->j", points, points)
        if self.remainder:
            lengths += np.float32(self.remainder) * _energy(features)
        if self.spherical:
            points /= np.sqrt(lengths) + np.float32(1e-12)
            lengths = np.sign(lengths)
        points[-1] = 1
        distances = np.full((len(self.starts) - 1, len(lengths)), FAR, np.float32)
        spans = [(g, a, b) for g, (a, b) in enumerate(pairwise(self.starts.tolist())) if b > a]
        step = max(_LEAST_TILE_ROWS, _TILE_VALUES // len(self.centers))
        for start in range(0, len(lengths), step):
            table = self._augmented @ points[:, start : start + step]
            for group, first, end in spans:
                np.minimum.reduce(table[first:end], out=distances[group, start : start + step])
        distances += lengths
        return distances.clip(0, FAR, out=distances)

    def stored(self) -> dict[str, Any]:
        return {
            "featurizer": self.featurizer.stored(),
            "projection": self.projection,
            "basis": self.basis,
            "remainder": self.remainder,
            "spherical": self.spherical,
            "prototypes": self.centers,
            "starts": self.starts,
            "radius": self.radius,
            "sharpness": self.sharpness,
            "slopes": self.slopes,
            "knots": self.knots,
            "offsets": self.offsets,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(
            featurizer=Featurizer.of(stored["featurizer"]),
            projection=stored["projection"],
            basis=stored["basis"],
            remainder=stored["remainder"],
            spherical=stored["spherical"],
            centers=stored["prototypes"],
            starts=stored["starts"],
            radius=stored["radius"],
            sharpness=stored["sharpness"],
            slopes=stored["slopes"],
            knots=stored["knots"],
            offsets=stored["offsets"],
        )


def closeness(squared_distances: Floats, radius: float) -> Floats:
    padded = squared_distances + np.float32(_PADDING * radius)
    return np.negative(np.log(padded, out=padded), out=padded)


def _energy(rows: Floats) -> Floats:
    return np.vecdot(rows, rows)
