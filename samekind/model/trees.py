"""Bagged decision trees as plain arrays, which a model can carry to the scorers."""

from typing import NamedTuple

import numpy as np

from samekind._util.arrays import Floats, Indices

_MOST_ROWS = 384
"""In one tree's bootstrap sample."""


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
                grown.append(tree.fit(values[bag], labels[bag], check_input=False).tree_)
        roots = np.cumsum([0] + [tree.node_count for tree in grown[:-1]])
        children = []
        for root, tree in zip(roots, grown, strict=True):
            both = np.stack([tree.children_left, tree.children_right], 1)
            children.append(root + np.where(both < 0, np.arange(len(both))[:, None], both))
        return cls(
            roots,
            np.concatenate([tree.feature for tree in grown]).clip(0),
            np.concatenate([tree.threshold for tree in grown]).astype(np.float32),
            np.vstack(children),
            max(tree.max_depth for tree in grown),
        )

    def leaves(self, values: Floats) -> Indices:
        """(rows, trees)"""
        nodes = np.tile(self.roots, (len(values), 1))
        starts, flat = np.arange(len(values))[:, None] * values.shape[1], values.ravel()
        for _ in range(self.depth):
            beyond = flat.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + beyond)
        return nodes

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
