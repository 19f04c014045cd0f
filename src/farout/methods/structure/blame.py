"""Which cell broke a constraint, and what it should have been.

A breach could be mended in any of several cells. The odds for each are

    sum over the values r that mend it of  P(written | r) P(r) / P(written)

where P(written | r) is the prior of the keystroke that turns r into what was written, plus the
chance of an error of no known kind. A cell that the cell model doubts too is likelier still.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import ASSESSMENTS, MOST_ALTERNATIVES, Choice, Event, Found, Words
from farout.methods.auto.causes import SLIPS
from farout.methods.auto.diagnosis.keystrokes import edits
from farout.methods.auto.marginal.digits import tidy
from farout.methods.structure.merging import Said
from farout.methods.structure.usual import Usual

WRONG, SUSPECT, EXTREME = range(3)
# Shares of all wrong cells: those that no keystroke explains, and those that are a zero.
UNKNOWN_PRIOR, ZERO_PRIOR = 0.5, 0.1
# Such a wrong value strays from what is usual by about this much, in logs.
STRAY_SPREAD = 1.5
# What the odds gain if the cell model lists the cell, doubts it, or proposes the same value.
LISTED_GAIN, DOUBTED_GAIN, AGREED_GAIN = 10.0, 30.0, 100.0
# A cell with less of the blame is not listed. With more than LIKELY, its repair is suggested.
LEAST_BLAME, LIKELY, SURE = 0.15, 0.6, 0.99
# Two repairs that differ by this share are one, but for rounding.
NEARLY_SAME = 1e-3
# A slip with less of its cell's odds than this is not offered.
LEAST_ALTERNATIVE = 0.01
# More breaches of one constraint than this are one event, lest they crowd out rarer errors.
MOST_EVENTS = 5
# Cells whose slips are tried together. Each has a few hundred.
BLOCK = 4096


@dataclass(frozen=True, kw_only=True, eq=False)
class Breaches:
    """Those of one constraint, with an entry for each cell that could be to blame."""

    breach: Ints
    """From 0. The cells of one breach share a number."""
    row: Ints
    column: Ints
    """Positions among the measures."""
    value: Floats
    step: Floats
    low: Floats
    high: Floats
    """The values that would mend the breach. They are equal if just one would."""
    usual: Usual
    reason: str | Choice
    figure: Floats | float = np.nan
    event: Event
    prior: Floats | float = 1.0
    unexplained: Floats | float = 1.0
    """How much likelier than usual an error of no known kind is to give just this value."""
    binding: Bools | bool = False
    """Whether the constraint is a law that fixes the cell to its last digit, rather than a habit
    or a sum of rounded figures. No other cell is ever `wrong`."""
    proven: Bools | bool = False
    """Whether two equations agree on the cell's value."""
    derived: Bools | bool = False
    """Whether the cell is a total, which a missing row would break as well."""
    common: bool = False
    """Whether so many rows break it that it may be no rule. Only a slip is then doubted."""
    cause: Words = None


class Known(NamedTuple):
    """What the cell model says of each cell."""

    assessment: Ints
    """Past the last assessment, if it has no finding."""
    suggestion: Floats
    expected: Floats

    @classmethod
    def of(cls, findings: Sequence[Said], rows: Ints, columns: Iterable[str]) -> "Known":
        firsts = {f.cell: (f.assessment, f.suggestion, f.expected) for f in reversed(findings)}
        cells = zip(rows.tolist(), columns, strict=True)
        nothing = (len(ASSESSMENTS), np.nan, np.nan)
        ranks, suggestion, expected = np.array([firsts.get(cell, nothing) for cell in cells]).T
        return cls(ranks.astype(np.int64), suggestion, expected)


def blamed(breaches: Breaches, names: Sequence[str], findings: Sequence[Said]) -> Found:
    """`findings` are the cell model's, in the rows of the breaches."""
    b, exact = breaches, breaches.low == breaches.high
    known = Known.of(findings, b.row, (names[at] for at in b.column.tolist()))
    blocks = [_repairs(b, slice(at, at + BLOCK)) for at in range(0, len(b.row), BLOCK)]
    repairs, shares, chance = (np.concatenate(each, axis=-1) for each in zip(*blocks, strict=True))
    odds = chance / b.usual.chance(b.value, b.step) * b.prior
    agreed = exact & (np.abs(known.suggestion - b.low) < b.step / 2)
    derived = np.broadcast_to(b.derived, len(odds))
    gains = np.array([DOUBTED_GAIN, DOUBTED_GAIN, LISTED_GAIN, 1])[known.assessment]
    odds *= np.where(derived & (known.assessment == EXTREME), 1, gains)  # A total is large anyway.
    # A doubted cell whose expected value mends the breach clears the others.
    mends = exact & (known.assessment < EXTREME) & np.isclose(known.expected, b.low, NEARLY_SAME)
    odds[np.isin(b.breach, b.breach[mends]) & ~mends] = 0
    odds = np.where(agreed, AGREED_GAIN, 1) * np.nan_to_num(odds) + 1e-300
    blame = odds / np.bincount(b.breach, odds)[b.breach]
    first = np.isin(np.arange(len(blame)), _likeliest_cells(b.breach, blame))
    # If no cell stands out, a breach that has a total is listed on that.
    vague = np.isin(b.breach, b.breach[first & (blame < 2 * LEAST_BLAME)])
    vague &= np.isin(b.breach, b.breach[derived])
    kept = np.where(vague, derived, first) | ((blame >= LEAST_BLAME) & ~(vague & b.common))
    # Several wrong rows leave none of them to blame alone, and their total sound.
    doubts = np.bincount(b.breach, ~derived * np.array([1, 1, 0.5, 0])[known.assessment])
    sound = derived & (doubts[b.breach] >= 1)

    repairs = np.where(shares >= LEAST_ALTERNATIVE, repairs, np.nan)
    repairs[:, exact] = np.nan
    repairs[0, exact] = tidy(b.low[exact])
    suggested = (np.where(exact, 1, shares[0]) * blame >= LIKELY) | (vague & derived & exact)
    suggested &= ~sound
    sure = exact & (blame >= SURE) & b.binding & (b.proven | agreed | (shares[0] >= SURE))
    sure &= not b.common
    excused = b.common & (shares[0] * blame < LIKELY)
    nearest = np.clip(b.value, b.low, b.high)
    gap = np.abs(b.value - nearest) / (np.abs(b.value) + np.abs(nearest) + 10 * b.step)
    found = Found(
        row=b.row,
        kind="relation",
        score=(2 + 8 * gap) * (1 + blame) / 2,
        far=gap > 0.1,
        reason=b.reason,
        assessment=Choice(ASSESSMENTS, np.select([sure, excused], [WRONG, EXTREME], SUSPECT)),
        column=Choice(names, b.column),
        value=b.value,
        expected=np.where(exact, repairs[0], nearest),
        low=np.where(np.isinf(b.low), np.nan, b.low),
        high=np.where(np.isinf(b.high), np.nan, b.high),
        cause=b.cause,
        suggestion=np.where(suggested, repairs[0], np.nan),
        alternatives=np.where(suggested, np.nan, repairs).T,
        figure=b.figure,
        # One cell is at fault, so a treatment takes only the likeliest.
        treatable=np.where(vague, derived, first & (blame >= LEAST_BLAME)) & ~sound,
        event=b.event if b.breach.max() < MOST_EVENTS else b.event._replace(number=0),
    )
    return found.take(kept)


def _likeliest_cells(breach: Ints, blame: Floats) -> Ints:
    order = np.argsort(-blame, kind="stable")
    return order[np.unique(breach[order], return_index=True)[1]]


def with_slips(found: Found, step: float) -> Found:
    """Findings that have no repair, with the slips that land between `low` and `high`."""
    count = len(found.row)
    value, low, high, suggestion = (
        np.broadcast_to(each, count)
        for each in (found.value, found.low, found.high, found.suggestion)
    )
    given = np.full((count, MOST_ALTERNATIVES), np.nan)
    if found.alternatives is not None:
        given[:, : found.alternatives.shape[1]] = found.alternatives
    bare = np.isnan(suggestion) & np.isnan(given[:, 0])
    if found.says("kind", "time").any():  # A run is no slip.
        bare &= ~np.isin(found.row, np.append(found.row - 1, found.row + 1))
    if not len(at := np.flatnonzero(bare & found.treatable & ((value < low) | (value > high)))):
        return found
    steps = np.full(len(at), step)
    meant, chances = slips(value[at], steps)
    off = np.abs(2 * meant - low[at] - high[at]) / (high[at] - low[at] + step)
    meant, weights = likeliest(meant, chances * (off < 1) * (1 - off), steps)
    given[at] = np.where(weights > 0, meant, np.nan).T
    return replace(found, alternatives=given)


def slips(values: Floats, step: Floats) -> tuple[Floats, Floats]:
    """Slips by values: what each may have been, and the chance that an error would give it."""
    typed, chances = edits(values, step)
    kept = [slip for slip in SLIPS if slip.cause != "unit"]
    factors, priors = np.array([(slip.factor, slip.prior) for slip in kept]).T[:, :, None]
    moved = values * factors
    # A point that moved left the digits as they were, so the true value is on the column's step.
    on_step = (np.abs(moved / step - np.rint(moved / step)) < 1e-3) & (values != 0)
    return np.vstack([moved, typed.T]), np.vstack([priors * on_step, chances.T])


def likeliest(repairs: Floats, weights: Floats, step: Floats) -> tuple[Floats, Floats]:
    """The few best repairs of each cell, and their weights. Several slips may give one value."""
    best, totals = [], []
    for _ in range(MOST_ALTERNATIVES):
        best.append(np.take_along_axis(repairs, weights.argmax(axis=0)[None], 0)[0])
        same = np.abs(repairs - best[-1]) < 1e-3 * step
        totals.append((weights * same).sum(axis=0))
        weights = weights * ~same
    return np.array([tidy(each) for each in best]), np.array(totals)


def _repairs(b: Breaches, some: slice) -> tuple[Floats, Floats, Floats]:
    """For some of the cells: the likeliest repairs that mend the breach, the share of the cell's
    odds that each has, and the chance of any mending value together with the error in it."""
    value, step, low, high = b.value[some], b.step[some], b.low[some], b.high[some]
    usual = Usual(b.usual.centre[some], b.usual.spread[some])
    repairs, priors = slips(value, step)
    mends = (repairs > low - step / 2) & (repairs < high + step / 2)
    weights = np.where(mends, priors * usual.chance(repairs, step), 0.0)
    room = usual.below(high + step / 2, step) - usual.below(low - step / 2, step)
    room = np.where(low == high, usual.chance(np.clip(value, low, high), step), room)
    stray = Usual(usual.centre, np.hypot(usual.spread, STRAY_SPREAD)).chance(value, step)
    stray *= np.broadcast_to(b.unexplained, len(b.row))[some]
    chance = weights.sum(axis=0) + room * (UNKNOWN_PRIOR * stray + ZERO_PRIOR * (value == 0))
    return *likeliest(repairs, weights / (chance + 1e-300), step), chance
