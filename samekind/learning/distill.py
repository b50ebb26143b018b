"""Condense the beliefs about the working set into a model that is quick to apply."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize

from samekind.arrays import Floats, Indices
from samekind.features.tables import SEQ
from samekind.learning import geometry, trend
from samekind.learning.beliefs import Beliefs
from samekind.learning.model import Model, closeness
from samekind.learning.rating import Rater
from samekind.learning.space import Space
from samekind.learning.stacking import softmax
from samekind.options import Options

_CELL_COUNTS = (48, 144, 432, 1296)
_WORTH_MORE_CELLS = 0.003
"""The accuracy that three times as many prototypes must gain."""
_CHECKED_ROWS = 1500
_KNOTS = 256


class _Prototypes(NamedTuple):
    points: Floats
    starts: Indices
    radius: float
    sharpness: float
    steepness: float
    """The weight of the linear term."""
    loss: float


class Distiller:
    """A prototype is the mean of the rows of one group in one k-means cell.

    The cells last as long as the space, so a new model reclusters nothing. There are as few as
    will do, which is decided again whenever the answered rows have grown by half.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._linear = trend.Trend(space.values, space.seqs)
        self._cells: dict[int, Indices] = {}
        self._count, self._decided_at = 0, 0

    def distill(
        self, rater: Rater, names: list[str], options: Options, latest: pa.Table
    ) -> tuple[Model, float]:
        """The model, and the accuracy that it should lose on items outside the working set.

        `latest` has the last items of the stream.
        """
        beliefs = rater.scene.beliefs
        space, evidence = self.space, beliefs.evidence
        linear = self._linear.scores(evidence.rows, beliefs.targets, evidence.weights)
        found = self._fewest(beliefs, linear)
        coefficients = self._linear.coefficients * np.float32(found.steepness)
        knots = np.unique(np.linspace(0, len(space) - 1, _KNOTS).astype(int))
        now = trend.levels(space.featurizer.transform(latest) @ space.axes, latest[SEQ].to_numpy())
        levels = np.vstack([trend.levels(space.values, space.seqs)[knots], now[-1]])
        model = Model(
            groups=names,
            featurizer=space.featurizer,
            encoder=options.encoder,
            projection=space.axes @ space.metric,
            spherical=space.spherical,
            prototypes=found.points,
            starts=found.starts,
            radius=found.radius,
            sharpness=found.sharpness,
            slopes=space.axes @ coefficients[:-1],
            knots=space.seqs[knots],
            offsets=coefficients[-1] - levels @ coefficients[:-1],
            familiarity=float(beliefs.familiarity.mean()),
            hierarchy=options.hierarchy,
            formula=rater.formula,
        )
        return model, found.loss

    def _fewest(self, beliefs: Beliefs, linear: Floats) -> _Prototypes:
        if self._count and len(beliefs.evidence.rows) <= 1.5 * self._decided_at:
            return self._prototypes(beliefs, linear, self._count)
        self._decided_at, groups = len(beliefs.evidence.rows), len(beliefs.evidence.groups)
        self._count, *more = [n for n in _CELL_COUNTS if n >= 4 * groups] or _CELL_COUNTS[-1:]
        best = self._prototypes(beliefs, linear, self._count)
        for count in more:
            if best.loss < _WORTH_MORE_CELLS:
                break
            finer = self._prototypes(beliefs, linear, count)
            if finer.loss > best.loss - _WORTH_MORE_CELLS:
                break
            best, self._count = finer, count
        return best

    def _prototypes(self, beliefs: Beliefs, linear: Floats, count: int) -> _Prototypes:
        points, groups = self.space.points, linear.shape[1]
        if count not in self._cells:
            self._cells[count] = geometry.k_means(points, count)
        pairs, owner, sizes = np.unique(
            beliefs.best * count + self._cells[count], return_inverse=True, return_counts=True
        )
        prototypes = geometry.means(points, owner, len(pairs))
        starts = np.searchsorted(pairs // count, np.arange(groups + 1))

        # Weigh the two terms on rows that are each left out of their own prototype.
        rows = np.flatnonzero(beliefs.current) if beliefs.current.any() else np.arange(len(points))
        rows = rows[:: len(rows) // _CHECKED_ROWS + 1]
        table = geometry.squared_distances(points[rows], prototypes)
        own, size = (np.arange(len(rows)), owner[rows]), sizes[owner[rows]]
        table[own] = np.where(size > 1, table[own] * (size / np.maximum(size - 1, 1)) ** 2, 1e12)
        distances = np.full((len(rows), groups), 1e12, np.float32)
        filled = np.diff(starts) > 0
        distances[:, filled] = np.minimum.reduceat(table, starts[:-1][filled], 1)
        radius = float(np.median(np.minimum(distances.min(1), points.var(0).sum()))) + 1e-6
        terms = np.stack([closeness(distances, radius), linear[rows]], 1)
        wanted = beliefs.probabilities[rows]
        fair = distances[own[0], beliefs.best[rows]] < 1e11  # A group of one cannot be left out.
        sharpness, steepness = _weigh(terms[fair], wanted[fair])
        chosen = (sharpness * terms[:, 0] + steepness * terms[:, 1]).argmax(1)
        loss = float((wanted.max(1) - wanted[own[0], chosen]).mean())
        return _Prototypes(prototypes, starts, radius, sharpness, steepness, loss)


def _weigh(terms: Floats, wanted: Floats) -> tuple[float, float]:
    """The two weights under which softmax(weights · terms) is closest to `wanted`."""
    usual, terms = np.array([4.0, 0.0]), terms.astype(np.float64)

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities, offset = softmax(weights @ terms), weights - usual
        gradient = np.einsum("cg,cmg->m", probabilities - wanted, terms) + offset
        return offset @ offset / 2 - (wanted * np.log(probabilities)).sum(), gradient

    bounds = [(0.1, None), (0, None)]
    return tuple(minimize(loss, usual, jac=True, bounds=bounds, tol=1e-4).x.tolist())
