"""A changed cell, judged against the value that it had."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.findings.found import Choice, Found
from farout.watching.matching import cell, earlier
from farout.watching.progress import Progress

# A change is listed from this factor, and doubted from this. Small whole numbers must also move by
# more than this.
LISTED, DOUBTED, FEW = 2, 5, 3
# The size that is given to a change of sign, or to 0: that of a factor of about 20,000.
TOTAL = 10.0
# A change is usual if this many of the column's latest, and this share, are at least half as large.
USUAL_COUNT, USUAL_SHARE, REMEMBERED = 10, 0.02, 500

_CAUSES = (None, "decimal-slip", "sign")
_REASONS = (
    "{column} was {expected}, and has been changed to {value}.",
    "{column} was {suggestion}, and has been changed to {value}: the point seems to have slipped.",
    "{column} was {suggestion}, and has been changed to {value}: the sign seems wrong.",
)


def unusual_changes(
    marks: pl.DataFrame, judged: Collection[str], progress: Progress
) -> Iterator[Found]:
    """Findings on the cells of these measures that changed far more than the column's do."""
    for at, name in enumerate(progress.measures):
        now, was = marks[cell(at)].to_numpy(), marks[earlier(at)].fill_null(np.nan).to_numpy()
        # To fill in a blank or a 0 is to give a first value.
        rows = np.flatnonzero(np.isfinite(now) & np.isfinite(was) & (now != was) & (was != 0))
        if name not in judged or not len(rows):
            continue
        now, was = now[rows], was[rows]
        sizes = _sizes(now, was)
        known = np.sort([*progress.changes.get(name, []), *sizes])
        progress.changes[name] = [*progress.changes.get(name, []), *sizes.round(3).tolist()][
            -REMEMBERED:
        ]
        as_large = len(known) - np.searchsorted(known, sizes / 2)
        small = (now % 1 == 0) & (was % 1 == 0) & (np.abs(now - was) <= FEW)
        rare = as_large < max(USUAL_COUNT, USUAL_SHARE * len(known))
        powers = sizes / np.log(10)
        slipped = (np.abs(powers - np.rint(powers)) < 1e-9) & (powers > 0.5)
        kind = np.select([now == -was, slipped], [2, 1])
        found = Found(
            row=rows,
            kind="value",
            score=1 + sizes,
            far=sizes >= np.log(DOUBTED),
            reason=Choice(_REASONS, kind),
            assessment=Choice(("extreme", "suspect"), (sizes >= np.log(DOUBTED)).astype(int)),
            column=name,
            value=now,
            expected=was,
            cause=Choice(_CAUSES, kind),
            suggestion=np.where(kind > 0, was, np.nan),
        )
        yield found.take((sizes >= np.log(LISTED)) & rare & ~small)


def _sizes(now: Floats, was: Floats) -> Floats:
    """The log of the factor between each two values."""
    with np.errstate(all="ignore"):
        sizes = np.abs(np.log(now / was))
    return np.where(np.isfinite(sizes), sizes, TOTAL)
