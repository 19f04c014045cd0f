"""One column that is at most another: a part and its whole, or a minimum and its maximum.

That one column is usually the smaller proves nothing. A true bound shows as a cliff: rows crowd up
to it, and none lies just beyond. Names such as min and max make a smaller cliff enough.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import spaced
from farout.findings.found import Choice, Event, verbatim
from farout.methods.structure.blame import Breaches
from farout.methods.structure.columns import Columns
from farout.methods.structure.usual import Usual, scaled
from farout.tables.roles import words_in

# With more measures than this, trying every pair would cost more than the scan.
MOST_MEASURES, SAMPLE_ROWS = 150, 10_000
FEWEST_ROWS, FEWEST_VALUES, MOST_BROKEN = 20, 9, 0.1
# Without a hint in the names: the rows that should lie just beyond the bound, were it none, and
# the share of the rows that may break it.
CLIFF, MOST_BROKEN_UNNAMED = 25, 0.005
# From this share, as when budgets are overspent, its breaches may well be true.
COMMON = 0.03
NAMED_CLIFF, COINCIDENCE = 8, 0.01
# As a share of the two values' sum.
JUST_BEYOND = 0.05
# The rows nearest such a bound must differ from each other by so many times their distance from it.
ALONG = 2.0
# A gap drifts if it changes from row to row by less than this share of its spread.
DRIFT = 0.2
LOW = {"min", "minimum", "low", "lowest", "lower", "lo", "tmin"}
HIGH = {"max", "maximum", "high", "highest", "upper", "hi", "tmax"}
MIDDLE = {"mean", "avg", "average", "median", "open", "close", "tavg", "tmean", "expected"}
WHOLE = {"total", "tot", "all", "overall", "gross"}


def broken_bounds(columns: Columns) -> Iterator[Breaches]:
    if not 1 < len(columns.names) <= MOST_MEASURES:
        return
    words = [frozenset([*words_in(name), *re.findall(r"\d+", name)]) for name in columns.names]
    # A bound has a say in who is blamed for a later one, so the layout must not order them.
    for part, whole in sorted(
        _candidates(columns), key=lambda two: [columns.names[c] for c in two]
    ):
        ranged = _is_range(words[part], words[whole])
        if (
            not ranged
            and len(sample := spaced(columns.table.rows, SAMPLE_ROWS)) < columns.table.rows
        ):
            gaps = _gaps(columns.values[part][sample], columns.values[whole][sample])
            if (gaps == 0).sum() < NAMED_CLIFF and not _has_cliff(gaps, NAMED_CLIFF):
                continue
        small, large = columns.column(part), columns.column(whole)
        step = max(columns.step(part), columns.step(whole))
        if not ranged and np.count_nonzero(negative := (small < 0) | (large < 0)) > 1:
            # A refund is a kind of record, in which parts and wholes change places.
            small = np.where(negative | (negative.mean() > 2 * MOST_BROKEN), np.nan, small)
        broken = small > large + step / 2
        bound = broken.any() and _is_bound(small, large, step, ranged, bool(words[whole] & WHOLE))
        if bound and (
            ranged or not (_is_kind_of_record(columns, broken) or _drifts(columns, small, large))
        ):
            common = not (ranged or words[whole] & WHOLE) and broken.mean() > COMMON
            yield replace(_breaches(columns, part, whole, np.flatnonzero(broken)), common=common)


def _candidates(columns: Columns) -> list[tuple[int, int]]:
    """The pairs that seldom break the order in the probe, although their ranges overlap."""
    probe = columns.probe
    ordered, counts = np.sort(probe, axis=1), (~np.isnan(probe)).sum(axis=1)
    lows, highs = (ordered[np.arange(len(probe)), (counts * at).astype(int)] for at in (0.1, 0.9))
    narrow = probe.astype(np.float32)
    above = np.array([(each > narrow).sum(axis=1) for each in narrow])
    likely = (above <= 1.5 * MOST_BROKEN * above.T) & (above.T >= FEWEST_ROWS // 2)
    varied = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) >= FEWEST_VALUES
    likely &= (highs[:, None] > lows) & varied & varied[:, None]
    if probe.shape[1] == columns.table.rows:
        likely &= above > 0
    pairs = np.argwhere(likely)
    # Some rows must come near the bound.
    small, large = probe[pairs[:, 0]], probe[pairs[:, 1]]
    near = (np.abs(large - small) < 0.2 * np.abs(large)).sum(axis=1)
    return [(a, b) for a, b in pairs[near >= NAMED_CLIFF // 2].tolist()]


def _is_range(low: frozenset[str], high: frozenset[str]) -> bool:
    """Whether the names differ only as those of a minimum, a middle value and a maximum do."""
    ours, theirs = low - high, high - low
    if not theirs:
        return bool(ours) and ours <= LOW
    ends = (ours <= LOW and theirs <= HIGH | MIDDLE) or (ours <= MIDDLE and theirs <= HIGH)
    return ends and (bool(ours) or theirs <= HIGH)


def _is_bound(small: Floats, large: Floats, step: float, ranged: bool, total: bool) -> bool:
    used = ~np.isnan(small + large) & ((small != 0) | (large != 0))
    small, large = small[used], large[used]
    gaps = _gaps(small, large)
    broken = np.count_nonzero(gaps < 0)
    if np.count_nonzero(gaps > 0) < FEWEST_ROWS or not 0 < broken <= MOST_BROKEN * len(gaps):
        return False
    if ranged:
        return True
    # Small counts are often equal by chance, but only in a few values.
    ties = len(np.unique(small[gaps == 0]))
    # Equal values that are far commoner than nearly equal ones are the bound itself.
    nearly = np.count_nonzero((gaps != 0) & (np.abs(large - small) < 2.5 * step))
    # But if many rows lie just beyond, it is only usual for the two to be equal.
    beyond = 0 if total else np.count_nonzero((gaps < 0) & (gaps > -JUST_BEYOND))
    if beyond >= CLIFF / 2:
        return False
    if ties >= max(NAMED_CLIFF if total else CLIFF, int(broken), 3 * int(nearly)):
        return True
    if total:
        return _has_cliff(gaps, NAMED_CLIFF)
    rare = int(broken) <= max(1, MOST_BROKEN_UNNAMED * len(gaps))
    return rare and _has_cliff(gaps, CLIFF) and _runs_along(small, large, gaps)


def _runs_along(small: Floats, large: Floats, gaps: Floats) -> bool:
    """Whether rows come near the bound at many sizes. If they do so in one corner only, the top of
    one column's range merely meets the bottom of the other's."""
    near = gaps <= np.quantile(gaps, max(0.05, min(CLIFF / len(gaps), 1)))
    lower, upper = np.quantile(large[near], [0.25, 0.75])
    return bool(upper - lower > ALONG * np.median((large - small)[near]))


def _drifts(columns: Columns, small: Floats, large: Floats) -> bool:
    """Two series that wander side by side keep their order for a long time by chance."""
    if columns.timeline is None:
        return False
    gaps, (rows, before) = _gaps(small, large), columns.sequenced
    change, spread = np.abs(gaps[rows] - gaps[before]), np.abs(gaps - np.nanmedian(gaps))
    wanders = np.median(change[~np.isnan(change)]) < DRIFT * np.nanmedian(spread)
    return bool(wanders and len(np.unique(small[gaps == 0])) < max(NAMED_CLIFF, len(gaps) / 20))


def _gaps(small: Floats, large: Floats) -> Floats:
    return np.asarray((large - small) / (np.abs(large) + np.abs(small)))


def _has_cliff(gaps: Floats, height: float) -> bool:
    """Whether the density of the gaps, carried on past zero, far exceeds what lies there."""
    gaps = np.sort(gaps)
    inside = gaps[gaps > 0]
    for width in inside[[len(inside) // 20, len(inside) // 5]] if len(inside) else ():
        beyond, near, far = np.diff(np.searchsorted(gaps, [-width, 0, width, 2 * width]))
        if near * min(1, near / max(far, 1)) ** 2 >= height * (1 + 2 * beyond):
            return True
    return False


def _is_kind_of_record(columns: Columns, broken: Bools) -> bool:
    """Whether a rare value of a key, or a measure that is mostly zero, marks these rows."""
    count = np.count_nonzero(broken)
    # A key's value is read from one of the rows, which is then no evidence for it.
    marks = chain(
        ((np.abs(values) > 0, 0) for values in columns.values),
        ((codes == np.median(codes[broken]), 1) for codes in map(columns.codes, columns.keys)),
    )
    return any(
        (hits := (mark & broken).sum()) >= 0.8 * count
        and mark.mean() < MOST_BROKEN
        and mark.mean() ** (hits - given) < COINCIDENCE
        for mark, given in marks
    )


def _breaches(columns: Columns, part: int, whole: int, rows: Ints) -> Breaches:
    small, large = columns.column(part), columns.column(whole)
    step = min(columns.step(part), columns.step(whole))
    ours, theirs = scaled(small, step), scaled(large, step)
    lead = np.nanmedian(theirs - ours)
    # Each is expected from the other, and a little from its own column, which breaks the tie.
    centre = np.append(theirs[rows] - lead, ours[rows] + lead)
    usual = Usual.around(centre, theirs - ours - lead)
    steps = np.full(len(centre), step)
    own = [Usual.around(np.full(1, np.nanmedian(c)), c - np.nanmedian(c)) for c in (theirs, ours)]
    rarity = np.append(own[0].chance(large[rows], steps[:1]), own[1].chance(small[rows], steps[:1]))
    is_whole, endless = np.arange(len(centre)) >= len(rows), np.full(len(rows), np.inf)
    value = np.append(small[rows], large[rows])
    joint = rarity * usual.chance(value, steps)
    low, high = verbatim(columns.names[part]), verbatim(columns.names[whole])
    reasons = [
        f"{{column}} is {{value}}, but it is otherwise at most {high}, which is {{figure}}.",
        f"{{column}} is {{value}}, but it is otherwise at least {low}, which is {{figure}}.",
    ]
    many = f"{low} exceeds {high} in {{rows}}, and in no others."
    return Breaches(
        breach=np.tile(np.arange(len(rows)), 2),
        row=np.tile(rows, 2),
        column=np.where(is_whole, whole, part),
        value=value,
        step=steps,
        low=np.append(np.where(np.nanmin(small) < 0, -endless, 0), small[rows]),
        high=np.append(large[rows], endless),
        usual=usual,
        reason=Choice(reasons, is_whole),
        figure=np.append(large[rows], small[rows]),
        event=Event(f"bound {part} {whole}", reason=many if len(rows) > 1 else None),
        prior=joint,
    )
