"""Whether a departure is a cell's own, or is shared by other columns or other series."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.seasons import DAYS_A_YEAR, FEWEST_CYCLES, holidays
from farout.methods.time.sequences import correlations
from farout.methods.time.timeline import Readings, Timeline
from farout.tables.context import ALONE, AMONG_PEERS, SHARED

# Another column shares a departure if its own is this many widths, and this share of the first.
SHARED_WIDTHS, SHARED_SHARE = 1.5, 0.25
# One more column has to for each so many, since among many some do by chance.
COLUMNS_A_WITNESS = 12
# Other series share it if their mean departure, each capped, passes the second number plus the
# third over the root of their count.
PEER_CAP, PEER_MEAN, PEER_CHANCE = 2.0, 0.4, 0.8
# Columns whose departures correlate this well are one measure, as a temperature in two units is.
TWIN_CORRELATION = 0.95


def shared(timeline: Timeline, readings: Readings, departures: Floats, peers: bool) -> Ints:
    """The mark of each departure. They are in widths, measures by rows."""
    known = ~np.isnan(departures)
    departures = np.nan_to_num(departures)
    sizes = np.abs(departures)
    # Each is compared with the second largest, or a later one: the largest may be itself.
    witnesses = 1 + len(sizes) // COLUMNS_A_WITNESS
    capped = np.clip(departures, -PEER_CAP, PEER_CAP)
    twins = np.tril(np.abs(correlations(capped)[0]) > TWIN_CORRELATION, -1)
    distinct = sizes * ~twins.any(axis=1, keepdims=True)
    witness = np.sort(distinct, axis=0)[-1 - witnesses] if len(sizes) > 1 else np.zeros(1)
    marks = np.where(witness > np.maximum(SHARED_WIDTHS, SHARED_SHARE * sizes), SHARED, ALONE)
    for stamps in _occasions(timeline, readings) if peers else ():
        for at, own in enumerate(capped):
            others = np.maximum(np.bincount(stamps, known[at])[stamps] - 1, 1)
            mean = (np.bincount(stamps, own)[stamps] - own) / others
            marks[at, mean * np.sign(own) > PEER_MEAN + PEER_CHANCE / np.sqrt(others)] = AMONG_PEERS
    return marks


def _occasions(timeline: Timeline, readings: Readings) -> Iterator[Ints]:
    """Ways to number the rows so that a row's peers share its number: those at the same time, and
    in a daily series those on the same holiday in other years."""
    time = np.nan_to_num(readings.time, posinf=0, neginf=0)
    if readings.series.max() > 0:
        yield np.unique(time).searchsorted(time)
    if np.ptp(time) > FEWEST_CYCLES * DAYS_A_YEAR and timeline.clock:
        yield from (period.phase(time) for period in holidays(timeline.clock.day, timeline.step))
