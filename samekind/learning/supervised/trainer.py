"""When the classifier is trained again, and how its probabilities join the clusterer's."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from samekind._util.arrays import Floats, Indices
from samekind.data import items
from samekind.data.tables import SEQ
from samekind.learning.answered import AnsweredItems
from samekind.learning.inference.forecasts import Forecasts
from samekind.learning.inference.posterior import CONFIDENCE_POWER, Posterior, temper
from samekind.learning.representation.space import Space
from samekind.learning.supervised.members import Recipe, logistic_regression, random_forest, recipes
from samekind.learning.supervised.weighing import Judged, Weights, weigh
from samekind.model.classifier import Classifier, pooled

_FIRST_ANSWERS, _FIRST_IF_RARE = 300, 10
"""Training starts with so many answers, before which the clusterer is hard to better. A rare
group's boundary is the exception, once the working set has only a part of it."""
_LEAST_PER_GROUP = 3
"""With fewer answers for each group, there is little more to learn than the nearest one."""
_LEAST_CHANGES, _CHANGED_SHARE = 10, 0.1
"""It is done again after so many answers, or this share of all if that is more, so that its cost
for each answer stays flat."""
_STALE_SHARE = 0.25
"""With more new answers than this share, as after an import, results wait for the training."""
_SEEKING_RECIPES: list[Recipe] = [logistic_regression, random_forest]
_SEEKING_WEIGHTS = Weights(0, np.array([0.05, 0.15, 0.8]), np.ones(2))
"""Answers about only the likeliest items cannot show how to weigh, and only ranking matters."""


@dataclass(frozen=True)
class Trained:
    classifier: Classifier | None
    """None if it would add nothing to the clusterer."""
    numbers: list[int]
    """The number of each class's group."""
    weights: Weights

    @property
    def weight(self) -> float:
        return float(1 - self.weights.values[0])

    def group_of(self, posterior: Posterior) -> Indices:
        index_of = {group.number: index for index, group in enumerate(posterior.training.groups)}
        return np.array([index_of.get(number, -1) for number in self.numbers])


def _is_worth_it(posterior: Posterior, answers: int) -> bool:
    groups = len(posterior.training.groups)
    if groups < 2 or answers < max(_FIRST_IF_RARE, _LEAST_PER_GROUP * groups):
        return False
    has_rare = not posterior.space.holds_all and (posterior.rarity > 1).any()
    return answers >= _FIRST_ANSWERS or bool(has_rare)


class Trainer:
    """With `background`, the last classifier serves while the next is trained."""

    def __init__(
        self, answered: AnsweredItems, forecasts: Forecasts, seed: int, background: Executor | None
    ) -> None:
        self.trained: Trained | None = None
        self._answered, self._seed, self._background = answered, seed % 2**32, background
        self._forecasts = forecasts
        self._coming: Future[Trained | None] | None = None
        self._changes = self._answers = self._concept = 0
        self._seeks = False
        self._applied: tuple[Trained, Space, Floats] | None = None

    @property
    def is_under_way(self) -> bool:
        return self._coming is not None

    @property
    def has_finished(self) -> bool:
        return self._coming is not None and self._coming.done()

    def note_changes(self, count: int) -> None:
        self._changes += count

    def forget(self) -> None:
        """A classifier holds something of every item that it was trained on."""
        self.trained = self._coming = self._applied = None
        self._changes, self._answers = len(self._answered), 0

    def advance(self, posterior: Posterior, answers: int, can_wait: bool, seeks: bool) -> None:
        """Take a finished training, and start another if one is due.

        `can_wait` is False where nobody should be held up, however stale the classifier is.
        """
        if posterior.change != self._concept:
            self._concept = posterior.change
            self.forget()
        if seeks != self._seeks:
            self._seeks, self._changes = seeks, self._changes + answers
        if self._coming is not None and self._coming.done():
            self.trained, self._coming = self._coming.result(), None
        due = self._changes >= max(_LEAST_CHANGES, _CHANGED_SHARE * self._answers)
        if not due or not (self.trained or seeks or _is_worth_it(posterior, answers)):
            return
        waits = self._background is None or (
            can_wait and self._changes > _STALE_SHARE * self._answers
        )
        if waits or self._coming is None:
            train = self._training(posterior)
            self._changes, self._answers, self._coming = 0, answers, None
            if waits or self._background is None:
                self.trained = train()
            else:
                self._coming = self._background.submit(train)

    def _training(self, posterior: Posterior) -> Callable[[], Trained | None]:
        """The heavy part shares nothing, so another thread may run it."""
        training, featurizer, seed = posterior.training, posterior.space.featurizer, self._seed
        label_of = {
            key: label for label, group in enumerate(training.groups) for key in group.members
        }
        keys = [key for key in self._answered.order if key in label_of]
        table = items.completed(self._answered.table(keys), featurizer.schema)
        numbers = [group.number or 0 for group in training.groups]
        forecasts = self._forecasts.under(training)
        seeks = self._seeks
        earlier = self.trained.weights if self.trained else None

        def train() -> Trained | None:
            current = table[SEQ].to_numpy() >= posterior.change
            labels = np.array([label_of[key] for key in keys], np.int64)[current]
            if len(np.unique(labels)) < 2:
                return None
            features = np.ascontiguousarray(featurizer.transform(table.filter(current)))
            wanted = recipes(featurizer, len(labels))
            if seeks and not featurizer.has_embedding:
                wanted, weights = _SEEKING_RECIPES, _SEEKING_WEIGHTS
            elif earlier is not None and earlier.last_for(len(labels), len(wanted)):
                weights = earlier
            else:
                used = compress(keys, current)
                found = {row: forecasts[key] for row, key in enumerate(used) if key in forecasts}
                lines = np.array(list(found.values())).reshape(-1, len(numbers))
                judged = Judged(np.array(list(found), np.int64), lines)
                weights = weigh(features, labels, judged, wanted, seed)
            shares = weights.values[1:]
            kept = np.flatnonzero(shares)
            members = [wanted[index](features, labels, len(numbers), seed) for index in kept]
            shares, sharpness = shares[kept] / shares.sum(), weights.sharpness[kept]
            classifier = Classifier(featurizer, members, shares.tolist(), sharpness.tolist())
            return Trained(classifier if members else None, numbers, weights)

        return train

    def joined(self, posterior: Posterior) -> Posterior:
        """The clusterer's posterior, mixed with the classifier's for the rows without an answer."""
        trained, space = self.trained, posterior.space
        if trained is None or trained.classifier is None or not posterior.training.groups:
            return posterior
        if (
            self._applied is None
            or self._applied[0] is not trained
            or self._applied[1] is not space
        ):
            featurizer = trained.classifier.featurizer
            features = featurizer.transform(items.completed(space.items, featurizer.schema))
            self._applied = trained, space, trained.classifier.probabilities(features)
        own = temper(posterior.predicted, CONFIDENCE_POWER).T
        mixed = pooled(own, self._applied[2], trained.group_of(posterior), trained.weight)
        # The posterior tempers what it is given, which the mixture does not need again.
        predicted = temper(np.maximum(mixed.T, np.float32(1e-12)), 1 / CONFIDENCE_POWER)
        predicted[posterior.training.rows] = posterior.predicted[posterior.training.rows]
        return replace(posterior, predicted=predicted)
