"""Fit a regression to columns of numbers, with no reading or role inference in between."""

import numpy as np

from farout.engine.data import Data, Loaded
from farout.methods.regression import Regression
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout


def batch_of(levels=None, **columns):
    """Measures, but for the categories in `levels`, which gives the number of their levels."""
    layout = Layout(
        tuple(
            Column(name, "category", tuple(f"l{at}" for at in range(levels[name])))
            if name in (levels or {})
            else Column(name, "measure")
            for name in columns
        )
    )
    return Batch(layout, np.column_stack(list(columns.values())).astype(float), 0)


def fitted(batch, parts=1, **options):
    pieces = np.array_split(np.arange(len(batch)), parts)
    data = Data(batch.layout, [Loaded(batch.take(rows)) for rows in pieces], held=parts == 1)
    fit = Regression(**options).fit(data)
    fit.check(batch.layout)
    return fit


def suggestions(batch, fit=None, **options):
    """The suggestion, or NaN, for each (row, column) that is found."""
    found = (fit or fitted(batch, **options)).judge(batch).found
    return {
        (int(row), each.column): value
        for each in found
        for row, value in zip(each.row, each.suggestion, strict=True)
    }


def flagged(batch, fit=None, **options):
    return sorted({row for row, _ in suggestions(batch, fit, **options)})
