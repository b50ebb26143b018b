"""MPCK-means: k-means with penalties for broken constraints and a learned diagonal metric."""

from typing import NamedTuple

import numpy as np

from samekind._util import linalg
from samekind._util.arrays import Floats, Indices, Mask
from samekind.learning.representation.neighbors import means

_PENALTY = 100.0
"""For a broken constraint, in units of an item's usual squared distance from its center."""
_SHRINKAGE = 0.05
"""Of a column's whole variance, added to that within clusters, so that no weight is infinite."""
_MOST_PASSES, _PASSES_PER_UPDATE = 200, 3
_SPARE = -1
_FAR_PERCENTILE = 95
"""A spare cluster starts here, not at the very farthest row, which would keep it to itself."""


class Constraints(NamedTuple):
    rows: Indices
    groups: Indices
    """For each of `rows`, the neighborhood that it must link with, or -1."""
    allowed: Mask
    """(rows, groups): False where there is a cannot-link."""


class ConstrainedKMeans:
    """A cluster belongs to the neighborhood that has most members in it, or else is spare.

    Only each cluster's count and sum are kept, and moving an item changes two of each. The metric
    follows from them: a column weighs the inverse of its variance within the clusters.
    """

    def __init__(self, values: Floats, merge: str) -> None:
        self._values, self._merge = values - values.mean(0), merge
        self._total = np.square(self._values, dtype=np.float64).sum(0)
        self.clusters = np.zeros(len(values), np.int64)
        self._counts, self._sums = np.array([len(values)]), np.zeros((1, values.shape[1]))
        self._owners = np.array([_SPARE])

    def recluster(self, constraints: Constraints, wanted: int) -> None:
        """From scratch: start at the neighborhoods' means, add the farthest items, and converge."""
        placed = constraints.groups >= 0
        present, owners = np.unique(constraints.groups[placed], return_inverse=True)
        centers = self._values[:1]
        if placed.any():
            centers = means(self._values[constraints.rows[placed]], owners, len(present))
        for _ in range(min(wanted, len(self._values)) - len(centers)):
            distances = linalg.squared_distances(self._values, centers).min(1)
            far = np.argsort(distances, kind="stable")[len(distances) * _FAR_PERCENTILE // 100]
            centers = np.vstack([centers, self._values[far]])
        start = linalg.squared_distances(self._values, centers).argmin(1)
        start[constraints.rows[placed]] = owners
        self._move(np.arange(len(start)), start)
        self._settle(constraints, _MOST_PASSES)

    def update(self, constraints: Constraints, wanted: int) -> None:
        """Changes nothing if the clustering satisfies the constraints."""
        self._find_owners(constraints)
        homeless = np.setdiff1d(constraints.groups[constraints.groups >= 0], self._owners)
        for group in homeless:
            members = constraints.rows[constraints.groups == group]
            self._move(members, np.full(len(members), len(self._counts)))
        self._find_owners(constraints)
        here = np.arange(len(constraints.rows)), self.clusters[constraints.rows]
        if len(homeless) or not self._permitted(constraints)[here].all():
            self._settle(constraints, _PASSES_PER_UPDATE)
        if len(self._counts) > wanted:
            merged = self._merged(constraints, wanted)[self.clusters]
            moving = np.flatnonzero(merged != self.clusters)
            self._move(moving, merged[moving])
            self._settle(constraints, _PASSES_PER_UPDATE if len(moving) else 0)

    def distances(self, constraints: Constraints) -> Floats:
        """(rows, groups): to each group's nearest center, once the spare clusters have merged."""
        merged, groups = self._merged(constraints, 1), constraints.allowed.shape[1]
        owners = [self._owners[merged == target].max() for target in merged]
        table = self._to_centers(self._values) + (self._values**2 @ self._metric())[:, None]
        distances = np.full((len(table), groups), table.max() + 1, np.float32)
        for cluster, group in enumerate(owners):
            if group != _SPARE:
                np.minimum(distances[:, group], table[:, cluster], out=distances[:, group])
        return distances

    def _centers(self) -> Floats:
        return (self._sums / self._counts[:, None]).astype(np.float32)

    def _metric(self) -> Floats:
        within = self._total - (self._sums**2 / self._counts[:, None]).sum(0)
        variance = (within.clip(0) + _SHRINKAGE * self._total) / len(self._values)
        return (1 / (variance + 1e-6)).astype(np.float32)

    def _to_centers(self, values: Floats) -> Floats:
        """Squared distances, less a term that is the same for every center."""
        centers = self._centers()
        weighted = centers * self._metric()
        table = values @ (-2 * weighted).T
        table += (weighted * centers).sum(1)
        return table

    def _move(self, rows: Indices, targets: Indices) -> None:
        size = max(len(self._counts), int(targets.max(initial=0)) + 1)
        counts = np.pad(self._counts, (0, size - len(self._counts)))
        sums = np.pad(self._sums, ((0, size - len(self._sums)), (0, 0)))
        for sign, clusters in ((-1, self.clusters[rows]), (1, targets)):
            sizes = np.bincount(clusters, minlength=size)
            counts += sign * sizes
            sums += sign * sizes[:, None] * means(self._values[rows], clusters, size)
        self.clusters[rows] = targets
        if not counts.all():
            self.clusters = (np.cumsum(counts > 0) - 1)[self.clusters]
        self._counts, self._sums = counts[counts > 0], sums[counts > 0]

    def _find_owners(self, constraints: Constraints) -> None:
        placed = np.flatnonzero(constraints.groups >= 0)
        tally = np.zeros((len(self._counts), constraints.allowed.shape[1] + 1))
        where = self.clusters[constraints.rows[placed]], constraints.groups[placed] + 1
        np.add.at(tally, where, 1 + 1e-4 / (1 + placed))  # A tie goes to the earlier member.
        self._owners = tally.argmax(1) - 1

    def _permitted(self, constraints: Constraints) -> Mask:
        """(constrained rows, clusters). Only an item that is not placed may be in a spare one."""
        unplaced = constraints.groups[:, None] < 0
        return np.hstack([constraints.allowed, unplaced])[:, self._owners]

    def _settle(self, constraints: Constraints, passes: int) -> None:
        for _ in range(passes):
            self._find_owners(constraints)
            costs = self._to_centers(self._values)
            broken = ~self._permitted(constraints)
            costs[constraints.rows] += broken * np.float32(_PENALTY * self._values.shape[1])
            best = costs.argmin(1)
            if not len(moving := np.flatnonzero(best != self.clusters)):
                break
            self._move(moving, best[moving])
        self._find_owners(constraints)

    def _merged(self, constraints: Constraints, wanted: int) -> Indices:
        """For each cluster, the one that it joins, until `wanted` are left or none may join."""
        scale, count = np.sqrt(self._metric()), len(self._counts)
        centers, radii = self._centers() * scale, np.zeros(count)
        offsets = self._values * scale - centers[self.clusters]
        np.maximum.at(radii, self.clusters, np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))
        barred = np.zeros((count, constraints.allowed.shape[1] + 1), bool)
        np.logical_or.at(barred[:, :-1], self.clusters[constraints.rows], ~constraints.allowed)
        owners, merged = self._owners.copy(), np.arange(count)
        for _ in range(count - wanted):
            apart = np.sqrt(linalg.squared_distances(centers, centers))
            costs = apart
            if self._merge == "distance-greedy":  # By the diameter of a ball that holds both.
                across = apart + np.add.outer(radii, radii)
                costs = np.maximum(across, 2 * np.maximum.outer(radii, radii))
            linked, gone = barred[:, owners], merged != np.arange(count)
            closed = linked | linked.T | gone | gone[:, None] | np.eye(count, dtype=bool)
            if closed.all():
                break
            pair = divmod(int(np.where(closed, np.inf, costs).argmin()), count)
            small, large = sorted(pair, key=radii.__getitem__)
            merged[merged == small] = large  # The wider cluster's center stands for both.
            radii[large] = max(radii[large], apart[pair] + radii[small])
            owners[large] = max(owners[large], owners[small])
            barred[large] |= barred[small]
        return merged
