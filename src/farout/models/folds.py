"""Parts of a table, and the scores of rows under fits that have not seen them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, Loaded
from farout.methods.protocol import Fitted
from farout.tables.batch import Batch
from farout.threads import on_threads

Learn = Callable[[Data], Fitted]


def positions(batch: Batch) -> Ints:
    """Where the rows of a table that is being fitted stand in it."""
    assert batch.positions is not None
    return batch.positions


def only(data: Data, rows: Ints, *, invert: bool = False) -> Data:
    """The rows at these positions of the table, or with `invert` all the others."""
    step = partial(_chosen, rows, invert)
    return data.derive(step, rows=list(data.map(partial(_count, step), "Choosing rows")))


def held(data: Data, rows: Batch) -> Data:
    """Some of the table's rows as a table in memory, in the table's order."""
    ordered = rows.take(np.argsort(positions(rows)))
    return replace(data, partitions=[Loaded(ordered)], held=True, mapper=on_threads)


def cross_scored(learn: Learn, data: Data, rows: Batch, folds: Ints) -> Floats:
    """Each row's score under a fit to the rows of the other folds."""

    def scored(fold: int) -> Floats:
        fitted = learn(held(data, rows.take(folds != fold)))
        return fitted.scores(rows.take(folds == fold).as_new())

    scores = np.empty(len(rows))
    for fold, each in enumerate(on_threads(scored, range(folds.max() + 1), "Cross-validating")):
        scores[folds == fold] = each
    return scores


def _chosen(rows: Ints, invert: bool, batch: Batch) -> Batch:
    return batch.take(np.isin(positions(batch), rows, invert=invert))


def _count(step: Callable[[Batch], Batch], batch: Batch) -> int:
    return len(step(batch))
