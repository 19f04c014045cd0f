import io
import re
import zipfile

import fastexcel
import openpyxl
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import ColorScaleRule, FormulaRule
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from farout.errors import InputError
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx.editing import SheetChanges, edit_workbook
from farout.tables.xlsx.package import Package
from farout.tables.xlsx.references import Removal

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def book():
    """Sheet "My data": a header, then 20 in B2 up to 90 in B9."""
    book = openpyxl.Workbook()
    book.active.title = "My data"
    book.active.append(["id", "x"])
    for row in range(2, 10):
        book.active.append([f"r{row}", row * 10])
    return book


@pytest.fixture
def edit(tmp_path):
    def edit(
        book, *, edited=None, dropped=(), added=None, respell=lambda name, xml: xml, extra=None
    ):
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "in.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, respell(name, old.read(name)))
            for name, xml in (extra or {}).items():
                new.writestr(name, xml)
        with zipfile.ZipFile(tmp_path / "in.xlsx") as archive:
            package = Package(archive)
            edit_workbook(package, SheetChanges("My data", edited or {}, dropped, added or {}))
            package.save(tmp_path / "out.xlsx")
        return openpyxl.load_workbook(tmp_path / "out.xlsx")

    return edit


def part(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name)


def add_chart(book):
    chart = LineChart()
    chart.add_data(Reference(book.active, 2, 2, 2, 9))
    book.active.add_chart(chart, "E2")


def test_an_edit_keeps_formats_stored_values_and_every_other_part(book, edit, tmp_path):
    book.active["B3"].number_format = "0.00 €"
    book.active["B10"] = "=SUM(B2:B9)"
    book.create_sheet("Notes")["A1"] = "kept"
    add_chart(book)
    book.calculation = None

    def stored(name, xml):
        return re.sub(rb"B9\)</f><v( ?/>|></v>)", b"B9)</f><v>440</v>", xml)

    after = edit(book, edited={3: {1: "><v>3.5</v></c>"}, 4: {1: None}}, respell=stored)
    assert (after.active["B3"].value, after.active["B3"].number_format) == (3.5, "0.00 €")
    assert after.active["B10"].value == "=SUM(B2:B9)"
    read = fastexcel.read_excel(tmp_path / "out.xlsx").load_sheet(0).to_polars()
    assert read["x"].to_list() == [20, 3.5, None, 50, 60, 70, 80, 90, 440]
    assert b'fullCalcOnLoad="1"' in part(tmp_path / "out.xlsx", "xl/workbook.xml")
    with zipfile.ZipFile(tmp_path / "in.xlsx") as before:
        for name in set(before.namelist()) - {SHEET, "xl/workbook.xml"}:
            assert part(tmp_path / "out.xlsx", name) == before.read(name)


def test_dropping_rows_moves_every_reference(book, edit, tmp_path):
    sheet = book.active
    for row in range(2, 10):
        sheet[f"C{row}"] = f"=B{row}*$B$9"
    sheet["B10"] = "=SUM(B2:B9)"
    sheet.merge_cells("A12:C12")
    sheet.add_table(Table(displayName="Rows", ref="A1:B9"))
    sheet.conditional_formatting.add("B2:B9", FormulaRule(["B2>$B$9"]))
    sheet.add_data_validation(DataValidation("whole", sqref="B3"))
    sheet["A3"].hyperlink, sheet["A7"].hyperlink = "gone.txt", "kept.txt"
    book.create_sheet("Sums")["A8"] = "=MAX('My data'!B4:B9)+A7"
    book.defined_names["last"] = DefinedName("last", attr_text="'My data'!$B$9")
    add_chart(book)
    after = edit(book, dropped=[3, 6])
    sheet = after.active
    assert [cell.value for cell in sheet["B"][1:8]] == [20, 40, 50, 70, 80, 90, "=SUM(B2:B7)"]
    assert [sheet[f"C{row}"].value for row in range(2, 8)] == [f"=B{r}*$B$7" for r in range(2, 8)]
    assert str(sheet.merged_cells) == "A10:C10"
    assert sheet.tables["Rows"].ref == sheet.tables["Rows"].autoFilter.ref == "A1:B7"
    (rules,) = sheet.conditional_formatting
    assert (str(rules.sqref), rules.rules[0].formula) == ("B2:B7", ["B2>$B$7"])
    assert b"dataValidation" not in part(tmp_path / "out.xlsx", SHEET)
    assert [(c.value, c.hyperlink.target) for c in sheet["A"] if c.hyperlink] == [
        ("r7", "kept.txt")
    ]
    assert after["Sums"]["A8"].value == "=MAX('My data'!B3:B7)+A7"
    assert after.defined_names["last"].attr_text == "'My data'!$B$7"
    assert b"'My data'!$B$2:$B$7" in part(tmp_path / "out.xlsx", "xl/charts/chart1.xml")


def test_a_filled_down_formula_outlives_its_first_row(book, edit):
    for row in range(2, 10):
        book.active[f"C{row}"] = "=FIRST" if row == 2 else "=REST"

    def shared(name, xml):
        xml = xml.replace(
            b"<f>FIRST</f>", b'<f t="shared" ref="C2:C9" si="0">B2*P!Rate*YTD2024</f>'
        )
        return xml.replace(b"<f>REST</f>", b'<f t="shared" si="0"/>')

    sheet = edit(book, dropped=[2, 5], respell=shared).active
    assert [cell.value for cell in sheet["C"][1:]] == [
        f"=B{row}*P!Rate*YTD2024" for row in range(2, 8)
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("D2", "=B5+1"),
        ("D2", '=INDIRECT("B9")'),
        ("D2", "=OFFSET(B2,7,0)"),
        ("D2", "=SUM('My data:Other'!B9)"),
        ("D2", ArrayFormula("D2:D9", "=B2:B9*2")),
        ("A7", Comment("A remark", "")),
    ],
)
def test_a_drop_that_cannot_keep_references_right_is_refused(book, edit, cell, value):
    setattr(book.active[cell], "comment" if isinstance(value, Comment) else "value", value)
    with pytest.raises(UnsafeEditError, match="--values-only"):
        edit(book, dropped=[5])


@pytest.mark.parametrize(
    ("cell", "value"), [("B5", "=1+1"), ("B4", ArrayFormula("B4:B6", "=A1:A3"))]
)
def test_a_cell_that_a_formula_fills_is_not_edited(book, edit, cell, value):
    book.active[cell] = value
    with pytest.raises(UnsafeEditError, match=r"B5.*formula.*--values-only"):
        edit(book, edited={5: {1: "><v>1</v></c>"}})


def test_added_columns_do_not_cover_a_note_beside_the_table(book, edit):
    book.active["D3"] = "note"
    sheet = edit(book, added={row: ["><v>7</v></c>"] for row in range(1, 10)}).active
    assert [cell.value for cell in sheet[3]] == ["r3", 30, None, "note", 7]


def test_prefixed_tags_and_implied_positions_are_understood(book, edit):
    def terse(name, xml):
        if name != SHEET:
            return xml
        xml = re.sub(rb' r="\w+"', b"", xml).replace(b"xmlns=", b"xmlns:x=")
        return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml)

    sheet = edit(book, edited={4: {1: "><v>1</v></c>"}}, dropped=[3], respell=terse).active
    assert [cell.value for cell in sheet["B"]] == ["x", 20, 1, 50, 60, 70, 80, 90]


def test_entities_are_refused_before_they_expand(book, edit):
    def declared(name, xml):
        entity = b'<!DOCTYPE w [<!ENTITY a "aa">]><worksheet'
        return xml.replace(b"<worksheet", entity) if name == SHEET else xml

    with pytest.raises(InputError, match="document type"):
        edit(book, dropped=[3], respell=declared)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SUM(A3:A5)", "SUM(A3:A3)"),
        ("SUM(A:A,2:9)", "SUM(A:A,2:7)"),
        ('IF(A6>0,"A6",LOG10(A6))', 'IF(A4>0,"A6",LOG10(A4))'),
        ("Other!A6+data!A6+[1]Data!A6", "Other!A6+data!A4+[1]Data!A6"),
        ("YTD2024+Q20240101+XFD6+xfe6", "YTD2024+Q20240101+XFD4+xfe6"),
        ("SUM(A6:A1048576)", "SUM(A4:A1048576)"),
        ("SUM(Rows[[a]:[b]])*rate", "SUM(Rows[[a]:[b]])*rate"),
    ],
)
def test_formulas_follow_as_when_excel_deletes_rows_3_and_5(before, after):
    assert Removal("Data", [3, 5]).formula(before, at_home=True) == after


def test_what_excel_would_call_damaged_goes_with_the_dropped_rows(book, edit, tmp_path):
    book.active["C3"] = "=1+1"
    additions = {
        SHEET: b"<extLst><ext><sparklineGroups><sparklineGroup><colorSeries/><sparklines>"
        b"<sparkline><f>B3:C3</f><sqref>D3</sqref></sparkline>"
        b"</sparklines></sparklineGroup></sparklineGroups></ext></extLst>",
        "xl/_rels/workbook.xml.rels": b'<Relationship Id="c" Type="x/calcChain" '
        b'Target="calcChain.xml"/>',
        "[Content_Types].xml": b'<Override PartName="/xl/calcChain.xml" ContentType="x"/>',
    }

    def extended(name, xml):
        before, mark, after = xml.rpartition(b"</")
        return before + additions.get(name, b"") + mark + after

    edit(book, dropped=[3], respell=extended, extra={"xl/calcChain.xml": "<calcChain/>"})
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        everything = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert b"calcChain" not in everything
    assert b"sparkline" not in everything


def test_a_link_out_of_the_workbook_keeps_its_anchor(book, edit):
    book.active["A2"].hyperlink = "notes.txt"
    book.active["A2"].hyperlink.location = "L9"
    assert edit(book, dropped=[3]).active["A2"].hyperlink.location == "L9"


def test_a_colour_scale_follows_the_cells_that_set_its_ends(book, edit):
    for sheet, tab in ((book.active, ""), (book.create_sheet("Other"), "'My data'!")):
        scale = ColorScaleRule(
            "formula", f"{tab}$B$2", "FF0000", None, None, None, "formula", f"{tab}$B$9", "00FF00"
        )
        sheet.conditional_formatting.add("B2:B9", scale)
    for sheet, tab in zip(edit(book, dropped=[5]), ("", "'My data'!"), strict=True):
        (rules,) = sheet.conditional_formatting
        assert [end.val for end in rules.rules[0].colorScale.cfvo] == [f"{tab}$B$2", f"{tab}$B$8"]


@pytest.mark.parametrize("place", ["name", "format", "other sheet", "alongside"])
def test_rows_counted_from_the_cell_that_uses_them_forbid_a_drop(book, edit, place):
    other = book.create_sheet("Other")
    if place == "name":
        book.defined_names["above"] = DefinedName("above", attr_text="'My data'!$B1048576")
    elif place == "other sheet":
        other.conditional_formatting.add("B2:B9", FormulaRule(["'My data'!B2>0"]))
    else:
        formula = "B2>B7" if place == "format" else "B2>Other!B2"
        book.active.conditional_formatting.add("B2:B9", FormulaRule([formula]))
    with pytest.raises(UnsafeEditError, match=r"counts rows.*--values-only"):
        edit(book, dropped=[5])
