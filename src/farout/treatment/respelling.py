"""A decision's cells as the table would spell them now.

How a column is read depends on all its cells. 03/04/2026 is text until a day past 12 shows which
number is the month, and numbers become text once many cells hold words. The row is still the same.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import islice, product
from typing import TypeAlias

import polars as pl

from farout.engine.table import Table
from farout.tables.batch import as_cell_text
from farout.tables.cells.dates import date_format, month_first, parse_dates
from farout.tables.cells.guessing import guess
from farout.tables.cells.kinds import Kind
from farout.tables.cells.offsets import in_utc, local_clock, zone_of
from farout.tables.files.options import Reading
from farout.tables.source import Part, as_floats, unnamed
from farout.tables.styles import styles_of
from farout.tables.written import kinds_of, text_of

RowText: TypeAlias = Mapping[str, str | None]

# Spellings tried for one row. Each date whose day might be its month doubles them.
MOST_SPELLINGS = 16
# Cells that show how a column of text writes its numbers or dates.
EXAMPLES = 200
# A workbook keeps 15 significant digits.
ROUNDING = 1e-14
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$"
_DATE, _DURATION = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}", r"^-?PT?[0-9]"


def respelled(rows: Sequence[RowText], table: Table) -> Iterator[tuple[int, RowText]]:
    """Each other way in which the table may spell one of these rows, with the row's number."""
    spellings: dict[str, Mapping[str, Sequence[str | None]]] = {}
    for name, dtype in table.source.schema.items():
        stored = pl.Series([row.get(name) for row in rows], dtype=pl.String).drop_nulls().unique()
        if len(stored):
            find = _as_written if dtype == pl.String else _as_read
            find = _as_timed if dtype == pl.Datetime else _as_number if dtype.is_numeric() else find
            spellings[name] = find(stored, name, table)
    for at, row in enumerate(rows):
        if len(row) > 1:  # A lone key is taken to the letter: 7 is not 007.
            options = (spellings.get(n, {}).get(cell or "", [cell]) for n, cell in row.items())
            others = (dict(zip(row, cells, strict=True)) for cells in product(*options))
            yield from ((at, each) for each in islice(others, MOST_SPELLINGS) if each != row)


def _as_read(stored: pl.Series, name: str, table: Table) -> dict[str, list[str | None]]:
    """For a column of numbers or dates, the value of each cell that was stored as written."""
    source, dtype = table.source, table.source.schema[name]
    if style := styles_of(source).get(name):
        # 1.5 is a value already, even in a file of decimal commas; 1.50 is not.
        plain = as_cell_text(stored.cast(pl.Float64, strict=False)).eq_missing(stored)
        written = stored.filter(~plain & ~stored.str.contains(_DURATION))
        values = as_cell_text(style.parse(written, whole=dtype.is_integer()))
        if dtype == pl.Duration:
            values = as_cell_text(_elapsed(written)).fill_null(values)
    elif kind := kinds_of(source.parts[0]).get(name):
        written = stored.filter(~stored.str.contains(_DATE))
        values = as_cell_text(kind.convert(written))
    else:
        return {}
    return {cell: [value] for cell, value in zip(written, values, strict=True)}


def _as_number(stored: pl.Series, name: str, table: Table) -> dict[str, list[str | None]]:
    """Also the 7 that pandas makes of 007, and a fraction whose last digits another reader or a
    workbook has rounded."""
    numbers = pl.DataFrame({"cell": stored, "x": stored.cast(pl.Float64, strict=False)})
    numbers = numbers.filter(pl.col("x").abs() < 2**53).sort("x")
    near = pl.concat(table.mapper(partial(_near, name, numbers), table.source.parts, "Matching"))
    spellings = _as_read(stored, name, table)
    for cell, now in near.unique().sort("now").iter_rows():
        spellings[cell] = list(dict.fromkeys([*spellings.get(cell, []), now]))
    return spellings


def _near(name: str, numbers: pl.DataFrame, part: Part) -> pl.DataFrame:
    """Of each stored `cell`, the part's nearest value, if that is the same but for rounding."""
    cells = unnamed(part.read([name]).to_series()).drop_nulls().unique()
    own = pl.DataFrame({"now": cells, "y": as_floats(cells)}).drop_nans("y").sort("y")
    pairs = numbers.join_asof(own, left_on="x", right_on="y", strategy="nearest")
    slack = pl.when(pl.col("x") % 1 != 0).then(ROUNDING * pl.col("x").abs()).otherwise(0)
    pairs = pairs.filter((pl.col("x") - pl.col("y")).abs() <= slack)
    return pl.DataFrame({"cell": pairs["cell"], "now": as_cell_text(pairs["now"])})


def _as_timed(stored: pl.Series, name: str, table: Table) -> dict[str, list[str | None]]:
    """Release 0.2.0 stored a frame's times as their text, or without their zone or nanoseconds."""
    pairs = table.mapper(partial(_former_times, name, stored), table.source.parts, "Matching")
    found = pl.concat(pairs).unique().sort("now").group_by("former").agg("now")
    return _as_read(stored, name, table) | dict(found.iter_rows())


def _former_times(name: str, stored: pl.Series, part: Part) -> pl.DataFrame:
    times, text = unnamed(part.read([name]).to_series()), text_of(part, name)
    coarse = times.dt.cast_time_unit("us")
    formers = [local_clock(coarse, text), coarse, *([] if text is None else [text])]
    if zone_of(times.dtype):
        formers += [in_utc(coarse), times.dt.convert_time_zone("UTC")]
    now = as_cell_text(times)
    pairs = (pl.DataFrame({"former": as_cell_text(each), "now": now}) for each in formers)
    return pl.concat(pairs).filter(pl.col("former").is_in(stored.implode()))


def _elapsed(stored: pl.Series) -> pl.Series:
    """A workbook's 31:00 was stored by release 0.1.0 as a date, seven hours into 1900."""
    moments = parse_dates(stored, ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d"])
    past_false_leap_day = (moments >= datetime(1900, 3, 1)).cast(pl.Int64)
    elapsed: pl.Series = moments - datetime(1899, 12, 31)
    return elapsed + pl.select(pl.duration(days=pl.lit(past_false_leap_day))).to_series()


def _as_written(stored: pl.Series, name: str, table: Table) -> dict[str, list[str]]:
    """For a column of text, the cells that read as each number or date that was stored."""
    cells = table.sample.get_column(name).drop_nulls().head(EXAMPLES).to_list()
    kinds = []
    if stored.str.contains(_NUMBER).any():
        kinds.append(guess({name: cells}, ",", Reading(), [name])[0][name])
    if stored.str.contains(_DATE).any():
        day_first = tuple(dict.fromkeys(filter(None, map(date_format, cells))))
        orders = {day_first, month_first(day_first)}
        kinds += [Kind("dates", pl.Datetime("us"), formats=order) for order in orders]
    if not kinds:
        return {}
    pairs = table.mapper(partial(_reading_as, name, kinds, stored), table.source.parts, "Matching")
    found = pl.concat(pairs).unique().sort("cell").group_by("value").agg("cell")
    return {value: list(dict.fromkeys([value, *cells])) for value, cells in found.iter_rows()}


def _reading_as(name: str, kinds: Sequence[Kind], stored: pl.Series, part: Part) -> pl.DataFrame:
    cells = unnamed(part.read([name]).to_series()).unique()
    pairs = (pl.DataFrame({"value": as_cell_text(k.convert(cells)), "cell": cells}) for k in kinds)
    return pl.concat(pairs).filter(pl.col("value").is_in(stored.implode()))
