"""A table as a new workbook of one sheet.

openpyxl makes the package and its styles. The cells are spelled here, because openpyxl and
XlsxWriter both round numbers to 16 digits, which changes about half of all computed floats.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from farout.errors import OutputError
from farout.tables.files.plain import flat, for_json
from farout.tables.source import unnamed
from farout.tables.xlsx.cells import MOST_COLUMNS, MOST_ROWS, contents

SHEET = "xl/worksheets/sheet1.xml"
CELLS_AT_ONCE = 500_000
"""Bounds the XML that is in memory."""
DATE_FORMATS = {"Date": "yyyy-mm-dd", "Datetime": "yyyy-mm-dd hh:mm:ss", "Duration": "[h]:mm:ss"}
WIDTHS = (10, 60)
"""The narrowest and widest column, in characters."""


def refuse_oversize(rows: int, columns: int) -> None:
    if rows >= MOST_ROWS or columns > MOST_COLUMNS:
        raise OutputError(
            f"A sheet holds {MOST_ROWS - 1:,} rows under its header and {MOST_COLUMNS:,} columns, "
            "and this table has more. Write .csv or .parquet instead."
        )


def write_workbook(table: pl.LazyFrame, path: Path) -> None:
    frame = for_json(table.head(MOST_ROWS).collect())
    refuse_oversize(*frame.shape)
    package, styles = _empty_package(frame)
    with package, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for name in package.namelist():
            if name != SHEET:
                book.writestr(name, package.read(name))
        before, _, rest = package.read(SHEET).partition(b"<sheetData>")
        # Only for a sheet that may pass 2 GB, since older readers do not know the larger zip.
        huge = 100 * frame.height * frame.width + 7 * frame.estimated_size() > zipfile.ZIP64_LIMIT
        with book.open(SHEET, "w", force_zip64=huge) as sheet:
            sheet.write(before + b"<sheetData>")
            sheet.writelines(_rows(frame, styles))
            sheet.write(rest[rest.index(b"</sheetData>") :])


def _empty_package(frame: pl.DataFrame) -> tuple[zipfile.ZipFile, dict[str, int]]:
    """A workbook with the table's extent, widths and styles, and the number of each style."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    book.properties.creator = "farout"
    sheet = book.worksheets[0]
    sheet.freeze_panes = "A2"
    sheet.cell(frame.height + 1, max(frame.width, 1))
    for at, column in enumerate(frame.head(100), 1):
        longest = max(map(len, [column.name, *flat(unnamed(column)).cast(pl.String).drop_nulls()]))
        width = min(max(longest + 2, WIDTHS[0]), WIDTHS[1])
        sheet.column_dimensions[get_column_letter(at)].width = width
    samples = {kind: WriteOnlyCell(sheet) for kind in ("header", *DATE_FORMATS)}
    samples["header"].font = Font(name="Calibri", size=11, bold=True)
    for kind, number_format in DATE_FORMATS.items():
        samples[kind].number_format = number_format
    styles = {kind: sample.style_id for kind, sample in samples.items()}
    book.save(saved := io.BytesIO())
    return zipfile.ZipFile(saved), styles


def _rows(frame: pl.DataFrame, styles: Mapping[str, int]) -> Iterator[bytes]:
    header = pl.DataFrame([frame.columns], orient="row")
    yield _block(header, 1, [styles["header"]] * frame.width)
    by_column = [styles.get(dtype.base_type().__name__, 0) for dtype in frame.dtypes]
    step = CELLS_AT_ONCE // max(frame.width, 1)
    for start in range(0, frame.height, step):
        yield _block(frame.slice(start, step), start + 2, by_column)


def _block(frame: pl.DataFrame, first_row: int, styles: list[int]) -> bytes:
    from openpyxl.utils import get_column_letter

    row = pl.int_range(first_row, first_row + frame.height, eager=True).cast(pl.String)
    cells = [
        f'<c r="{get_column_letter(at)}' + row + f'" s="{style}"' + contents(column)
        for at, (column, style) in enumerate(zip(frame, styles, strict=True), 1)
    ]
    rows = pl.concat_str('<row r="' + row + '">', *cells, pl.lit("</row>"), ignore_nulls=True)
    return str(pl.select(rows.str.join("")).item()).encode()
