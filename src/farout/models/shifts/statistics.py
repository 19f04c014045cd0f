"""The few numbers that describe each batch, and by which it is compared with other batches."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.models.shifts.levels import Levels
from farout.models.shifts.numbers import LEVELS, Numbers

Statistics: TypeAlias = Mapping[str, Floats]
"""By `label`, a value for each batch; NaN where it is not known."""

EVIDENCE = {
    "blank": ("blank",),
    "new-category": ("unseen",),
    "repeated": ("repeated",),
    "flagged": ("flagged",),
    **dict.fromkeys(
        ("constant", "moved", "rescaled"), ("place", "spread", "zero", "commonest", "mix")
    ),
}
"""The statistics that can show each kind of shift."""


def label(statistic: str, column: str | None = None) -> str:
    return statistic if column is None else f"{statistic} {column}"


def parts_of(label: str) -> tuple[str, str | None]:
    statistic, space, column = label.partition(" ")
    return statistic, column if space else None


def share(marked: Bools, batch: Ints, batches: int) -> Floats:
    """Of each batch's rows, those that are marked. `batch` gives each row's batch."""
    return _ratio(np.bincount(batch, marked, batches), np.bincount(batch, minlength=batches))


def of_column(
    name: str, cells: pl.Series, usual: Numbers | Levels | None, batch: Ints, batches: int
) -> dict[str, Floats]:
    """Given the cells as `Watched.read` gives them."""
    filled = cells.is_not_null().to_numpy()
    found = {"blank": share(~filled, batch, batches)}
    if isinstance(usual, Numbers):
        found |= _of_numbers(cells.drop_nulls().to_numpy(), batch[filled], batches)
    elif isinstance(usual, Levels):
        found |= _of_levels(cells.drop_nulls(), usual, batch[filled], batches)
    return {label(statistic, name): values for statistic, values in found.items()}


def _of_numbers(values: Floats, batch: Ints, batches: int) -> dict[str, Floats]:
    """The place and spread are those of the middle 90% of the values that are not 0."""
    zero = share(values == 0, batch, batches)
    order = np.flatnonzero(np.isfinite(values) & (values != 0))
    if not len(order):
        return {"zero": zero}
    order = order[np.lexsort((values[order], batch[order]))]
    values, batch = np.clip(values[order], -1e150, 1e150), batch[order]
    counts = np.bincount(batch, minlength=batches)
    within = np.rint(np.outer(counts - 1, LEVELS)).astype(np.int64)
    quantiles = values.take((np.cumsum(counts) - counts)[:, None] + within, mode="clip")
    quantiles[counts == 0] = np.nan
    firsts = np.flatnonzero(np.r_[True, (np.diff(values) != 0) | (np.diff(batch) != 0)])
    heaps = np.zeros(batches)
    np.maximum.at(heaps, batch[firsts], np.diff(np.r_[firsts, len(values)]))
    return {
        "zero": zero,
        "commonest": _ratio(heaps, counts),
        "place": quantiles.mean(axis=1),
        "spread": np.abs(quantiles - quantiles[:, [len(LEVELS) // 2]]).mean(axis=1),
    }


def _of_levels(labels: pl.Series, usual: Levels, batch: Ints, batches: int) -> dict[str, Floats]:
    """`mix` is the most that one value's share differs from its usual share."""
    known = len(usual.counts)
    codes = labels.cast(pl.Enum(list(usual.counts)), strict=False).to_physical().cast(pl.Int64)
    slots = batch * (known + 1) + codes.fill_null(known).to_numpy()
    counts = np.bincount(slots, minlength=batches * (known + 1)).reshape(batches, -1)
    shares = _ratio(counts, counts.sum(axis=1, keepdims=True))
    fitted = np.array([*usual.counts.values(), 0])
    # Among the fitted batches, a value that only one of them has would have been new in it.
    unseen = np.arange(known + 1) == known
    unseen |= (np.count_nonzero(counts, axis=0) == 1) & (batches > 1)
    return {
        "unseen": shares @ unseen,
        "commonest": shares.max(axis=1),
        "mix": np.abs(shares - fitted / max(fitted.sum(), 1)).max(axis=1),
    }


def _ratio(parts: Floats | Ints, wholes: Ints) -> Floats:
    return np.asarray(parts / np.where(wholes > 0, wholes, np.nan))
