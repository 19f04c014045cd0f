"""The findings under review, worst first, and the filters that narrow them."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.caching import cached_property
from farout.errors import OptionError
from farout.findings.table import with_reasons
from farout.report.topics import TOPIC
from farout.requiring import require_choice
from farout.result import Result

# Findings held in memory for a review. Any beyond these are counted, and not shown.
MOST_FINDINGS = 1_000_000


@dataclass(frozen=True)
class Filter:
    """None, or an empty search, lets everything through."""

    topic: str | None = None
    column: str | None = None
    grade: str | None = None
    state: str | None = None
    search: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(each, str | None) for each in vars(self).values()):
            raise OptionError("A filter is made of text.")
        require_choice("state", self.state or "undecided", ("undecided", "decided"))


class Listing:
    """A finding's number is its rank, from 0."""

    def __init__(self, result: Result) -> None:
        self.findings = _worst(result).with_columns(TOPIC)
        self.rows: Ints = self.findings["row"].to_numpy()
        self.decided = np.zeros(len(self.rows), np.bool_)
        self._passing = lru_cache(8)(self._passes)

    def matching(self, wanted: Filter) -> Ints:
        passing = self._passing(replace(wanted, state=None))
        if wanted.state:
            passing = passing & (self.decided == (wanted.state == "decided"))
        return np.flatnonzero(passing)

    def in_rows(self, rows: Ints | list[int]) -> Ints:
        return np.flatnonzero(np.isin(self.rows, rows))

    def next_undecided(self, among: Ints, after: int = -1) -> int | None:
        """Going round to the start if need be."""
        waiting = among[~self.decided[among]]
        if not len(waiting):
            return None
        return int(waiting[np.searchsorted(waiting, after, "right") % len(waiting)])

    def _passes(self, wanted: Filter) -> Bools:
        passing = np.ones(len(self.rows), np.bool_)
        for name in ("topic", "column", "grade"):
            if (value := getattr(wanted, name)) is not None:
                passing &= self.findings[name].eq_missing(value).to_numpy()
        if search := (wanted.search or "").strip().lower():
            passing &= self._texts.str.contains(search, literal=True).to_numpy()
        return passing

    @cached_property
    def _texts(self) -> pl.Series:
        place = pl.coalesce(pl.format("line {}", "line"), pl.format("row {}", "row"))
        text = pl.concat_str(place, "reason", separator=" ").str.to_lowercase()
        return with_reasons(self.findings).select(text).to_series()


def _worst(result: Result) -> pl.DataFrame:
    if len(result.found) <= MOST_FINDINGS:
        return result.found.top()
    frames: list[pl.DataFrame] = []
    for frame in result.found.in_rank_order():
        frames.append(frame)
        if sum(map(len, frames)) >= MOST_FINDINGS:
            break
    return pl.concat(frames, rechunk=True).head(MOST_FINDINGS)
