import doctest

import numpy as np
from support import blobs

import samekind.local.learner
from samekind import Learner
from samekind._util.linalg import entropy
from samekind.learning.inference.gaussian_process import GaussianProcess
from samekind.learning.representation.graph_kernel import graph_kernel


def test_entropy_is_finite_and_ranks_correctly_with_a_zero_probability():
    values = entropy(np.array([[1, 0, 0], [0.9, 0.1, 0], [0.5, 0.5, 0], [0.4, 0.3, 0.3]]))
    assert values[0] == 0
    assert (np.diff(values) > 0).all()


def test_updating_the_regression_equals_fitting_it_afresh():
    rng = np.random.default_rng(0)
    kernel = graph_kernel(blobs(200)[0], np.ones(200))
    targets = rng.random((200, 3), np.float32)
    stepwise, afresh = (GaussianProcess(kernel, np.random.default_rng(1)) for _ in range(2))
    for step in range(20):
        rows = np.delete(np.arange(step * 2, step * 5 + 3), step)
        stepwise.fit_rows(rows, np.ones(len(rows)))
    afresh.fit_rows(rows, np.ones(len(rows)))
    np.testing.assert_allclose(
        *(each.scores(rows, targets[rows]) for each in (stepwise, afresh)), atol=1e-3
    )
    np.testing.assert_allclose(
        stepwise.explained(targets[:, 0]), afresh.explained(targets[:, 0]), rtol=1e-2
    )
    held_out = afresh.scores(rows, targets[rows])[rows[0]]
    afresh.fit_rows(rows[1:], np.ones(len(rows) - 1))
    np.testing.assert_allclose(
        held_out, afresh.scores(rows[1:], targets[rows[1:]])[rows[0]], atol=1e-3
    )


def test_a_batch_spreads_over_the_groups():
    points, truth = blobs(900, groups=8, width=8)
    learner = Learner(ask="label")
    learner.add(points)
    assert len({truth[q.items[0]] for _ in range(2) for q in learner.ask(4)}) == 8


def test_the_example_in_the_docstring_runs():
    assert tuple(doctest.testmod(samekind.local.learner)) == (0, 4)
