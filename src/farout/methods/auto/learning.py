"""Fitting the model of a table's cells to a sample of its rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.cells import Cells, Measure
from farout.methods.auto.profile import Profile
from farout.methods.auto.relating import Search
from farout.methods.auto.terms import Term, evaluate, level_terms, measure_terms, time_terms
from farout.tables.layout import Layout

# Values rarer than one in this many times the rows are kept out of the relations' fits.
GROSS = 10.0


def present(values: Floats) -> Floats:
    """The values that are not missing, sorted."""
    return np.sort(values[~np.isnan(values)])


def category_codes(layout: Layout, columns: Floats) -> dict[int, Ints]:
    """Each category's and worded flag's codes, with one past the last for a missing cell."""
    return {
        at: np.where(columns[at] >= 0, columns[at], len(column.levels)).astype(np.int64)
        for at, column in enumerate(layout)
        if column.levels
    }


def fit_cells(layout: Layout, columns: Floats, profiles: Mapping[int, Profile]) -> Cells:
    columns, profiles = columns.copy(), dict(profiles)
    categories = category_codes(layout, columns)
    for at, profile in profiles.items():
        gross = profile.read(columns[at])[1] > np.log(GROSS * columns.shape[1])
        gross |= (columns[at] < 0) & profile.positive
        if gross.any() and (usual := _usual_for_a_level(gross, categories)).any():
            gross &= ~usual
            profiles[at] = replace(profile, clumps=np.array([-np.inf, np.inf]))
        columns[at, gross] = np.nan
    terms, values = _standard_terms(_terms(layout, columns, profiles), columns)
    search = Search(layout.names, columns, profiles, terms, values, categories)
    relations = {at: tuple(search.relations(at)) if terms else () for at in profiles}
    used = np.unique([at for each in relations.values() for r in each for at in r.terms])
    measures = [
        Measure(at, profiles[at], tuple(replace(r, terms=used.searchsorted(r.terms)) for r in each))
        for at, each in relations.items()
    ]
    return Cells(tuple(measures), tuple(terms[at] for at in used))


def _usual_for_a_level(gross: Bools, categories: Mapping[int, Ints]) -> Bools:
    """The rows of the levels in which far values are the rule, which the level then explains."""
    usual = np.zeros(len(gross), bool)
    for codes in categories.values():
        counts = np.bincount(codes, gross)
        usual |= ((counts >= 3) & (2 * counts > np.bincount(codes)))[codes]
    return usual


def _terms(layout: Layout, columns: Floats, profiles: Mapping[int, Profile]) -> list[Term]:
    terms = []
    for at, column in enumerate(layout):
        ordered = present(columns[at])
        if at in profiles:
            terms += measure_terms(at, ordered, profiles[at])
        elif column.role in ("flag", "category"):
            terms += level_terms(at, ordered, coded=bool(column.levels))
        elif column.role != "measure":
            terms += time_terms(at, ordered)
    return terms


def _standard_terms(terms: list[Term], columns: Floats) -> tuple[list[Term], Floats]:
    """The terms that vary, with a mean of 0 and a variance of 1, and their values."""
    values = evaluate(terms, columns)
    known = ~np.isnan(values)
    counts = np.maximum(known.sum(axis=1), 1)
    centres = values.sum(axis=1, where=known) / counts
    values -= centres[:, None]
    spreads = np.sqrt((values**2).sum(axis=1, where=known) / counts)
    varied = np.flatnonzero(spreads > 1e-13 * np.abs(centres))
    kept = [
        replace(terms[at], centre=float(centres[at]), spread=float(spreads[at])) for at in varied
    ]
    return kept, values[varied] / spreads[varied, None]
