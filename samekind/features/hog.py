"""Pixels. A small shift changes every pixel of a picture but hardly its edges' directions."""

import math

import numpy as np

from samekind._util.arrays import Floats

_DIRECTIONS = 8
_CELLS = 7
_SMALLEST_SIDE = 12
_LEAST_LIKENESS = 0.3
"""As a correlation."""


def picture_side(values: Floats) -> int:
    """The side if the rows seem to be square grey pictures, or else 0.

    In a picture a pixel resembles the one below it, and not one half a picture to the side or
    further down. Values that merely repeat, as months do from year to year, fail the last.
    """
    side = math.isqrt(values.shape[1])
    if side < _SMALLEST_SIDE or side * side != values.shape[1]:
        return 0
    centered = values - values.mean(0)
    lags = side, side // 2, side * (side // 2), 0
    below, aside, far_below, itself = (
        float((centered * np.roll(centered, lag, 1)).mean()) for lag in lags
    )
    return side if below - max(aside, far_below) > _LEAST_LIKENESS * itself else 0


def _blur(side: int, centers: Floats, width: float) -> Floats:
    return np.exp(-0.5 * ((np.arange(side) - centers[:, None]) / width) ** 2).astype(np.float32)


def edge_directions(values: Floats, side: int) -> Floats:
    """For each cell of a coarse grid, how much edge runs in each direction; unit length."""
    smooth = _blur(side, np.arange(side), side / 48)
    smooth /= smooth.sum(1, keepdims=True)
    pool = _blur(side, np.linspace(0, side - 1, _CELLS + 2)[1:-1], side / (2 * _CELLS))
    down, across = np.gradient(smooth @ values.reshape(-1, side, side) @ smooth.T, axis=(1, 2))
    strength = np.sqrt(down * down + across * across) + np.float32(1e-12)
    down, across = down / strength, across / strength
    pooled = []
    for angle in np.arange(_DIRECTIONS) * 2 * math.pi / _DIRECTIONS:
        along = np.maximum(across * math.cos(angle) + down * math.sin(angle), 0)
        along *= along
        pooled.append(pool @ (strength * along * along) @ pool.T)
    features = np.sqrt(np.stack(pooled, 1).reshape(len(values), -1))
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + np.float32(1e-12))
