import numpy as np
import pytest
from support import answer, blobs

from samekind import Learner
from samekind.learning.clusterers.constrained_kmeans import ConstrainedKMeans, Constraints
from samekind.learning.representation.feature_relevance import information_gain


def constraints(placed, groups, apart=()):
    """`placed` maps rows to groups, and `apart` has the (row, group) cannot-links of other rows."""
    rows = np.array([*placed, *(row for row, _ in apart)])
    owners = np.array([*placed.values(), *[-1] * len(apart)])
    allowed = owners[:, None] == np.arange(groups)
    allowed[len(placed) :] = [np.arange(groups) != group for _, group in apart] or False
    return Constraints(rows, owners, allowed)


def on_a_line(merge, *clumps):
    """Fifty points for each (center, radius), with one cluster for each."""
    values = np.concatenate([np.linspace(c - r, c + r, 50) for c, r in clumps])
    means = ConstrainedKMeans(values[:, None].astype(np.float32), merge)
    means.recluster(constraints({50 * i + 25: i for i in range(len(clumps))}, len(clumps)), 0)
    return means


def test_a_satisfied_constraint_changes_nothing_and_a_broken_one_moves_its_item():
    means = on_a_line("center-greedy", (0, 1), (10, 1))
    before = means.clusters.copy()
    means.update(constraints({25: 0, 75: 1, 3: 0}, 2, apart=[(80, 0)]), 2)
    assert (means.clusters == before).all()
    means.update(constraints({25: 0, 75: 1, 49: 1}, 2), 2)
    assert np.flatnonzero(means.clusters != before).tolist() == [49]


@pytest.mark.parametrize(
    ("merge", "apart", "joins"),
    [("center-greedy", [], 0), ("distance-greedy", [], 1), ("center-greedy", [(75, 0)], 1)],
)
def test_a_spare_cluster_merges_by_center_or_diameter_but_not_across_a_cannot_link(
    merge, apart, joins
):
    means = on_a_line(merge, (0, 4.5), (10, 0.1), (21, 0.1))
    two = constraints({25: 0, 125: 1}, 2, apart)
    means.update(two, 3)
    assert means.distances(two)[75].argmin() == joins


def test_information_gain_finds_a_flag_and_discounts_chance():
    rng = np.random.default_rng(0)
    labels = (rng.random(400) < 0.3).astype(int)
    gains = information_gain(np.column_stack([labels, 1 - labels, rng.random(400)]), labels)
    np.testing.assert_allclose(gains, [1, 1, 0], atol=0.02)


@pytest.mark.parametrize("clusterer", ["ensemble", "feature-select"])
def test_the_status_names_the_columns_that_matter(new_project, clusterer):
    points, truth = blobs(400, groups=4, width=2)
    noise = np.random.default_rng(1).normal(size=(6, 400))
    project = new_project(ask="label", clusterer=clusterer)
    project.add(
        {f"noise {i}": c for i, c in enumerate(noise)} | {"a": points[:, 0], "b": points[:, 1]}
    )
    answer(project, truth, 60, 10)
    importance = project.status()["importance"]
    assert set(list(importance)[:2]) == {"a", "b"}
    assert max(list(importance.values())[2:]) < 0.15


def test_inferred_links_are_counted_give_way_and_are_never_exported_as_answers():
    points, truth = blobs(300)
    learner = Learner(strategy="llpr", ask="label")
    learner.add(points)
    asked = {question.items[0] for question in answer(learner, truth, 15)}
    result, posterior = learner.assignments().to_pylist(), learner._core.fit().posterior
    assert learner.status()["inferred"] == posterior.training.inferred > 0
    assert {row["id"] for row in result if row["source"] == "answer"} == asked
    assert set(learner.answers()["id"].to_pylist()) == asked
    inferred = int(posterior.training.rows[-1])
    learner.import_answers([{"id": inferred, "label": "another"}])
    assert learner.assignments()["group"][inferred].as_py() == "another"
