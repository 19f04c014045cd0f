"""The rule that a column never falls within its series."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Floats
from farout.findings.found import Choice, Found
from farout.methods.structure.columns import Columns
from farout.rules.rows import ruled_out

REASONS = (
    "{column} falls from {low} to {value} and then comes back, but the rules say that it rises.",
    "{column} is {value}, above the {high} that follows it, but the rules say that it rises.",
    "{column} falls from {figure} to {value} and stays down, but the rules say that it rises.",
)
DIP, PEAK, LASTING = range(3)


def falls(columns: Columns, names: Sequence[str]) -> list[Found]:
    """One finding for each fall, by position in the table."""
    return [_falls(name, columns) for name in names if name in columns.names]


def _falls(name: str, columns: Columns) -> Found:
    values, (series, time) = columns.column(columns.names.index(name)), columns.placed
    rows = np.lexsort((values, time, series))
    rows = rows[~np.isnan(values[rows] + time[rows])]
    values, series = values[rows], series[rows]

    def shifted(by: int) -> Floats:
        """The value so many readings later, or NaN beyond the series."""
        at = np.arange(len(rows)) + by
        inside = (at >= 0) & (at < len(rows)) & (np.roll(series, -by) == series)
        return np.where(inside, np.roll(values, -by), np.nan)

    at = np.flatnonzero(values < shifted(-1))
    older, before, now, after = (shifted(by)[at] for by in (-2, -1, 0, 1))
    # The reading before a fall is at fault if the series rises without it, and not without this.
    kind = np.select([after >= before, (now >= older) & (after >= now)], [DIP, PEAK], LASTING)
    blamed, first = np.unique(at - (kind == PEAK), return_index=True)
    older, before, now, after = (each[first] for each in (older, before, now, after))
    kind = kind[first]
    low = np.choose(kind, [before, older, before])
    high = np.choose(kind, [after, now, np.nan])
    return ruled_out(
        row=rows[blamed],
        kind="time",
        cause="decrease",
        reason=Choice(REASONS, kind),
        column=name,
        value=values[blamed],
        expected=np.where(kind == LASTING, before, (low + high) / 2),
        low=low,
        high=high,
        figure=before,
        # After a reset or a revision the new reading is sound. The last one has yet to show that.
        treatable=(kind != LASTING) | np.isnan(after),
    )
