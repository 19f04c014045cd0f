import math
from datetime import UTC, date, datetime

import polars as pl
import pytest

import farout
from farout.errors import InputError
from farout.tables.cells.numbers import NumberStyle


def column(cells, separator=";"):
    rows = (f'r{at}{separator}"{cell}"' for at, cell in enumerate(cells))
    return "\n".join([f"id{separator}x", *rows, ""])


STYLES = [
    (["1,234.50", "-7.25"], [1234.5, -7.25]),
    (["1.234,50 €", "-7,25 €"], [1234.5, -7.25]),
    (["1\u00a0234,5", "12 345"], [1234.5, 12345]),
    (["1'234.50", "3.00"], [1234.5, 3]),
    (["$1,234.50", "($7.25)"], [1234.5, -7.25]),
    (["£5", "-£1,200,000"], [5, -1200000]),
    (["CHF 5.10", "CHF -2.00"], [5.1, -2]),
    (["5.5", "\u22122.25"], [5.5, -2.25]),
    (["5,10", "2,00-"], [5.1, -2]),
    (["12%", "7.5%"], [12, 7.5]),
    (["12 kg", "7.5 kg"], [12, 7.5]),
    (["12 m2", "7 m2"], [12, 7]),
    (["1e-7", "2.5", "inf"], [1e-7, 2.5, math.inf]),
    (["₹12,34,567", "₹1,23,45,678", "₹100"], [1234567, 12345678, 100]),
    (["+1,200E+03", "-9,877E-05", "n/a", "+0,000E+00"], [1200, -9.877e-5, None, 0]),
    (["1.5", "n/a", "2.25"], [1.5, None, 2.25]),
]


@pytest.mark.parametrize(("cells", "values"), STYLES)
def test_numbers_read_in_any_style(read, cells, values):
    table = read(column(cells))
    assert table.columns["x"] == values
    assert table.notes == ""


@pytest.mark.parametrize(("cells", "values"), [each for each in STYLES if "12 345" not in each[0]])
def test_a_style_spells_numbers_as_its_column_does(read, cells, values):
    table = read(column(cells))
    assert table.source.styles["x"].spell(table.frame["x"]).to_list() == cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1'310.-", "12.50", "-7.-", "3.\u2013", "4.--", "2.50-"], [1310, 12.5, -7, 3, 4, -2.5]),
        (["1.310,- €", "12,50 €"], [1310, 12.5]),
        ([" $-   ", " $-   ", " $1,234.50 ", "-", " $(7.25)"], [0, 0, 1234.5, None, -7.25]),
        (["-   €", "1,50 €"], [0, 1.5]),
    ],
)
def test_a_dash_for_zeros_is_no_minus(read, cells, values):
    table = read(column(cells))
    assert table.columns["x"] == values
    assert table.notes == ""


def test_a_mark_before_an_exponent_is_a_decimal_one(read):
    table = read(column(["1,300E-06", "9,877E+02"]))
    assert table.columns["x"] == [1.3e-6, 987.7]
    assert not table.source.places


def test_failed_formulas_are_reported_and_leave_a_column_numeric(read):
    table = read(column(["1.5", "#DIV/0!", "#DIV/0!", "#VALUE!", "2"]))
    assert table.columns["x"] == [1.5, None, None, None, 2]
    assert '"#VALUE!" on line 5' in table.notes


def test_spelling_never_rounds():
    style = NumberStyle(decimal=",", group=".", places=2)
    assert style.spell(pl.Series([1234567.125, 3.0])).to_list() == ["1.234.567,125", "3,00"]


@pytest.mark.parametrize("word", ["NA", "n/a", "#N/A", "-", "null", "NaN", "", " "])
def test_the_usual_spellings_of_missing_are_missing(read, word):
    table = read(f"n,x,t\n1,1.5,a\n{word},{word},{word}\n3,2.5,b\n4,{word},c\n5,1,{word}\n")
    assert table.frame.tail(2).rows() == [(4, None, "c"), (5, 1.0, None)]
    assert table.frame.dtypes == [pl.Int64, pl.Float64, pl.String]
    assert table.notes == ""


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_a_mark_that_could_be_either_is_refused_until_named(read, cell, separator):
    text = column([cell, cell], separator)
    with pytest.raises(InputError, match=r'"x".*--decimal'):
        read(text)
    mark, other = ",." if "," in cell else ".,"
    assert read(text, decimal=mark).columns["x"] == [1.234, 1.234]
    assert read(text, decimal=other).columns["x"] == [1234, 1234]


def test_three_decimals_in_an_ordinary_file_are_decimals(read):
    assert read("x,y\n1.234,1\n5.678,2\n").columns["x"] == [1.234, 5.678]
    assert read("x\ty\n1.234\t1\n5.678\t2\n").columns["x"] == [1.234, 5.678]
    assert read("x\n1.234\n5.678\n").columns["x"] == [1.234, 5.678]


def test_other_cells_settle_a_mark(read):
    assert read("x;y\n1.234;0,5\n5.678;2\n").columns["x"] == [1234, 5678]
    assert read(column(["1,234", "56", "7,000", "12,500"])).columns["x"] == [1234, 56, 7000, 12500]
    assert read(column(["1,234", "0,125"])).columns["x"] == [1.234, 0.125]


def test_one_decimal_comma_among_points_is_a_stray(read):
    table = read(column(["1.234"] * 30 + ["12,5"], ","))
    assert table.columns["x"] == [1.234] * 30 + [None]
    assert '"12,5" on line 32' in table.notes


def test_a_stray_word_is_reported_and_the_rest_is_read(read):
    table = read(column(["1", "about 2", "3", "4"]))
    assert table.columns["x"] == [1, None, 3, 4]
    assert '"about 2" on line 3' in table.notes


@pytest.mark.parametrize(
    ("usual", "odd"), [("5 kg", "5 lb"), ("$5", "€5"), ("5%", "0.05"), ("5", "5k")]
)
def test_mixed_units_are_never_read_as_one(read, usual, odd):
    few = read(column([usual] * 9 + [odd]))
    assert few.columns["x"] == [5] * 9 + [None]
    assert odd in few.notes
    many = read(column([usual] * 6 + [odd] * 5))
    assert many.frame["x"].dtype == pl.String
    assert "mixes units" in many.notes


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "10001"],
        ["9007199254740993001", "9007199254740993002"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["1st", "2nd", "3rd"],
        ["A12", "A13"],
        ["50-", "55-"],
        ["None", "Low"],
        ["+", "-"],
        ["01/02/2024", "03/04/2024"],
    ],
)
def test_codes_and_doubtful_dates_stay_text(read, cells):
    assert read(column(cells)).columns["x"] == cells


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-01-31", "2024-02-01"], date(2024, 1, 31)),
        (["02/01/2024", "31/01/2024"], date(2024, 1, 2)),
        (["2/1/2024", "1/31/2024"], date(2024, 2, 1)),
        (["02.01.2024", "03.01.2024"], date(2024, 1, 2)),
        (["2 Jan 2024", "3 March 2024"], date(2024, 1, 2)),
        (["2024-01-02 03:04:05.5", "2024-01-03"], datetime(2024, 1, 2, 3, 4, 5, 500000)),
        (["1/31/2024 3:04 PM", "2/1/2024 9:00 AM"], datetime(2024, 1, 31, 15, 4)),
        (
            ["2024-01-02T03:00:00+01:00", "2024-01-02T03:00:00Z"],
            datetime(2024, 1, 2, 2, tzinfo=UTC),
        ),
        (["TRUE", "false"], True),
    ],
)
def test_dates_and_booleans_are_typed(read, cells, first):
    values = read(column(cells)).columns["x"]
    assert values[0] == first
    assert values[1] is not None


def test_places_are_given_only_for_padded_decimals(read):
    table = read("money,free,tenths,unpadded\n1.50,1.5,1.0,1.25\n2.25,2.25,2.5,2.75\n")
    assert table.source.places == {"money": 2}


@pytest.mark.parametrize(
    ("usual", "late", "expected"),
    [
        ("3", "2.7", [3, 2.7]),
        ("3", "2,7", [3, 2.7]),
        ("3", "007", ["3", "007"]),
        ("3", "inf", [3, math.inf]),
        ("3.5", "1,234.5", [3.5, 1234.5]),
        ("3,5", "1.234", [3.5, 1234]),
        ("3,5", "1.5", [3.5, None]),
        ("3.5", "oops", [3.5, None]),
        ("1,234", "2,5", [1.234, 2.5]),
        ("1,234", "1,234,567", [1234, 1234567]),
        ("", "2,5", [None, 2.5]),
        ("", "word", [None, "word"]),
        ("01/02/2024", "01/13/2024", [date(2024, 1, 2), date(2024, 1, 13)]),
        ("2024-01-02", "2024-01-02 03:04", [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]),
    ],
)
def test_a_cell_far_from_both_ends_revises_the_guess(read, usual, late, expected):
    values = read(column([usual] * 1500 + [late] + [usual] * 500)).columns["x"]
    assert values[1499:1501] == expected


@pytest.mark.parametrize("before", [100, 1500])
def test_a_rare_leading_zero_is_said(read, before):
    assert "leading zero" in read(column(["12"] * before + ["012"] + ["7"] * 300)).notes


def test_a_column_that_turns_to_words_is_text(read):
    table = read(column(["1"] * 1000 + ["word"] * 1500 + ["1"] * 200))
    assert table.columns["x"][999:1001] == ["1", "word"]
    assert "read as text" in table.notes


def test_a_level_that_starts_with_a_digit_is_no_quantity(tmp_path):
    kinds = ["1Fam"] * 43 + ["2fmCon"] + ["Duplex", "Twnhs"] * 3
    rows = "".join(f"{kind},{at * at}\n" for at, kind in enumerate(kinds))
    (tmp_path / "t.csv").write_text("kind,x\n" + rows)
    result = farout.scan(tmp_path / "t.csv", "iqr")
    assert result.columns.row(0) == ("kind", "category", 0)
