"""Running a method on a bare matrix."""

import numpy as np

from farout.engine.data import Data
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout


def batch(cells):
    cells = np.asarray(cells, float).reshape(len(cells), -1)
    return Batch(Layout(tuple(Column(f"c{at}", "measure") for at in range(cells.shape[1]))), cells)


def fitted(method, cells):
    fit = method.fit(Data.of(batch(cells)))
    fit.check(batch(cells).layout)
    return fit


def reasons(fit, cells):
    """Each flagged row's reason, as a template."""
    return {
        int(row): found.reason.options[pick]
        for found in fit.judge(batch(cells)).found
        for row, pick in zip(found.row, found.reason.picks, strict=True)
    }


def flagged(method, cells):
    return sorted(reasons(fitted(method, cells), cells))


def correlated(random, rows, columns):
    return random.normal(size=(rows, columns)) + 2 * random.normal(size=(rows, 1))


def with_gaps(random, cells, share):
    return np.where(random.random(cells.shape) < share, np.nan, cells)
