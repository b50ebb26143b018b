"""Decision trees as plain arrays, which a model can carry to the scorers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Indices

_MOST_ROWS = 384
"""In one tree's bootstrap sample."""


_WALKED = 1 << 14
"""So many pairs of a row and a tree are walked at a time, which keeps them in the cache."""
_STEPS = 4
"""Dropping the finished costs about as much as a step, so it is done after every few."""


class Trees(NamedTuple):
    """The nodes of all trees, one after another. A leaf is its own child on both sides."""

    roots: Indices
    features: Indices
    thresholds: Floats
    children: Indices
    """(nodes, 2)"""
    depth: int

    @classmethod
    def grow(
        cls,
        values: Floats,
        labels: Indices,
        count: int,
        tried: str | None,
        rng: np.random.Generator,
        chances: Floats | None = None,
    ) -> "Trees":
        """`tried` is scikit-learn's `max_features`, and `chances` each row's to be drawn."""
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier

        grown = []
        for _ in range(count):
            bag = rng.choice(len(values), min(len(values), _MOST_ROWS), p=chances)
            if 2 * labels.max() >= len(bag) - 2:
                bag = np.repeat(bag, 2)  # Or scikit-learn takes many small groups for a regression.
            tree = DecisionTreeClassifier(max_features=tried, random_state=rng.integers(2**31))
            with config_context(assume_finite=True, skip_parameter_validation=True):
                tree.fit(values[bag], labels[bag], check_input=False)
            grown.append(cls.from_scikit_learn(tree.tree_))
        return cls.joined(grown)

    @classmethod
    def from_scikit_learn(cls, tree: Any) -> "Trees":
        """One `tree_`, without its counts of every class at every node."""
        both = np.stack([tree.children_left, tree.children_right], 1)
        children = np.where(both < 0, np.arange(len(both))[:, None], both).astype(np.int32)
        features, thresholds = tree.feature.clip(0).astype(np.int32), _rounded_down(tree.threshold)
        return cls(np.zeros(1, np.int64), features, thresholds, children, tree.max_depth)

    @classmethod
    def joined(cls, trees: Sequence["Trees"]) -> "Trees":
        """Of single trees."""
        roots = np.cumsum([0] + [len(tree.features) for tree in trees[:-1]])
        return cls(
            roots,
            np.concatenate([tree.features for tree in trees]),
            np.concatenate([tree.thresholds for tree in trees]),
            np.vstack([tree.children + int(root) for root, tree in zip(roots, trees, strict=True)]),
            max(tree.depth for tree in trees),
        )

    def stored(self) -> dict[str, Any]:
        return {
            "roots": self.roots,
            "features": self.features,
            "thresholds": self.thresholds,
            "children": self.children,
            "depth": self.depth,
        }

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Trees":
        names = "roots", "features", "thresholds", "children", "depth"
        return cls(*(stored[name] for name in names))

    def leaves(self, values: Floats) -> Indices:
        """(rows, trees)"""
        values = np.ascontiguousarray(values)
        leaves = np.empty((len(self.roots), len(values)), np.int64)
        step = max(_WALKED // max(len(values), 1), 1)
        for first in range(0, len(self.roots), step):
            roots = self.roots[first : first + step]
            leaves[first : first + step] = self._walk(roots, values).reshape(len(roots), -1)
        return leaves.T

    def _walk(self, roots: Indices, values: Floats) -> Indices:
        """All rows go down these trees together, and those at a leaf drop out now and then."""
        nodes = np.repeat(roots, len(values))
        starts = np.tile(np.arange(len(values)) * values.shape[1], len(roots))
        ends, places, flat = nodes.copy(), np.arange(len(nodes)), values.ravel()
        while len(nodes):
            for _ in range(_STEPS):
                before = nodes
                beyond = flat.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
                nodes = self.children.take(2 * nodes + beyond).astype(np.int64)
            ends[places] = nodes
            moving = np.flatnonzero(nodes != before)
            nodes, starts, places = nodes.take(moving), starts.take(moving), places.take(moving)
        return ends

    def tally(self, values: Floats, weights: Floats) -> Floats:
        """(nodes, columns of `weights`): the sum of the weights of the rows in each leaf."""
        totals = np.zeros((len(self.features), weights.shape[1]), np.float32)
        np.add.at(totals, self.leaves(values), weights[:, None])
        return totals

    def mean_of(self, totals: Floats, values: Floats) -> Floats:
        """For each row, the mean of `totals` over its leaves."""
        from scipy import sparse

        leaves = self.leaves(values)
        starts, shape = np.arange(0, leaves.size + 1, len(self.roots)), (len(values), len(totals))
        shares = np.full(leaves.size, 1 / len(self.roots), np.float32)
        return sparse.csr_array((shares, leaves.ravel(), starts), shape) @ totals


def _rounded_down(thresholds: Floats) -> Floats:
    """As float32, so that each float32 value stays on its side."""
    single = thresholds.astype(np.float32)
    return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)
