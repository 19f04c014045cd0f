"""A picture for each cause that the usual plots do not make obvious, as plain data."""

from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.data import spaced
from farout.text import number

# The values that are drawn on each side of a change of scale.
MOST_DOTS = 150


def digits(written: str, meant: Sequence[str]) -> dict[str, Any] | None:
    """The value as written over those that may be meant, each cut where it starts and stops
    differing. The written value is cut against the likeliest."""
    if not meant:
        return None
    rows = [_cut(written, meant[0]), *(_cut(each, written) for each in meant)]
    return {"kind": "digits", "rows": rows}


def two_scales(
    finding: Mapping[str, Any], members: pl.DataFrame, others: Floats, name: str
) -> dict[str, Any] | None:
    """The sizes of an event's values beside the others, and the factor between them.

    If neither scale is known to be right, both are in the event, and the finding's side is its own.
    """
    meant = pl.coalesce("suggestion", pl.col("alternatives").list.first())
    members = members.with_columns(factor=(meant / pl.col("value")).fill_nan(None))
    if both := finding["suggestion"] is None and bool(finding["alternatives"]):
        rises = abs(finding["alternatives"][0]) > abs(finding["value"])
        same = (pl.col("factor") > 1) == rises
        members, others = members.filter(same), np.r_[others, members.filter(~same)["value"]]
    own, others = (
        np.abs(each[np.isfinite(each) & (each != 0)])
        for each in (members["value"].to_numpy(), others)
    )
    if not len(own) or not len(others):
        return None
    mended = members["factor"].drop_nulls().to_numpy()
    factor = float(np.median(mended) if len(mended) else np.median(others) / np.median(own))
    if not 0 < factor < np.inf:
        return None
    way, figures = "times" if factor >= 1 else "divided by", 4 if len(mended) else 2
    by = f"{way} {number(max(factor, 1 / factor), figures)}"
    own, others = (
        np.log10(np.sort(each)[spaced(len(each), MOST_DOTS)]).round(3) for each in (own, others)
    )
    return {
        "kind": "scales",
        "own": own.tolist(),
        "others": others.tolist(),
        "powers": [int(min(own[0], others[0]) // 1), int(max(own[-1], others[-1]) // 1) + 1],
        "sides": ["this scale", "the other scale"] if both else ["this event", "the others"],
        "by": by + ", roughly" * (not len(mended)),
        "caption": f"{name}, on a logarithmic scale",
    }


def steps(series: pl.DataFrame) -> pl.DataFrame:
    """A running total's series, with each value replaced by its step from the last reading."""
    step = pl.col("value") - pl.col("value").forward_fill().shift()
    no_band = dict.fromkeys(("expected", "low", "high"), pl.lit(None, pl.Float64))
    return series.with_columns(value=step, **no_band)


def along_row(
    values: Floats,
    names: Sequence[str],
    finding: Mapping[str, Any],
    members: pl.DataFrame,
    reach: int,
) -> pl.DataFrame:
    """A wide table's row in the form of a series, whose `row` is that of the finding at its own
    period alone. `members` are the findings of its event in that row."""
    own = names.index(finding["column"])
    places = [own, *(names.index(name) for name in members["column"] if name in names)]
    time = pl.col("time")
    series = pl.DataFrame({"stamp": names, "value": values}, nan_to_null=True).with_row_index(
        "time"
    )
    held = [own, *np.flatnonzero(~np.isnan(values)).tolist()]
    first, last = max(min(places) - reach, min(held)), min(max(places) + reach, max(held))
    bands = members.select("expected", "low", "high", stamp="column", in_event=True)
    return (
        series.filter(time.is_between(first, last))
        .join(bands, "stamp", "left", maintain_order="left")
        .with_columns(
            time.cast(pl.Float64),
            pl.col("in_event").fill_null(False),
            row=pl.when(time == own).then(finding["row"]).otherwise(-1),
        )
    )


def _cut(text: str, other: str) -> tuple[str, str, str]:
    start = len(commonprefix([text, other]))  # noqa: RUF071
    stop = len(text) - len(commonprefix([text[start:][::-1], other[start:][::-1]]))  # noqa: RUF071
    return text[:start], text[start:stop], text[stop:]
