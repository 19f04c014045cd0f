import zipfile

import openpyxl
import polars as pl
import pytest
from openpyxl.worksheet.table import Table

from farout.errors import InputError
from farout.tables.files.options import Reading
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.opening import open_path
from farout.tables.writing.undo import undo


@pytest.fixture
def table(tmp_path):
    book = openpyxl.Workbook()
    rows = [(None, f"r{row}", row + 0.5, f"1.23{row},50 €") for row in range(5)]
    for row in [["Sales"], [], [None, "id", "x", "price"], *rows]:
        book.active.append(row)
    book.create_sheet("Sums")["A1"] = "=SUM(Sheet!C4:C8)+Sheet!C8"
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def test_a_sheet_is_treated_in_place_and_every_part_comes_back(tmp_path, table, treat):
    edits = {"x": {0: 0.1 + 0.2, 2: None}, "price": {0: 2000.0}}
    written = treat(
        table, tmp_path / "out.xlsx", edits, drop=[1], added={"=why": ["=1", *[None] * 4]}
    )
    book = openpyxl.load_workbook(written.path)
    assert list(book.active.values)[2:5] == [
        (None, "id", "x", "price", "=why"),
        (None, "r0", 0.1 + 0.2, "2.000,00 €", "=1"),
        (None, "r2", None, "1.232,50 €", None),
    ]
    assert book.active["E3"].data_type == book.active["E4"].data_type == "s"
    assert book["Sums"]["A1"].value == "=SUM(Sheet!C4:C7)+Sheet!C7"
    assert "stale" in written.notes[0]
    assert parts(undo(written.path, tmp_path / "back.xlsx")) == parts(table)


def test_a_refused_drop_works_as_values_only(tmp_path, table, treat):
    with pytest.raises(UnsafeEditError, match="Sheet!C8, which would be dropped"):
        treat(table, tmp_path / "out.xlsx", drop=[4])
    assert list(tmp_path.iterdir()) == [table]
    written = treat(table, tmp_path / "out.xlsx", drop=[4], values_only=True)
    assert pl.read_excel(written.path)["x"].to_list() == [0.5, 1.5, 2.5, 3.5]
    assert "without any titles" in written.notes[0]
    assert undo(written.path, tmp_path / "back.xlsx").read_bytes() == table.read_bytes()
    assert pl.read_csv(undo(written.path, tmp_path / "back.csv")).height == 5


def test_a_workbook_that_was_saved_again_since_it_was_read_is_refused(tmp_path, table, treat):
    source = open_path(table, Reading())
    book = openpyxl.load_workbook(table)
    book.active.insert_rows(1)
    book.save(table)
    with pytest.raises(InputError, match="changed since"):
        treat(source, tmp_path / "out.xlsx", drop=[0])


def enclosed(table, kind, area):
    book = openpyxl.load_workbook(table)
    if kind == "table":
        book.active.add_table(Table(displayName="Sales", ref=area))
    else:
        book.active.auto_filter.ref = area
    book.save(table)


@pytest.mark.parametrize("kind", ["table", "filter"])
def test_added_columns_join_the_excel_table_or_filter(tmp_path, table, treat, kind):
    enclosed(table, kind, "B3:D8")
    out = treat(table, tmp_path / "out.xlsx", drop=[1], added={"a": [1] * 5, "b": [2] * 5}).path
    sheet = openpyxl.load_workbook(out).active
    if kind == "table":
        sales = sheet.tables["Sales"]
        assert (sales.ref, sales.autoFilter.ref) == ("B3:F7", "B3:F7")
        assert sales.column_names == ["id", "x", "price", "a", "b"]
    else:
        assert sheet.auto_filter.ref == "B3:F7"
        assert b"$B$3:$F$7" in dict(parts(out))["xl/workbook.xml"]
    assert parts(undo(out, tmp_path / "back.xlsx")) == parts(table)


@pytest.mark.parametrize("kind", ["table", "filter"])
def test_columns_that_sorting_would_leave_behind_are_refused(tmp_path, table, treat, kind):
    enclosed(table, kind, "B3:C8")
    with pytest.raises(UnsafeEditError, match=r"B3:C8.*--values-only"):
        treat(table, tmp_path / "out.xlsx", added={"a": [1] * 5})
