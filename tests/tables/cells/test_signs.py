"""Signs, units and marks as people and wrong encodings write them."""

from datetime import date

import polars as pl
import pytest

import farout
from farout.tables.cells.dates import formats_of, parse_dates
from farout.tables.styles import styles_of


def column(cells):
    return "name;x\n" + "".join(f"r{at};{cell}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values", "respelled"),
    [
        (["19.74 DR", "5.00 CR", "0.00"], [-19.74, 5, 0], ["2.50 DR", "2.50 CR"]),
        (["19.74 DR", "5.00", "1.25"], [-19.74, 5, 1.25], ["2.50 DR", "2.50"]),
        (["19.74 CR", "5.00", "1.25"], [-19.74, 5, 1.25], ["2.50 CR", "2.50"]),
        (["19.74CR", "5.00CR", "1.25CR"], [19.74, 5, 1.25], ["2.50DR", "2.50CR"]),
        (["$1,200.00 Dr", "$5.00 Cr", "$1.25 Cr"], [-1200, 5, 1.25], ["$2.50 Dr", "$2.50 Cr"]),
        (["DR 19.74", "CR 5.00", "CR 1.25"], [-19.74, 5, 1.25], ["DR 2.50", "CR 2.50"]),
        (["₹19.74 Cr", "₹5.00", "₹1.25 Cr"], [19.74, 5, 1.25], ["₹2.50 Dr", "₹2.50 Cr"]),
    ],
)
def test_credit_and_debit_are_opposite_signs(read, cells, values, respelled):
    table = read(column(cells))
    assert table.columns["x"] == values
    assert styles_of(table.source)["x"].spell(pl.Series([-2.5, 2.5])).to_list() == respelled


def test_a_first_debit_beyond_the_sample_is_negative(read):
    cells = [f"{at}.50" for at in range(3000)]
    cells[1500] = "7.25 DR"
    assert read(column(cells)).columns["x"][1499:1501] == [1499.5, -7.25]


@pytest.mark.parametrize(
    "levels",
    [
        ["1Story"] * 5 + ["2Story"] * 3 + ["1.5Fin", "SLvl"],
        ["1Fam"] * 17 + ["2fmCon", "Duplex", "TwnhsE"],
        ["1Fam"] * 9 + ["2fmCon"],
        ["2dr", "4dr", "4dr"],
    ],
)
def test_a_few_numbers_joined_to_words_are_categories(read, levels):
    table = read(column(levels * 4))
    assert (table.columns["x"], table.notes) == (levels * 4, "")


def test_a_few_numbers_in_a_known_unit_are_quantities(read):
    assert read(column(["5kg", "10kg", "5kg"] * 4)).columns["x"] == [5, 10, 5] * 4


@pytest.mark.parametrize(
    "style", ["€{}.50", "£{}.50", "₹{}.50", "RM{}.50", "R {}.50", "{}.50\u00a0€", "€\u00a0{}.50"]
)
def test_a_stray_byte_costs_no_numbers(read, style):
    text = column([style.format(at) for at in range(20, 26)] + ["-999"])
    table = read(text.encode().replace(b"r3", b"r\xe9"))
    assert table.columns["x"] == [20.5, 21.5, 22.5, 23.5, 24.5, 25.5, -999]


def test_garbled_signs_are_read_and_written_back_as_they_were(tmp_path, read, treat):
    content = column(["\u22121\u00a0200,5", "\u22123,5", "2\u00a0000,5"]).encode() + b"\xe9;1,5\n"
    table = read(content)
    assert table.columns["x"] == [-1200.5, -3.5, 2000.5, 1.5]
    treat(table.source, tmp_path / "out.csv", {"x": {1: -7000.5}})
    expected = content.replace(b"3,5", "7\u00a0000,5".encode())
    assert (tmp_path / "out.csv").read_bytes() == expected


@pytest.mark.parametrize("cells", [["£4.50", "£3.20", "£5"], ["¥450", "¥320", "¥500"]])
def test_a_short_file_in_a_code_page_keeps_its_prices(read, cells):
    assert read(column(cells).encode("cp1252")).columns["x"] == [float(c[1:]) for c in cells]


@pytest.mark.parametrize("style", ["A{}", "Lot {}", "v1.{}0", "商品{}", "No.{}1", "#{}"])
def test_codes_and_labels_have_no_unit(read, style):
    cells = [style.format(at) for at in range(1, 9)]
    assert read(column(cells)).columns["x"] == cells


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [(["44:27", "51:10", "1:06:00"], 2667), (["8:30", "7:45", "8:10:15", "7:50:30"], 30_600)],
)
def test_two_fields_are_read_to_lie_near_the_cells_of_three(read, cells, seconds):
    assert read(column(cells)).columns["x"][0].total_seconds() == seconds


def test_a_number_with_a_plus_is_a_bound(read):
    table = read(column(["1", "12+", "3", "12+", "12+", "4", "12+"]))
    assert table.columns["x"] == [1, None, 3, None, None, 4, None]


@pytest.mark.parametrize(
    ("name", "cells", "missing"),
    [
        ("country", ["ZA", "NA", "BW"], 0),
        ("region", ["EMEA", "NA", "APAC"], 0),
        ("state", ["NY", "NA", "CA"], 1),
        ("town", ["Oslo", "NA", "Rome"], 1),
    ],
)
def test_na_is_a_code_among_such_codes(read, name, cells, missing):
    table = read(f"{name},x\n" + "".join(f"{cell},1\n" for cell in cells))
    assert table.frame[name].null_count() == missing


@pytest.mark.parametrize(
    ("name", "years", "first", "last"),
    [
        ("birth_date", [62, 30, 99, 5], 1930, 2005),
        ("day", [62, 65, 71], 1962, 1971),
        ("day", [18, 24, 31], 2018, 2031),
        ("day", range(35, 70), 1935, 1969),
        ("maturity", [28, 41, 57], 2028, 2057),
    ],
)
def test_two_digit_years_fall_in_the_century_that_is_meant(monkeypatch, name, years, first, last):
    today = type("Today", (), {"today": staticmethod(lambda: date(2027, 1, 1))})
    monkeypatch.setattr(farout.tables.cells.dates, "date", today)
    cells = pl.Series([f"1/15/{year:02}" for year in years])
    dates = parse_dates(cells, formats_of(cells, name))
    assert (dates.min().year, dates.max().year) == (first, last)


def test_one_point_among_many_commas_of_thousands_is_a_slip(read):
    cells = ["132", '"1,147"'] * 12 + ["1.372"]
    assert read("n,x\n" + "".join(f"a,{c}\n" for c in cells)).columns["x"][-2:] == [1147, 1.372]


@pytest.mark.parametrize("odd", ["false", "[1]", '{"a": 1}'])
@pytest.mark.parametrize("memory", ["1024", "0.002"])
def test_a_json_value_of_another_type_is_a_stray(read, monkeypatch, odd, memory):
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    values = ["5"] * 12 + [odd]
    table = read("".join(f'{{"x": {x}, "long": "{"a" * 50}"}}\n' for x in values), "t.jsonl")
    assert table.columns["x"] == [5] * 12 + [None]
    assert "on line 13" in table.notes
