"""Strategies that grow neighborhoods by pair questions."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from samekind.learning.representation.space import Space
from samekind.learning.strategies import baselines
from samekind.learning.strategies.base import Scene
from samekind.model import acquisition
from samekind.model.acquisition import Formula
from samekind.model.trees import Trees

_STILL_DISCOVERING = 0.15
_TREES = 50


def farthest_first(scene: Scene) -> Formula:
    anchors = scene.answered
    return (
        partial(acquisition.distance, anchors=anchors) if len(anchors) else baselines.random(scene)
    )


def explore_consolidate(scene: Scene) -> Formula:
    """Explores until the expected groups are found, or with no hint until new ones are rare."""
    beliefs = scene.beliefs
    if beliefs.hint is None:
        exploring = beliefs.discovery > _STILL_DISCOVERING
    else:
        exploring = len(beliefs.evidence.groups) < beliefs.hint
    return farthest_first(scene) if exploring else baselines.random(scene)


def min_max(scene: Scene) -> Formula:
    """Under a Gaussian similarity, the item least similar to its most similar placed item is the
    farthest from them, so consolidating goes on as exploring began."""
    return farthest_first(scene)


def _forest_of(space: Space) -> Callable[[bytes, int], Trees]:
    points = space.points

    @lru_cache(1)  # Most answers leave the clustering as it was.
    def grown(clustering: bytes, seed: int) -> Trees:
        labels, rng = np.frombuffer(clustering, np.int64), np.random.default_rng(seed)
        return Trees.grow(points, labels, _TREES, "sqrt", rng)

    return grown


def npu(scene: Scene) -> Formula:
    beliefs = scene.beliefs
    groups, evidence = len(beliefs.evidence.groups), beliefs.evidence
    if groups < 2:
        return baselines.random(scene)
    trees = beliefs.space.derived(_forest_of)(beliefs.best.tobytes(), scene.seed)
    member_of = (evidence.columns[:, None] == np.arange(groups)).astype(np.float32)
    members = trees.tally(scene.answered, member_of / np.maximum(member_of.sum(0), 1))
    return partial(acquisition.entropy_per_question, trees=trees, members=members)
