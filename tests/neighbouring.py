"""Tables and slow, obvious distances for the tests of the neighbour methods."""

import numpy as np

from farout.engine.data import Data, Loaded
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "offset": lambda rng, size: rng.normal(size=size) + 1e12,
    "grid": lambda rng, size: rng.integers(0, 4, size).astype(float),
    "decimals": lambda rng, size: rng.integers(0, 9, size) / 10,
    "mostly equal": lambda rng, size: rng.normal(size=size) * (rng.random((size[0], 1)) < 0.1),
    "wild": lambda rng, size: np.where(rng.random(size) < 0.01, 1e30, rng.normal(size=size)),
    "far clusters": lambda rng, size: rng.normal(size=size) + 1e9 * rng.integers(0, 2, size),
    "tiny": lambda rng, size: rng.normal(size=size) * 1e-60,
    "every magnitude": lambda rng, size: 10 ** rng.uniform(-40, 40, size),
}


def plain_distances(queries, points):
    total = np.zeros((len(queries), len(points)))
    for query, point in zip(queries.T, points.T, strict=True):
        gap = np.nan_to_num(np.abs(query[:, None] - point))
        total += gap * gap
    return np.sqrt(total)


def with_holes(points):
    return np.where(np.random.default_rng(1).random(points.shape) < 0.3, np.nan, points)


def batch_of(matrix, place=None):
    matrix = np.asarray(matrix, float).reshape(len(matrix), -1)
    columns = tuple(Column(name, "measure") for name in "abcdefgh"[: matrix.shape[1]])
    return Batch(Layout(columns), matrix, place)


def data_of(matrix, parts=1, held=True):
    whole = batch_of(matrix, 0)
    edges = np.linspace(0, len(whole), parts + 1).astype(int)
    pieces = [Loaded(whole.take(slice(*edges[at : at + 2]))) for at in range(parts)]
    return Data(whole.layout, pieces, held)


def flagged_by(fitted, batch):
    return sorted(row for found in fitted.verdict(batch).found for row in found.row.tolist())


def flagged(method, matrix, **split):
    """The rows that a method flags in the table that it was fitted to."""
    return flagged_by(method.fit(data_of(matrix, **split)), batch_of(matrix, 0))
