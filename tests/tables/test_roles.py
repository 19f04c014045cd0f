from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import farout
from farout.engine.table import Table
from farout.tables.batch import encode

ROWS = 200
rng = np.random.default_rng(0)
CLOCK = rng.integers(5, 24, ROWS) * 100 + rng.integers(0, 60, ROWS)


def roles(table, **options):
    return dict(farout.scan(table, "iqr", **options).columns.select("name", "role").rows())


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("price", rng.lognormal(size=ROWS), "measure"),
        ("paid", rng.integers(0, 10**6, ROWS), "measure"),
        ("children", rng.poisson(1.5, ROWS), "measure"),
        ("number_of_calls", rng.poisson(9, ROWS), "measure"),
        ("income", np.sort(rng.integers(0, 10**6, ROWS)), "measure"),
        ("years_served", rng.integers(0, 40, ROWS), "measure"),
        ("dose", [5] * (ROWS - 1) + [80], "measure"),
        ("smoker", rng.integers(0, 2, ROWS), "flag"),
        ("rare", [0] * (ROWS - 1) + [1], "flag"),
        ("sex", rng.choice(["f", "m"], ROWS), "flag"),
        ("ok", rng.random(ROWS) < 0.5, "flag"),
        ("region", rng.choice(["north", "south", "east"], ROWS), "category"),
        ("month", rng.integers(1, 13, ROWS), "category"),
        ("status_code", rng.choice([200, 404, 500], ROWS), "category"),
        ("n", rng.permutation(ROWS) + 1, "identifier"),
        ("CustomerID", rng.integers(0, 10**5, ROWS), "identifier"),
        ("ZIP code", rng.integers(10**4, 10**5, ROWS), "identifier"),
        ("postcode", rng.integers(10**3, 10**4, ROWS) * 1.0, "identifier"),
        ("card", rng.integers(10**11, 10**12, ROWS), "identifier"),
        ("Year", rng.integers(1990, 2020, ROWS), "identifier"),
        ("key", [f"K{n}" for n in range(ROWS)], "identifier"),
        ("day", [date(2020, 1, 1) + timedelta(n) for n in range(ROWS)], "date"),
        ("remark", [f"seen {n} times" for n in range(ROWS)], "text"),
        ("dep_time", CLOCK, "identifier"),
        ("off", CLOCK, "identifier"),
        ("stamp", CLOCK * 100 + rng.integers(0, 60, ROWS), "identifier"),
        ("dep_time", [*CLOCK[1:], 1275], "measure"),
        ("air_time", rng.integers(20, 700, ROWS), "measure"),
        ("time", rng.integers(1, 40, ROWS) * 50, "measure"),
        ("systolic", [*rng.integers(100, 160, ROWS - 1), 1200], "measure"),
        ("minute", rng.integers(0, 60, ROWS), "identifier"),
        ("minute", [*rng.integers(2, 6, ROWS - 1), 55], "measure"),
        ("pickup_hour", rng.integers(0, 24, ROWS), "category"),
        ("calls_per_hour", rng.integers(0, 24, ROWS), "measure"),
        ("wind_dir", rng.integers(0, 37, ROWS) * 10, "identifier"),
        ("Bearing", rng.uniform(0, 360, ROWS), "identifier"),
        ("wind_dir", [*rng.uniform(0, 360, ROWS - 1), 999], "measure"),
        ("bearing_temp", rng.normal(70, 3, ROWS), "measure"),
        ("Subject", rng.integers(1, 30, ROWS), "category"),
        ("patient_id", rng.integers(1, 30, ROWS), "category"),
        ("weather_station", rng.choice([3, 44, 78, 1048, 5705], ROWS), "category"),
        ("run", rng.choice([10509, 10821, 10828, 10904, 11023], ROWS), "category"),
        ("cents", rng.choice([1099, 1149, 1199, 1250], ROWS), "measure"),
        ("school", rng.binomial(18, 0.7, ROWS), "measure"),
        ("hospital", rng.poisson(0.6, ROWS), "measure"),
        ("family", [*rng.integers(1, 5, ROWS - 1), 40], "measure"),
        ("price_unit", rng.choice([3, 5, 12, 40], ROWS), "measure"),
        ("built", rng.integers(1890, 2020, ROWS), "identifier"),
        ("year", rng.integers(70, 93, ROWS), "identifier"),
        ("grams", rng.normal(2000, 6, ROWS).round(), "measure"),
        ("revenue", rng.integers(10**8, 10**9, ROWS), "measure"),
        ("assets", [*rng.integers(10**11, 2 * 10**11, ROWS - 1), 9 * 10**11], "measure"),
        ("visitors", rng.integers(190_000, 210_000, ROWS), "measure"),
        ("created", rng.integers(16 * 10**8, 17 * 10**8, ROWS), "identifier"),
        ("Order date", rng.integers(45_000, 45_300, ROWS), "identifier"),
        ("version", [f"1.{n % 12 + 1}.{n % 20 + 10}" for n in range(ROWS)], "category"),
    ],
)
def test_a_role_follows_from_name_and_values(name, values, role):
    assert roles(pl.DataFrame({name: values, "x": rng.normal(size=ROWS)}))[name] == role


def test_naming_a_column_makes_it_a_measure_and_leaves_out_the_rest():
    table = pl.DataFrame({"zip": [*range(100, 299), 9999], "x": [*range(2, 400, 2), 9999]})
    assert farout.scan(table, "iqr").findings["column"].to_list() == ["x"]
    assert farout.scan(table, "iqr", columns=" ZIP ").findings["column"].to_list() == ["zip"]
    with pytest.raises(farout.InputError, match="no measure"):
        farout.scan(table, "iqr", ignore="x")


def test_one_stray_value_in_a_long_flag_makes_it_a_measure():
    values = np.tile([0, 1], 100_000)
    values[123_457] = 900
    assert farout.scan({"x": values}, "iqr").findings["row"].to_list() == [123_457]


def test_bare_numbers_are_never_keys():
    assert set(roles(np.arange(100).reshape(2, 50).T).values()) == {"measure"}


def test_one_value_beyond_the_sample_makes_a_month_a_measure():
    values = np.tile(np.arange(1, 13), 20_000)
    values[123_457] = 900
    assert farout.scan({"month": values}, "iqr").findings["row"].to_list() == [123_457]


def test_numbers_that_are_not_judged_get_a_note_whose_advice_works():
    table = pl.DataFrame({"off": CLOCK, "zip": CLOCK + 10**4, "x": rng.normal(size=ROWS)})
    assert farout.scan(table, "iqr").notes == [
        'Not judged: "off" (clock times); "zip" (keys or codes). '
        "To judge one, name it in --columns."
    ]
    assert farout.scan(table, "iqr", ignore=["off", "zip"]).notes == []
    assert roles(table, columns="off")["off"] == "measure"


def test_a_named_column_of_words_is_context():
    table = {"shop": ["a", "b", "c"] * 4, "x": [5, 6, 7] * 3 + [5, 6, 700]}
    result = farout.scan(table, "iqr", columns=["shop", "x"])
    assert result.findings["value"].to_list() == [700]
    assert '"shop"' in result.notes[0]


DAYS = [datetime(2023, 12, 20) + timedelta(n) for n in range(24)]
MONTHS = [datetime(2023 + n // 12, n % 12 + 1, 1) for n in range(24)]
QUARTERS = [datetime(2018 + n // 4, n % 4 * 3 + 1, 1) for n in range(24)]
HOURS = [datetime(2010, 12, 1, 8, 26) + timedelta(hours=7 * n) for n in range(24)]
MONDAYS = [datetime(2020, 11, 2) + timedelta(weeks=n) for n in range(24)]


@pytest.mark.parametrize(
    ("moments", "form"),
    [
        (DAYS, "{0:%Y%m%d}"),
        (DAYS, "{0:%Y-%m-%d}"),
        (DAYS, "{0.month}/{0.day}/{0:%y}"),
        (DAYS, "{0:%d.%m.%y}"),
        (DAYS, "{0:%d-%b-%y}"),
        (MONTHS, "{0:%Y%m}"),
        (MONTHS, "{0:%Y-%m}"),
        (MONTHS, "{0:%YM%m}"),
        (MONTHS, "{0:%d/%m/%Y}"),
        (MONTHS, "{0:%m/%d/%Y}"),
        (MONTHS, "{0:%B %Y}"),
        (MONTHS, "{0:%Y %b}"),
        (MONTHS, "{0:%b-%y}"),
        (QUARTERS, "{0.year} Q{1}"),
        (QUARTERS, "Q{1} {0.year}"),
        (MONDAYS, "{0:%G-W%V}"),
        (HOURS, "{0.month}/{0.day}/{0.year} {0.hour}:{0:%M}"),
        (HOURS, "{0:%Y-%m-%dT%H:%M:%SZ}"),
    ],
)
def test_dates_in_any_spelling_are_dates_and_keep_their_text(moments, form, tmp_path):
    cells = [form.format(each, each.month // 3 + 1) for each in moments]
    frame = pl.DataFrame({"when": cells, "x": [*np.linspace(1, 2, 23).round(2), 99]})
    frame.write_csv(path := tmp_path / "in.csv")
    days = [(each - datetime(1970, 1, 1)) / timedelta(1) for each in moments]
    for given in (frame, path):
        table = Table.open(given)
        assert table.layout[0].role == "date"
        assert encode(table.sample, table.layout).column(0) == pytest.approx(days, abs=1e-6)
    farout.scan(path, "iqr").clean("drop").write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == path.read_text().splitlines()[:-1]


def test_a_vast_value_among_numbers_the_size_of_dates_is_found():
    amounts = np.append(np.random.default_rng(1).integers(300_000, 900_000, ROWS), 1e30)
    assert farout.scan(pl.DataFrame({"amount": amounts})).flagged[-1]
