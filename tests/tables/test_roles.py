from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import farout

ROWS = 200
rng = np.random.default_rng(0)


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
