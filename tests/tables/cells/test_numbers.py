import math
from datetime import UTC, date, datetime, timedelta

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
    (["$5.6M", "$830K", "$18.3M", "$950", "-$1.1K"], [5.6e6, 830e3, 18.3e6, 950, -1100]),
    (["1,2 M€", "830 k€"], [1.2e6, 830e3]),
    (["£1.2bn", "£40m"], [1.2e9, 40e6]),
    (["830", "1.2K", "15K", "12"], [830, 1200, 15000, 12]),
    (["300K", "295.5K"], [300, 295.5]),
    (["080", "095", "102", "900"], [80, 95, 102, 900]),
    (["0001250", "0000980", "0210000"], [1250, 980, 210000]),
    (["1:23:45", "-0:05:00", "126:00:01"], [timedelta(0, s) for s in (5025, -300, 453601)]),
    (["07:30", "n/a", "41:05"], [timedelta(0, 27000), None, timedelta(0, 147900)]),
    (["1:23.40", "1:19.05"], [timedelta(0, 83.4), timedelta(0, 79.05)]),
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
    ("usual", "odd"), [("5 kg", "5 lb"), ("$5", "€5"), ("5%", "0.05"), ("5", "5b")]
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
        ["01", "23", "46"] * 2,
        ["12A", "14K", "7M", "9C"],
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
        ("3", "007", [3, 7]),
        ("10001", "02134", ["10001", "02134"]),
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


VARIED = [f"{12 + at * 0.37:.2f}" for at in range(20)]


@pytest.mark.parametrize(
    "cells",
    [
        ["0.12", "<0.05", "0.15", "<0.05", "0.11", "<0.05", "210"],
        ["<0.05"] * 30 + ["0.12", "0.15", "0.11", "0.13", "0.12", "210"],
        *([mark] * 10 + [*VARIED, "210"] for mark in ("ND", "**", "x", "closed", "> 100")),
    ],
)
def test_numbers_among_many_marks_are_judged_and_the_marks_kept(tmp_path, cells):
    (tmp_path / "in.csv").write_text(column(cells))
    result = farout.scan(tmp_path / "in.csv", "mad")
    assert result.findings["value"].to_list() == [210]
    assert "read as missing" in result.notes[0]
    result.clean("drop").write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == column(cells[:-1])


def test_grades_with_a_word_among_them_stay_words(read):
    assert read(column(["K", "K", "1", "2", "3", "4"] * 5)).frame["x"].dtype == pl.String


@pytest.mark.parametrize("start", [0, 1500])
@pytest.mark.parametrize(
    "codes", [["C536379", "C536383"], ["85123A", "84406B"], ["90214K", "90214M"], ["C1", "C2"]]
)
def test_codes_that_are_mostly_digits_are_no_quantities(read, codes, start):
    cells = [str(536365 + at // 3) for at in range(2000)]
    cells[start : start + 2] = codes
    assert read(column(cells)).columns["x"] == cells


def test_one_mistyped_amount_is_no_code(read):
    assert read(column(["1250", "1310", "1275O", "1190"])).columns["x"] == [1250, 1310, None, 1190]


def test_letters_typed_for_digits_are_no_codes(read):
    assert read(column(["125", "O5", "131", "I20", "119"])).columns["x"][1::2] == [None, None]


def test_a_check_sees_a_short_code_among_digits():
    table = {"invoice": ["100", "101", "C1", "103", "104"], "x": [1.5, 2.5, 2.0, 1.0, 3.0]}
    rules = {"checks": [{"holds": "invoice NOT LIKE 'C%'"}]}
    assert farout.scan(pl.DataFrame(table), "iqr", rules=rules).findings["row"].to_list() == [2]


@pytest.mark.parametrize(
    ("fitted", "new", "far"),
    [
        ([f"{800 + 9 * n}K" for n in range(20)] + ["1.01M"], ["830K", "5K"], 5000),
        ([f"{290 + n}.5K" for n in range(20)], ["300K", "5K"], 5),
    ],
)
def test_new_rows_read_a_letter_as_the_fitted_ones_did(tmp_path, fitted, new, far):
    (tmp_path / "new.csv").write_text(column(new))
    farout.fit(pl.DataFrame({"x": fitted}), "iqr").save(tmp_path / "model")
    for batch in (tmp_path / "new.csv", pl.DataFrame({"x": new})):
        findings = farout.load(tmp_path / "model").scan(batch).findings
        assert findings.select("row", "value").rows() == [(1, far)]


@pytest.mark.parametrize("rule", [{"role": "measure"}, {"method": "iqr"}])
def test_a_rule_makes_a_measure_of_a_column_read_as_text(tmp_path, rule):
    path, rules = tmp_path / "in.csv", {"columns": {"X": rule}}
    path.write_text(column(["09950", *(str(10_000 + 7 * at) for at in range(20)), "99000"]))
    model = farout.fit(path, "iqr", rules=rules)
    for result in (farout.scan(path, "iqr", rules=rules), model.scan(path)):
        assert result.findings["value"].to_list() == [99000]


def test_a_key_keeps_its_zeros_and_words(read):
    table = read("store_id,InvoiceNo\n" + "007,536365\n012,536366\n" * 9 + "013,C536379\n")
    assert table.frame.row(-1) == ("013", "C536379")
    assert table.notes == ""


@pytest.mark.parametrize(
    "cells",
    [
        ["09950", *(str(10_000 + 7 * at) for at in range(20)), "99000"],
        [*(f"{8 + at % 3}:{at + 10}:00" for at in range(21)), "23:50:00"],
        [*(f"word {at}" for at in range(9)), *VARIED, "210"],
    ],
)
def test_a_column_read_as_text_is_judged_once_named_as_its_note_says(tmp_path, cells):
    (path := tmp_path / "in.csv").write_text(column(cells).replace("id;x", "id;start"))
    with pytest.raises(InputError, match=r'"start" is read as text.*--columns'):
        farout.scan(path, "iqr")
    assert farout.scan(path, "iqr", columns="Start").findings["row"].to_list() == [len(cells) - 1]
    assert farout.fit(path, "iqr", columns="start").scan(path).flagged[-1]


@pytest.mark.parametrize("before", [3, 1500])
@pytest.mark.parametrize("line", ["{}\n", "a\t{}\n"])
def test_a_whole_number_that_fits_points_as_thousands_is_asked_about(read, line, before):
    cells = ["x", *["1.310", "1.287"] * before, "998", *["1.250"] * before]
    text = "".join(map(line.format, cells))
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert max(read(text, decimal=",").columns["x"]) == 1310
    assert min(read(text.replace("998", "2")).columns["x"]) == 1.25


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("x", ["0 days 01:05:00", "-1 days +23:55:00", "1 day, 6:00:03"], [3900, -300, 108003]),
        ("x", ["59:30", "1:02:03", "1:10:00"], [3570, 3723, 4200]),
        ("pace", ["5:30", "4:58"], [330, 298]),
        ("time", ["02:31:38", "02:22:54"], [9098, 8574]),
        ("time worked", ["7:30", "8:15"], [27000, 29700]),
    ],
)
def test_durations_are_read_in_their_usual_spellings(read, name, cells, seconds):
    values = read(column(cells).replace("id;x", f"id;{name}")).columns[name]
    assert [each.total_seconds() for each in values] == seconds


def test_durations_are_judged_in_seconds_and_shown_as_durations():
    frame = pl.DataFrame({"call": [timedelta(minutes=m) for m in (4, 5, 6, 5, 4, 6, 5, 1563)]})
    result = farout.scan(frame, "iqr")
    assert result.findings["value"].to_list() == [1563 * 60]
    assert "call is 26:03:00" in result.findings["reason"][0]
    assert "0:04:00" in str(result)
    assert "93780" not in str(result)


def test_padded_days_with_a_word_after_them_are_read(tmp_path):
    lines = [f"{day:02} de marzo,{10 * day}" for day in range(1, 31)]
    (tmp_path / "t.csv").write_text("\n".join(["dia,casos", *lines]))
    assert farout.scan(tmp_path / "t.csv").rows == 30
