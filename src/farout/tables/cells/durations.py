"""Lengths of time, written as 1:23:45. They are judged in seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import polars as pl

from farout.tables.cells.numbers import NumberStyle
from farout.tables.source import as_floats, unnamed

DURATION = re.compile(
    r"^(?:(-?[0-9]{1,6}) days?,? \+?|(-))?([0-9]{1,7}):([0-5][0-9])(?::([0-5][0-9]))?(\.[0-9]+)?$"
)
"""Also with days, as pandas and Python print them."""
_IN_MINUTES = re.compile(r"(?i)(?<![a-z])(?:min|mm.ss|m.ss|sec|lap|pace|split)")


def as_durations(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))


@dataclass(frozen=True)
class DurationStyle(NumberStyle):
    pair: int = 60
    """The seconds in one unit of the second field of 1:23: 60 for h:mm, and 1 for m:ss."""
    short: bool = False
    """Whether the column has two fields where that is exact, rather than h:mm:ss."""

    @classmethod
    def of(cls, name: str, cells: Sequence[str], missing: str) -> "DurationStyle":
        """Two fields are hours and minutes, as in a spreadsheet, unless something shows seconds,
        as cells of three fields do that lie nearer to them that way."""
        parts = [found.groups() for cell in cells if (found := DURATION.match(cell))]
        pairs = sum(each[4] is None for each in parts)
        places = {len((each[5] or ".")[1:]) for each in parts}
        # In minutes, with the first field of 44:27 as hours.
        sizes = [[int(e[2]) * 60 + int(e[3]) for e in parts if (e[4] is None) == n] for n in (1, 0)]
        mixed = all(sizes) and median(sizes[0]) > median(sizes[1]) * 60**0.5
        return cls(
            places=min(places, default=0),
            missing=missing,
            width=min((len(each[2]) for each in parts), default=1),
            pair=1 if any(places) or mixed or _IN_MINUTES.search(name) else 60,
            short=2 * pairs > len(parts),
        )

    def parse(self, cells: pl.Series, whole: bool = False) -> pl.Series:
        fields = unnamed(cells).str.strip_chars().str.extract_groups(DURATION.pattern)
        days, first, second, third, fraction = (pl.col(group).cast(pl.Float64) for group in "13456")
        pair = first * 60 + second
        time = (pair * 60 + third).fill_null(pair * self.pair) + fraction.fill_null(0)
        seconds = pl.when(pl.col("2").is_null()).then(time).otherwise(-time)
        total = fields.struct.unnest().select(days.fill_null(0) * 86_400 + seconds)
        return as_durations(total.to_series()).alias(cells.name)

    def spell(self, values: pl.Series) -> pl.Series:
        """Durations or seconds as this column would write them, to the microsecond."""
        spelled = self.spelled(pl.first()).fill_null(self.missing)
        return as_floats(values).to_frame().select(spelled).to_series().alias(values.name)

    def spelled(self, seconds: pl.Expr) -> pl.Expr:
        micro = (seconds.abs() * 1e6).round().cast(pl.Int64, strict=False)

        def clock(first: int, *others: int) -> pl.Expr:
            lead = (micro // (first * 10**6)).cast(pl.String).str.zfill(self.width)
            rest = ((micro // (unit * 10**6) % 60).cast(pl.String).str.zfill(2) for unit in others)
            return pl.concat_str(lead, *rest, separator=":")

        digits = (micro % 10**6).cast(pl.String).str.zfill(6).str.strip_chars_end("0")
        fraction = ("." + digits.str.pad_end(self.places, "0")).str.strip_suffix(".")
        exact = micro % (60 * 10**6) == 0 if self.pair == 60 else pl.lit(True)
        text = pl.when(exact & self.short).then(clock(60 * self.pair, self.pair))
        sign = pl.when(seconds < 0).then(pl.lit("-")).otherwise(pl.lit(""))
        return sign + text.otherwise(clock(3600, 60, 1)) + fraction


def shown(seconds: pl.Expr) -> pl.Expr:
    """For a reader: as h:mm:ss, with fewer decimals the longer it is."""
    size = seconds.abs()
    rounded = pl.when(size >= 600).then(seconds.round()).when(size >= 10).then(seconds.round(2))
    return DurationStyle().spelled(rounded.otherwise(seconds.round_sig_figs(4)))
