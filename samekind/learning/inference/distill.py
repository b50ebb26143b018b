"""Condense the posterior of the working set into prototypes, which are quick to apply."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize

from samekind._util import linalg
from samekind._util.arrays import Floats, Indices
from samekind._util.linalg import softmax
from samekind.data.tables import SEQ
from samekind.learning.inference import detrended_ridge
from samekind.learning.inference.posterior import Posterior
from samekind.learning.representation.neighbors import k_means, means
from samekind.learning.representation.space import Space, masses_of
from samekind.model.prototypes import FAR, Prototypes, closeness

_CELL_COUNTS = (48, 144, 432, 1296)
_WORTH_SPEED = 0.003
"""The accuracy that three times as many prototypes must gain, and all savings together may cost."""
_WORTH_SPEED_IF_LONG = 0.008
"""The first of those on a long stream, all of which the model must score again and again."""
_NARROWEST = 16
_CHECKED_ROWS = 1500
_KNOTS = 256
_REDESIGN_GROWTH = 1.5, 1.2
"""Of the answered rows, and of the groups."""
_CELLS_PER_GROUP = 4
_NARROWING, _TOLERANCE = 0.75, 1e-4
_STRAY_SHARE = 0.25
"""Of its cell and of its group's largest prototype. A smaller one is a stray."""
_USUAL_SHARPNESS, _LEAST_SHARPNESS = 4.0, 0.1


class _Design(NamedTuple):
    cells: int
    rank: int
    """The number of dimensions in which distances are taken."""
    pruned: bool = False
    """Whether a group's few strays in another's cell go without a prototype."""
    linear: bool = True


class _Trial(NamedTuple):
    basis: Floats
    """(dimensions of the space, rank)"""
    remainder: float
    points: Floats
    starts: Indices
    radius: float
    sharpness: float
    steepness: float
    """The weight of the linear term."""
    loss: float


class Distiller:
    """A prototype is the mean of the rows of one group in one k-means cell.

    The cells last as long as the space, so a new model reclusters nothing. The design is the
    smallest that will do, decided again whenever the answered rows or the groups have grown.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.loss = 0.0
        """The accuracy that the last prototypes should lose on items outside the working set."""
        self._linear = detrended_ridge.DetrendedRidge(space.values, space.seqs)
        self._cells: dict[int, Indices] = {}
        self._energy = np.einsum("ij,ij->i", space.features, space.features)
        self._design, self._decided_at = _Design(0, 0), np.zeros(2)

    def distill(self, posterior: Posterior, latest: pa.Table) -> Prototypes:
        """`latest` has the last items of the stream."""
        space, training = self.space, posterior.training
        linear = self._linear.scores(training.rows, posterior.targets, training.weights)
        found = self._smallest(posterior, linear)
        coefficients = self._linear.coefficients * np.float32(found.steepness)
        knots = np.unique(np.linspace(0, len(space) - 1, _KNOTS).astype(int))
        now = detrended_ridge.levels(
            space.featurizer.transform(latest) @ space.axes, latest[SEQ].to_numpy()
        )
        levels = np.vstack([detrended_ridge.levels(space.values, space.seqs)[knots], now[-1]])
        self.loss = found.loss
        return Prototypes(
            featurizer=space.featurizer,
            projection=space.axes @ space.metric,
            basis=found.basis,
            remainder=found.remainder,
            spherical=space.spherical,
            centers=found.points,
            starts=found.starts,
            radius=found.radius,
            sharpness=found.sharpness,
            slopes=space.axes @ coefficients[:-1],
            knots=space.seqs[knots],
            offsets=coefficients[-1] - levels @ coefficients[:-1],
        )

    def _smallest(self, posterior: Posterior, linear: Floats) -> _Trial:
        sizes = np.array([len(posterior.training.rows), groups := len(posterior.training.groups)])
        if (sizes <= self._decided_at * _REDESIGN_GROWTH).all():
            return self._prototypes(posterior, linear, self._design)
        cells, *more = [n for n in _CELL_COUNTS if n >= _CELLS_PER_GROUP * groups] or _CELL_COUNTS[
            -1:
        ]
        self._decided_at, self._design = sizes, _Design(cells, self.space.points.shape[1])
        best = self._prototypes(posterior, linear, self._design)

        def adopted(most_loss: float, **changes: Any) -> bool:
            nonlocal best
            other = self._prototypes(posterior, linear, self._design._replace(**changes))
            if worth_it := other.loss <= most_loss:
                best, self._design = other, self._design._replace(**changes)
            return worth_it

        needed = _WORTH_SPEED if self.space.holds_all else _WORTH_SPEED_IF_LONG
        for cells in more:
            if best.loss < needed or not adopted(best.loss - needed, cells=cells):
                break
        allowed = best.loss + _WORTH_SPEED
        adopted(allowed, pruned=True)
        adopted(allowed, linear=False)
        while (rank := int(self._design.rank * _NARROWING)) >= _NARROWEST and adopted(
            allowed, rank=rank
        ):
            continue
        return best

    def _cells_of(self, count: int) -> Indices:
        """They lie over the fair sample, since the shortlist would draw them to boundaries."""
        if count not in self._cells:
            points, fair = self.space.points, self.space.fair_rows
            cells = k_means(points[fair], count)
            if len(fair) < len(points):
                centers = means(points[fair], cells, count)
                cells = linalg.squared_distances(points, centers).argmin(1)
            self._cells[count] = cells
        return self._cells[count]

    def _prototypes(self, posterior: Posterior, linear: Floats, design: _Design) -> _Trial:
        points, groups, count = self.space.points, linear.shape[1], design.cells
        pairs, owner, sizes = np.unique(
            posterior.best * count + self._cells_of(count), return_inverse=True, return_counts=True
        )
        masses, group_of = masses_of(self.space.weights)[:, None], pairs // count
        prototypes = means(points * masses, owner, len(pairs)) / means(masses, owner, len(pairs))
        largest = np.zeros(groups)
        np.maximum.at(largest, group_of, sizes)
        stray = sizes < _STRAY_SHARE * np.minimum(
            np.bincount(pairs % count, sizes)[pairs % count], largest[group_of]
        )
        # Novel rows that nobody has been asked about must stay novel, or the next sweep drops them.
        familiar = np.bincount(owner, ~posterior.unexplored) > 0
        # Nor may an odd row that fell in the sample by chance stand for its like.
        familiar &= (
            (sizes > 1) | self.space.holds_all | (np.bincount(owner, ~posterior.is_remote) > 0)
        )
        kept = ~(stray & design.pruned) & (familiar | (sizes == largest[group_of]))
        starts = np.searchsorted(group_of[kept], np.arange(groups + 1))
        basis = np.eye(points.shape[1], dtype=np.float32)
        if design.rank < len(basis):
            basis = np.linalg.eigh(prototypes[kept].T @ prototypes[kept])[1][:, -design.rank :]
        prototypes = prototypes @ basis

        # Weigh the two terms on rows that are each left out of their own prototype.
        rows = (
            np.flatnonzero(posterior.current) if posterior.current.any() else np.arange(len(points))
        )
        rows = rows[:: len(rows) // _CHECKED_ROWS + 1]
        whole = self.space.values[rows] @ self.space.metric
        lost = np.square(whole).sum() - np.square(whole @ basis).sum()
        remainder = max(float(lost / (self._energy[rows].sum() + 1e-9)), 0) * (
            design.rank < len(basis)
        )
        table = linalg.squared_distances(points[rows] @ basis, prototypes)
        own, size = (np.arange(len(rows)), owner[rows]), sizes[owner[rows]]
        table[own] = np.where(size > 1, table[own] * (size / np.maximum(size - 1, 1)) ** 2, FAR)
        distances = np.full((len(rows), groups), FAR, np.float32)
        filled = np.diff(starts) > 0
        distances[:, filled] = np.minimum.reduceat(table[:, kept], starts[:-1][filled], 1)
        unit = np.square(whole).sum(1) + 1e-12 if self.space.spherical else 1
        distances += (remainder * self._energy[rows] / unit)[:, None]
        radius = float(np.median(np.minimum(distances.min(1), points.var(0).sum()))) + 1e-6
        terms = np.stack([closeness(distances, radius), linear[rows] * design.linear], 1)
        wanted = posterior.probabilities[rows]
        fair = (
            distances[own[0], posterior.best[rows]] < FAR / 2
        )  # A group of one cannot be left out.
        sharpness, steepness = _weigh(terms[fair], wanted[fair])
        chosen = (sharpness * terms[:, 0] + steepness * terms[:, 1]).argmax(1)
        losses = wanted.max(1) - wanted[own[0], chosen]
        loss = float(np.average(losses, weights=np.maximum(self.space.weights[rows], 1)))
        return _Trial(
            basis, remainder, prototypes[kept], starts, radius, sharpness, steepness, loss
        )


def _weigh(terms: Floats, wanted: Floats) -> tuple[float, float]:
    """The two weights under which softmax(weights · terms) is closest to `wanted`."""
    usual, terms = np.array([_USUAL_SHARPNESS, 0.0]), terms.astype(np.float64)

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities, offset = softmax(weights @ terms), weights - usual
        gradient = np.einsum("cg,cmg->m", probabilities - wanted, terms) + offset
        return offset @ offset / 2 - (wanted * np.log(probabilities)).sum(), gradient

    bounds = [(_LEAST_SHARPNESS, None), (0, None)]
    return tuple(minimize(loss, usual, jac=True, bounds=bounds, tol=_TOLERANCE).x.tolist())
