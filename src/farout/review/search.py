"""Finding entries by anything that the page shows of them."""

import re
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.caching import cached_property
from farout.engine.table import Table
from farout.findings.table import with_reasons
from farout.report.topics import title
from farout.tables.batch import as_cell_text
from farout.tables.source import Part
from farout.tables.written import kinds_of, text_of

# The other cells of the findings' rows are searched too, unless they are more than this.
MOST_CELLS = 5_000_000
# The digits to which the page rounds a plausible range.
RANGE_DIGITS = 4


def words_of(search: str) -> list[str]:
    """Each has to be found, in any order. "line 59" is one word, and does not find line 590."""
    words = re.findall(r"((?:line|position) \d+\b)|(\S+)", " ".join(search.lower().split()))
    return [f"{place}\n" if place else word for place, word in words]


class Search:
    def __init__(self, findings: pl.DataFrame, events: pl.DataFrame, table: Table) -> None:
        self._findings, self._events, self._table = findings, events, table
        self.matches = lru_cache(8)(self._matches)

    def _matches(self, search: str) -> Bools:
        """For a word in lower case. A number is also found however it is padded: 4.80 finds 4.8."""
        found = self._texts.str.contains(search, literal=True)
        with suppress(ValueError):
            number = as_cell_text(pl.Series([float(search)]))[0]
            found |= self._texts.str.contains(f"\n{number}\n", literal=True)
        return found.to_numpy()

    @cached_property
    def _texts(self) -> pl.Series:
        findings = with_reasons(self._findings)
        titles = {topic: title(topic) for topic in findings["topic"].unique()}
        words = ("file", "key", "column", "assessment", "grade", "reason", "value", "suggestion")
        shown = findings.select(
            pl.coalesce(pl.format("line {}", "line"), pl.format("position {}", "row")),
            pl.col("topic").replace(titles),
            with_reasons(self._events)["reason"].gather(findings["event"]).alias("event"),
            *(name for name in words if name in findings.columns),
            pl.col("low", "high").round_sig_figs(RANGE_DIGITS),
        ).get_columns()
        if findings.height * len(self._table.source.schema) <= MOST_CELLS:
            cells = self._table.take(findings["row"].to_numpy()).get_columns()
            plain = (pl.Binary, pl.Object)
            shown += [each for each in cells if not (each.dtype.is_nested() or each.dtype in plain)]
            rows, places = np.unique(findings["row"].to_numpy(), return_inverse=True)
            decimal = getattr(self._table.source, "decimal", ".")
            parts = self._table.mapper(
                partial(_as_spelled, decimal), list(self._table.by_part(rows))
            )
            shown.append(pl.concat(parts).gather(places))
        texts = pl.concat_str(map(as_cell_text, shown), separator="\n", ignore_nulls=True)
        return pl.select((texts + "\n").str.to_lowercase()).to_series()


def _as_spelled(decimal: str, job: tuple[Part, Ints]) -> pl.Series:
    """For some rows, the file's own text of the cells that are not plain numbers."""
    part, rows = job
    kinds = kinds_of(part) if len(rows) else {}
    plain = {n for n, kind in kinds.items() if kind.dtype.is_numeric() and kind.style.bare}
    texts = (text_of(part, name, rows) for name in kinds if decimal != "." or name not in plain)
    spelled = [pl.repeat("", len(rows), eager=True), *(each for each in texts if each is not None)]
    return pl.select(pl.concat_str(spelled, separator="\n", ignore_nulls=True)).to_series()
