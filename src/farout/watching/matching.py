"""Pairing a table's rows with those that are remembered, to tell the seen, the changed and the new.

Each row comes as its `period`, two hashes, and its measures under their `cell` names. The `content`
is the hash of the whole row. The `identity` is that of its key or, without one, of all its cells
but the measures. Equal rows pair off one to one, so a row that comes twice is new the second time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from farout.watching import fingerprints

# A table with this share of a period's remembered rows may give the period whole.
WHOLE = 0.9
# Where this share of the rows equal others, a new row may equal a remembered one by chance.
OFTEN_EQUAL = 0.05

_PLACE = pl.int_range(pl.len())
_NTH = _PLACE - (_PLACE * pl.col("alike").is_first_distinct()).cum_max()


def cell(at: int) -> str:
    """The mark that holds a row's value of a measure, by that measure's place."""
    return f"cell {at}"


def earlier(at: int) -> str:
    """The mark that holds what a changed row had there."""
    return f"was {at}"


@dataclass(frozen=True)
class Matching:
    measures: Sequence[str]
    keyed: bool
    dated: bool
    restates: bool
    """Whether the table is known to give earlier rows again, however they have changed."""
    first: int
    """Of the periods before this one, the table has only some rows."""

    def marked(self, now: pl.DataFrame, old: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The table's rows, and the remembered ones that it neither has nor replaces.

        The former say whether each was `seen`; is `changed` rather than new; is a `copy` of an
        earlier row; and what content it `was`, if that is known.
        """
        named = pl.col("identity").is_unique()
        now = now.with_columns(named=named).with_row_index("now")
        old = old.with_columns(named=named).with_row_index("old")
        pairs = _paired(now, old, pl.col("content"))
        whole = pl.col("period").is_in(self._whole(now, old, pairs))
        unnamed = not (self.keyed or self.dated or old.select(whole.any()).item())
        if unnamed and old["content"].n_unique() < (1 - OFTEN_EQUAL) * old.height:
            pairs = pairs.clear()
        for alike in self._ways_to_pair():
            unknown, absent = now.join(pairs, "now", "anti"), old.join(pairs, "old", "anti")
            absent = absent.filter(whole | self.keyed)
            if not (unknown.height and absent.height):
                break
            pairs = pl.concat([pairs, _paired(unknown, absent, alike)])
        absent = old.join(pairs, "old", "anti", maintain_order="left")
        staying, gone = absent.filter(~whole), absent.filter(whole).group_by("period").len("gone")
        cells = {earlier(at): cell(at) for at in range(len(self.measures))}
        was = pairs.join(old.select("old", was="content", **cells), "old")
        marks = now.join(was, "now", "left", maintain_order="left")
        marks = marks.join(gone, "period", "left", maintain_order="left")
        own, unpaired = pl.col("identity" if self.keyed else "content"), pl.col("was").is_null()
        others = pl.concat([marks.filter(~unpaired).select(own), staying.select(own)]).to_series()
        # Without a key, a row whose labels were edited cannot be paired with the one that it was.
        replacing = unpaired.cum_sum().over("period") <= pl.col("gone").fill_null(0)
        marks = marks.with_columns(
            seen=pl.col("was").eq_missing(pl.col("content")),
            changed=~unpaired | (replacing & (not self.keyed)),
            copy=unpaired & (own.is_in(others.implode()) | ~own.is_first_distinct()),
        )
        return marks.drop("now", "old", "named", "gone"), staying.drop("old", "named")

    def _whole(self, now: pl.DataFrame, old: pl.DataFrame, equal: pl.DataFrame) -> list[int]:
        """The periods that the table gives again in full, so that a row which it lacks is gone."""
        found = pl.col("old").is_in(equal["old"].implode())
        found |= pl.col("named") & pl.col("identity").is_in(now["identity"].implode())
        tally = old.group_by("period").agg(had=pl.len(), found=found.mean())
        tally = tally.join(now.group_by("period").len("has"), "period")
        enough = pl.col("has") >= (WHOLE * pl.col("had")).floor()
        enough &= pl.col("period") >= self.first
        return tally.filter(enough, (pl.col("found") > 0.5) | self.restates)["period"].to_list()

    def _ways_to_pair(self) -> Iterator[pl.Expr]:
        """What a changed row has in common with the one that it was."""
        yield pl.when(pl.col("named") | self.keyed).then("identity")
        for at, name in enumerate(() if self.keyed or len(self.measures) < 2 else self.measures):
            yield pl.col("content") - pl.col(cell(at)).map_batches(
                partial(_hashes, name), pl.UInt64
            )


def _paired(now: pl.DataFrame, old: pl.DataFrame, alike: pl.Expr) -> pl.DataFrame:
    """The first row of each side that has a value of `alike`, then the second, and so on."""
    now, old = (
        rows.select(name, alike=alike).drop_nulls().sort("alike", name).with_columns(nth=_NTH)
        for name, rows in (("now", now), ("old", old))
    )
    return now.join(old, ["alike", "nth"]).select("now", "old")


def _hashes(name: str, values: pl.Series) -> pl.Series:
    return pl.Series(fingerprints.of_numbers(name, values.to_numpy()))
