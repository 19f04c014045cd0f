from datetime import date, datetime, time, timedelta
from zipfile import ZipFile

import openpyxl
import polars as pl
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow

import farout
from farout.errors import InputError, OptionError

TABLE = [["name", "size"], ["ant", 1.5], ["bee", 2], ["cod", 4]]


@pytest.fixture
def book(tmp_path, read_path):
    def write_and_read(sheets, **options):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return read_path(tmp_path / "book.xlsx", **options)

    return write_and_read


def test_cells_keep_their_types_and_every_digit(book):
    rows = [
        [
            1.234567890123e-12,
            3,
            "00700",
            True,
            date(2024, 1, 2),
            datetime(2024, 1, 2, 3, 4),
            "1.10",
        ],
        [1.234, -4, "12000", False, date(2024, 1, 3), datetime(2024, 1, 3), "x"],
    ]
    table = book([list("abcdefg"), *rows])
    assert [list(row) for row in table.frame.rows()] == rows
    assert table.frame["b"].dtype == pl.Int64


def test_a_table_is_found_among_titles_gaps_and_totals(book):
    rows = [[], ["Survey"], [], *TABLE[:2], [], *TABLE[2:], ["Total", 7.5]]
    table = book([[None, row[0], None, *row[1:]] if row else [] for row in rows])
    assert table.columns == {"name": ["ant", "bee", "cod"], "size": [1.5, 2, 4]}
    assert table.lines == [5, 7, 8]
    source = table.source
    assert (source.header, source.positions, source.totals) == (4, {"name": 2, "size": 4}, True)


def test_numbers_stored_as_text_read_beside_true_ones(book):
    table = book([["x"], ["1.234,5"], [1.234], ["1.234"], ["2,5"], ["n/a"], ["7,25"], ["lost"]])
    assert table.columns == {"x": [1234.5, 1.234, 1234, 2.5, None, 7.25, None]}
    assert '"lost" on row 8' in table.notes
    assert table.source.styles["x"].decimal == ","


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        ("#DIV/0!", "Read as missing 2 cells with the error #DIV/0!, starting at B5."),
        ("=B2*2", "2 cells with a formula that no spreadsheet has calculated yet, starting at B5."),
    ],
)
def test_a_formula_without_a_result_is_missing_and_said(book, cell, note):
    table = book([*TABLE, ["dab", cell], ["eel", "#N/A"], ["fly", cell]])
    assert table.columns["size"] == [1.5, 2, 4, None, None, None]
    assert table.notes.endswith(note)


def test_the_first_sheet_with_numbers_is_read_unless_another_is_named(book):
    sheets = {
        "Empty": [],
        "Read me": [["About"], ["this"], ["book"]],
        "Data": TABLE,
        "B": TABLE[:2],
    }
    table = book(sheets)
    assert (table.source.sheet, table.frame.height) == ("Data", 3)
    assert "--sheet" in table.notes
    assert book(sheets, sheet=" b").frame.height == book(sheets, sheet="4").frame.height == 1
    with pytest.raises(OptionError, match='Did you mean "Data"'):
        book(sheets, sheet="Dta")
    with pytest.raises(InputError, match="is empty"):
        book(sheets, sheet="Empty")


def test_a_value_in_a_far_corner_is_refused_before_the_sheet_is_loaded(book):
    with pytest.raises(InputError, match="50,000,000 cells"):
        book([*TABLE, *[[]] * 9000, {"XFD": 1}])


def test_a_workbook_that_unpacks_past_the_limit_is_refused(book, monkeypatch):
    monkeypatch.setattr("farout.tables.xlsx.archive.LARGEST_WORKBOOK", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        book(TABLE)


def test_durations_and_huge_numbers_are_quantities(book):
    lengths = [
        timedelta(hours=1, minutes=5),
        timedelta(hours=9000, seconds=3.5),
        timedelta(0, -300),
    ]
    rows = [[each, time(8, 30), 1.2345678901234567e18 * at] for at, each in enumerate(lengths, 1)]
    table = book([["x", "start", "joules"], *rows])
    assert table.columns["x"] == lengths
    assert table.columns["start"] == ["08:30:00"] * 3
    assert table.columns["joules"] == pytest.approx([row[2] for row in rows])


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Index", [["Series", "No. Obs"], ["a", 540], ["b", 540], ["c", 312]]),
        ("Sheet1", [["Table", "Title"], [1, "Sizes"], [2, "Counts"], [3, "Notes"]]),
        ("Sheet1", [["Sheet", "Rows"], ["Data", 3], ["More", 40]]),
    ],
)
def test_an_index_of_the_sheets_is_passed_over(book, name, rows):
    assert book({name: rows, "Data": TABLE, "More": TABLE}).source.sheet == "Data"
    assert book({"Words": [["a"], ["b"]], name: rows}).source.sheet == name


def test_backslashes_in_the_archive_do_not_matter(book, read_path, treat, tmp_path):
    expected = book(TABLE).columns
    with ZipFile(tmp_path / "book.xlsx") as old, ZipFile(tmp_path / "odd.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name.replace("/", "\\"), old.read(name))
    assert read_path(tmp_path / "odd.xlsx").columns == expected
    treat(tmp_path / "odd.xlsx", tmp_path / "out.xlsx", {"size": {0: 3}})
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"].value == 3


def save_xls(path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row, cells in enumerate(TABLE):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    workbook.save(path)


def save_ods(path):
    document = OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet := Table(name="Data"))
    for cells in TABLE:
        sheet.addElement(row := TableRow())
        for cell in cells:
            word = isinstance(cell, str)
            typed = {"valuetype": "string", "stringvalue": cell}
            row.addElement(TableCell(**typed) if word else TableCell(valuetype="float", value=cell))
    document.save(path)


@pytest.mark.parametrize(("name", "save"), [("in.xls", save_xls), ("in.ods", save_ods)])
def test_other_workbooks_are_read_and_written_as_values(read_path, treat, tmp_path, name, save):
    save(str(tmp_path / name))
    table = read_path(tmp_path / name)
    assert (table.frame.rows(), table.lines) == (list(map(tuple, TABLE[1:])), [2, 3, 4])
    treat(tmp_path / name, tmp_path / "out.xlsx", {"size": {0: 3}})
    assert read_path(tmp_path / "out.xlsx").columns["size"] == [3, 2, 4]
    restored = farout.undo(tmp_path / "out.xlsx", tmp_path / f"back-{name}")
    assert restored.read_bytes() == (tmp_path / name).read_bytes()


def test_cells_formatted_as_elapsed_time_are_durations_under_any_name(book):
    hours = [timedelta(hours=each) for each in (7.5, 8, 23)]
    table = book([[], [None, "who", "time"], *([None, "a", each] for each in hours)])
    assert table.columns["time"] == hours


def test_durations_of_many_months_are_no_dates(book):
    hours = [timedelta(hours=each) for each in (7000, 6000.5, 100_000)]
    born = [datetime(year, 5, 1) for year in (1900, 1931, 1962)]
    table = book([["born", "run"], *zip(born, hours, strict=True)])
    assert table.columns == {"born": [each.date() for each in born], "run": hours}


def ods_of(path, *rows):
    """Each row is how often it is repeated, and its cells."""
    document = OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet := Table(name="Data"))
    for count, cells in rows:
        sheet.addElement(row := TableRow(numberrowsrepeated=count))
        for cell in cells:
            row.addElement(TableCell(**cell))
    document.save(str(path))
    return path


def test_time_cells_of_an_ods_are_read(read_path, tmp_path):
    names = [{"valuetype": "string", "stringvalue": name} for name in ("lap", "rest")]
    times = {"valuetype": "time", "numbercolumnsrepeated": 2}
    rows = [
        (count, [{}, times | {"timevalue": value}])
        for count, value in [(2, "PT08H30M00S"), (1, "PT31H05M07.5S"), (1, "-PT01H00M00S")]
    ]
    table = read_path(ods_of(tmp_path / "in.ods", (2, [{}]), (1, [{}, *names]), *rows))
    seconds = [30_600, 30_600, 111_907.5, -3600]
    assert table.frame.rows() == [(timedelta(seconds=each),) * 2 for each in seconds]


def test_a_tiny_ods_that_spans_too_many_cells_is_refused(read_path, tmp_path):
    cell = {"valuetype": "float", "value": 1}
    blank = {"numbercolumnsrepeated": 999}
    assert read_path(ods_of(tmp_path / "in.ods", (3, [cell, blank]), (10**6, [blank]))).source.rows
    with pytest.raises(farout.InputError, match="spans 52,001 rows by 1,000 columns"):
        read_path(ods_of(tmp_path / "in.ods", (52_000, [{}]), (1, [blank, cell])))


def test_long_digits_stored_as_text_stay_text(book):
    cells = ["90071992547409931", "90071992547409932"]
    assert book([["x"], *zip(cells)]).columns["x"] == cells


def test_old_dates_beside_blanks_are_read_in_silence(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append([None, "born", "note", "x"])
    for n in range(9):
        book.active.append([None, date(1950 + n, 1, 1), None, n * n % 7 + 0.5])
    book.save(tmp_path / "t.xlsx")
    assert farout.scan(tmp_path / "t.xlsx", "iqr").rows == 9
    assert not caplog.records
