"""Fitting the model of a table's cells to a sample of its rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from farout.arrays import Floats, counts_by_line
from farout.engine.data import column_order
from farout.methods.auto.baseline import BaselineFit, fit_baseline
from farout.methods.auto.causes import leniency_for, slip_priors
from farout.methods.auto.cells import CellModel
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.codes import is_code, is_entry, never_zero
from farout.methods.auto.marginal.levels import category_codes, usual_for_a_level
from farout.methods.auto.marginal.profile import FEWEST_VALUES, Profile
from farout.methods.auto.measure import Measure
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relating import relations
from farout.methods.auto.relations.sums import with_exact_sums
from farout.methods.auto.relations.terms import (
    Term,
    Terms,
    level_terms,
    measure_terms,
    time_terms,
)
from farout.methods.auto.relations.within import relations_within
from farout.methods.auto.survey import SampleProfile, present
from farout.tables.batch import Batch
from farout.tables.context import ALONE
from farout.tables.layout import Layout

# Values rarer than one in this many times the rows are kept out of the relations' fits.
RARE = 10.0
# A spike is plain if chance would give one in a sample this seldom, in logs.
PLAIN_MARGIN = 4.0
# Terms are standardised in blocks that stay in cache.
BLOCK_TERMS = 32


def fit_cells(batch: Batch, seen: SampleProfile, rows: int) -> CellModel:
    layout, grid = batch.layout, seen.grid
    contexts, sample = _contexts(batch, grid, seen.profiles, rows), _predictors(batch, seen)
    found, terms = with_exact_sums(sample, grid.values, relations(sample)), [*sample.terms]
    if groups := {at: contexts[at] for at in found if at in contexts and not contexts[at].in_time}:
        more, within = relations_within(layout.names, grid, groups, len(terms))
        terms += more
        # Across groups, a relation that says less than the group does may only compare the groups.
        for at, context in groups.items():
            kept = [each for each in found[at] if each.formula or each.gain > context.gain]
            found[at] = (*kept, *within.get(at, ()))
    used = np.array(sorted({at for own in found.values() for r in own for at in r.terms.tolist()}))
    matches = _matches(grid.values[[*seen.profiles]]).tolist()
    measures = [
        Measure(
            column=at,
            profile=profile,
            relations=tuple(replace(r, terms=used.searchsorted(r.terms)) for r in found[at]),
            priors=slip_priors(layout.names[at]),
            matches_next=match,
            context=contexts.get(at),
            never_zero=never_zero(layout.names[at], sample.columns[at]),
            is_entry=is_entry(layout.names[at]),
            lowest=_lowest(grid.values[at]),
        )
        for (at, profile), match in zip(seen.profiles.items(), matches, strict=True)
    ]
    return CellModel(tuple(measures), tuple(terms[at] for at in used))


def _predictors(batch: Batch, seen: SampleProfile) -> Predictors:
    """The columns come in an order that their content decides, so that a tie between two
    predictors falls the same way however the table is laid out."""
    layout, order, columns = batch.layout, column_order(batch).tolist(), seen.grid.values.copy()
    profiles = {at: seen.profiles[at] for at in order if at in seen.profiles}
    codes = category_codes(layout, columns)
    categories = {at: codes[at] for at in order if at in codes}
    far = seen.marginals.outside(columns[[*seen.profiles]], math.log(RARE * columns.shape[1]))
    for at, own in zip(seen.profiles, far, strict=True):
        columns[at, own & ~usual_for_a_level(own, categories)] = np.nan
    offered = [term for at in order for term in _terms(layout, at, columns[at], profiles.get(at))]
    terms, values = _standard_terms(offered, replace(seen.grid, values=columns))
    for term in terms:
        for code in term.unknown:
            columns[term.column, columns[term.column] == code] = np.nan
    return Predictors(layout.names, columns, profiles, terms, values, categories)


def _contexts(
    batch: Batch, grid: Grid, profiles: Mapping[int, Profile], rows: int
) -> dict[int, BaselineFit]:
    """Of the measures that have any. Each plain spike makes a doubtful one likelier."""
    contexts = {}
    for at, profile in profiles.items():
        if not batch.context or (place := batch.context.find(at)) is None:
            continue
        values, (centre, width, mark) = grid.values[at], grid.baseline(at)
        in_time = bool(batch.context.in_time[place])
        if context := fit_baseline(values, centre, width, profile, in_time):
            far = context.outside(values, centre, width, math.log(len(mark)) + PLAIN_MARGIN)
            plain = np.count_nonzero(far & (mark == ALONE))
            share = max(int(plain) - 1, 0) * len(profiles) / len(mark)
            contexts[at] = replace(context, leniency=leniency_for(share, rows))
    return contexts


def _lowest(values: Floats) -> float:
    """Of the negative values other than codes, if they are more than a stray or two."""
    negative = values[values < 0]
    negative = negative[~is_code(negative)]
    return float(negative.min()) if len(negative) >= FEWEST_VALUES else 0.0


def _matches(measures: Floats) -> Floats:
    """The share of rows in which each measure equals the next, beyond one or two."""
    equal = (measures == np.roll(measures, -1, axis=0)).sum(axis=1)
    return np.asarray((equal - 2) / measures.shape[1])


def _terms(layout: Layout, at: int, values: Floats, profile: Profile | None) -> list[Term]:
    column, ordered = layout[at], present(values)
    if profile:
        return measure_terms(at, ordered, profile, len(layout))
    if column.role in ("flag", "category"):
        return level_terms(at, ordered, len(column.levels))
    return [] if column.role == "measure" else time_terms(at, ordered, len(layout))


def _standard_terms(terms: list[Term], grid: Grid) -> tuple[list[Term], Floats]:
    """The terms that vary, with a mean of 0 and a variance of 1; and their values, or else 0."""
    values = Terms(terms).evaluate(grid)
    centres, spreads = np.zeros((2, len(terms)))
    for start in range(0, len(terms), BLOCK_TERMS):
        own = slice(start, start + BLOCK_TERMS)
        block, unknown = values[own], np.isnan(values[own])
        counts = np.maximum(len(grid) - counts_by_line(unknown), 1)
        block[unknown] = 0
        centres[own] = block.sum(axis=1) / counts
        block -= centres[own, None]
        block[unknown] = 0
        spreads[own] = np.sqrt(np.vecdot(block, block) / counts)
        block /= np.where(spreads[own], spreads[own], 1)[:, None]
    varied = np.flatnonzero(spreads > 1e-13 * np.abs(centres)).tolist()
    kept = [replace(terms[at], centre=centres.item(at), spread=spreads.item(at)) for at in varied]
    return kept, values if len(kept) == len(terms) else values[varied]
