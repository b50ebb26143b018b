"""Fit the members of a classifier. Features are (rows, features), and labels count from 0."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import linalg
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import squared_distances, unit_rows
from samekind.features.featurizer import Featurizer
from samekind.model.classifier import Forest, KernelMachine, Member, Network, gaussian_kernel
from samekind.model.trees import Trees

Recipe = Callable[[Floats, Indices, int, int], Member]
"""From features, labels, the number of classes and a seed."""

_ABSENT = -30.0
"""The logit of a class that had no row."""
_INVERSE_PENALTY = 1.0
_LINEAR_STEPS, _TOLERANCE = 100, 1e-3

_NETWORK_ROWS = 400
"""With fewer answers a network is no better than the others, and takes longer than all of them."""
_HIDDEN, _BATCH_ROWS, _LEARNING_RATE, _DECAY = 128, 128, 0.005, 0.01
_NETWORK_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 4000, 5, 150
"""Training takes about so many steps whatever the number of answers, so about a second."""

_FEW_TREES, _TREES, _ROWS_PER_TREE = 40, 80, 10
"""A forest has one tree for every so many rows, within these bounds."""
_TRIED_SHARE, _MOST_TRIED = 0.8, 64
"""Of the features, at each split. So many keep columns that do not matter from deciding it."""
_TREE_ROWS, _FOREST_NODES = 20_000, 600_000
"""Each tree has its own sample of so many rows, and trees are added until there are so many nodes,
which bounds the time and the model's size."""

_CENTERS, _KERNEL_TILE, _WIDTH_ROWS = 2048, 4096, 128
_WIDTH, _RIDGE = 0.67, 0.1
"""Of the median squared distance; and the penalty, where a row's likeness to itself is 1."""
_JITTER = 1e-3
_KERNEL_SHARPNESS = 10.0
"""Turns the regression's scores, which run from about 0 to 1, into logits."""


def recipes(featurizer: Featurizer, rows: int) -> list[Recipe]:
    """Trees split on one value at a time, which suits a table's columns but not an embedding's."""
    if featurizer.has_embedding:
        return [logistic_regression, kernel_machine]
    return [logistic_regression, extra_trees, *([network] if rows >= _NETWORK_ROWS else [])]


@contextmanager
def _quietly() -> Iterator[None]:
    """Training is cut short on purpose, and many small groups are not a regression."""
    with (
        warnings.catch_warnings(),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _last_layer(
    weights: Floats, biases: Floats, present: Indices, classes: int
) -> tuple[Floats, Floats]:
    """With a line for every class. Of two, scikit-learn gives only the second's."""
    full = np.zeros((classes, weights.shape[1] + 1), np.float32)
    full[:, -1] = _ABSENT
    full[present] = 0
    full[present[-len(weights) :]] = np.column_stack([weights, biases])
    return full[:, :-1].copy(), full[:, -1].copy()


def logistic_regression(features: Floats, labels: Indices, classes: int, seed: int) -> Member:
    with _quietly():
        fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=_LINEAR_STEPS, tol=_TOLERANCE)
        fitted.fit(features, labels)
    weights, biases = _last_layer(fitted.coef_, fitted.intercept_, fitted.classes_, classes)
    return Network([weights], [biases])


def network(features: Floats, labels: Indices, classes: int, seed: int) -> Member:
    epochs = np.clip(_NETWORK_STEPS * _BATCH_ROWS // len(labels), _FEWEST_EPOCHS, _MOST_EPOCHS)
    fitted = MLPClassifier(
        (_HIDDEN,),
        alpha=_DECAY,
        batch_size=min(_BATCH_ROWS, len(labels)),
        learning_rate_init=_LEARNING_RATE,
        max_iter=int(epochs),
        random_state=seed,
    )
    with _quietly():
        fitted.fit(features, labels)
    weights, biases = _last_layer(
        fitted.coefs_[1].T, fitted.intercepts_[1], fitted.classes_, classes
    )
    return Network([fitted.coefs_[0].T.copy(), weights], [fitted.intercepts_[0], biases])


def extra_trees(features: Floats, labels: Indices, classes: int, seed: int) -> Member:
    """Extremely randomized trees, whose boundaries are smooth."""
    tried = min(int(np.ceil(_TRIED_SHARE * features.shape[1])), _MOST_TRIED)
    return _forest(ExtraTreeClassifier(max_features=tried), False, features, labels, classes, seed)


def random_forest(features: Floats, labels: Indices, classes: int, seed: int) -> Member:
    """Its trees agree only deep inside a group, so their votes rank the likeliest rows well."""
    tree = DecisionTreeClassifier(max_features="sqrt")
    return _forest(tree, True, features, labels, classes, seed)


def _forest(
    tree: Any, bootstraps: bool, features: Floats, labels: Indices, classes: int, seed: int
) -> Member:
    rng, grown, leaders = np.random.default_rng(seed), [], []
    rare = np.bincount(labels)[labels] * classes < _TREE_ROWS / 2
    for _ in range(np.clip(len(labels) // _ROWS_PER_TREE, _FEW_TREES, _TREES)):
        bag = rare | (rng.random(len(labels)) * len(labels) < _TREE_ROWS)
        # A rare group is in every sample, so its rows weigh as little as the others are likely.
        weights = np.where(rare[bag], min(_TREE_ROWS / len(labels), 1), 1)
        if bootstraps:
            weights = weights * rng.multinomial(
                len(weights), np.full(len(weights), 1 / len(weights))
            )
        tree.random_state = int(rng.integers(2**31))
        with _quietly():
            tree.fit(features[bag], labels[bag], weights, check_input=False)
        grown.append(Trees.from_scikit_learn(tree.tree_))
        leaders.append(tree.classes_[tree.tree_.value[:, 0].argmax(1)].astype(np.int16))
        if sum(map(len, leaders)) > _FOREST_NODES:
            break
    return Forest(Trees.joined(grown), np.concatenate(leaders), classes)


def kernel_machine(features: Floats, labels: Indices, classes: int, seed: int) -> Member:
    """Kernel ridge regression on every row, through a sample of them as centers (Nyström)."""
    points = unit_rows(features)
    centers = points[np.random.default_rng(seed).permutation(len(points))[:_CENTERS]]
    width = _WIDTH * float(np.median(squared_distances(centers[:_WIDTH_ROWS], centers))) + 1e-6
    gram = _RIDGE * gaussian_kernel(centers, centers, width).astype(np.float64)
    sums = np.zeros((len(centers), classes))
    for start in range(0, len(points), _KERNEL_TILE):
        tile = slice(start, start + _KERNEL_TILE)
        kernel = gaussian_kernel(centers, points[tile], width).astype(np.float64)
        gram += kernel @ kernel.T
        sums += kernel @ (labels[tile, None] == np.arange(classes))
    gram[np.diag_indices_from(gram)] += _JITTER  # Copies among the centers make it singular.
    weights = linalg.cho_solve(linalg.cho_factor(gram), sums)
    return KernelMachine(centers, width, (_KERNEL_SHARPNESS * weights.T).astype(np.float32))
