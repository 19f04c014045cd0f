import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import farout
from farout.engine.table import Table

VALUES = [1.5, 2, 3, 4, 5, 6, 7, 8, 9, 90]


@pytest.fixture(params=["pandas", "dask", "parquet"])
def given(request, tmp_path):
    def given(frame):
        if request.param == "parquet":
            frame.to_parquet(tmp_path / "in.parquet")
            return tmp_path / "in.parquet"
        return frame if request.param == "pandas" else dd.from_pandas(frame, 2, sort=False)

    return given


def test_an_index_is_never_judged_or_smoothed_even_if_named(given):
    table = given(pd.DataFrame({"x": VALUES}, pd.Index(VALUES[::-1], name="depth")))
    assert Table.open(table).source.index == ["depth"]
    for options in ({}, {"columns": ["x", "depth"]}):
        assert list(farout.scan(table, "iqr", **options).findings["column"]) == ["x"]
    assert list(farout.smooth(table).bins) == ["x"]


def test_an_index_makes_groups(given):
    index = pd.Index(["a"] * 10 + ["b"] * 10, name="site")
    table = given(pd.DataFrame({"x": [*VALUES, *np.add(VALUES, 100)]}, index))
    assert sorted(farout.scan(table, "iqr", by="site").findings["row"]) == [9, 19]


def test_an_index_predicts(given):
    depth = np.random.default_rng(0).uniform(0, 100, 300)
    heat = 2 * depth + np.random.default_rng(1).normal(0, 1, 300)
    depth[7], heat[7] = 10.5, 150
    table = given(pd.DataFrame({"heat": heat}, pd.Index(depth, name="depth")))
    findings = farout.scan(table).findings
    assert (list(findings["row"]), list(findings["column"])) == ([7], ["heat"])


@pytest.mark.parametrize(
    ("index", "roles"),
    [
        (pd.RangeIndex(10), {}),
        (pd.Index(range(5000, 5070, 7)), {"index": "identifier"}),
        (pd.date_range("2024", periods=10), {"index": "date"}),
        (pd.period_range("2024", periods=10, freq="M", name="month"), {"month": "date"}),
        (pd.Index(VALUES, name="x"), {}),
        (
            pd.MultiIndex.from_product([list("vwxyz"), [0.5, 2.5]], names=["k", "dose"]),
            {"k": "category", "dose": "identifier"},
        ),
    ],
)
def test_the_levels_that_say_something_are_columns(index, roles):
    table = Table.open(pd.DataFrame({"x": VALUES}, index))
    assert table.source.index == list(roles)
    assert {column.name: column.role for column in table.layout} == {"x": "measure"} | roles


def test_a_model_does_not_need_the_index():
    table = pd.DataFrame({"x": VALUES}, pd.date_range("2024", periods=10, name="day"))
    model = farout.fit(table, "iqr")
    for rows in (table.reset_index(drop=True), table["x"].rename(None), table.to_numpy()):
        assert list(model.scan(rows).findings["row"]) == [9]


def test_the_marks_of_flag_are_not_data():
    flagged = farout.scan(pd.DataFrame({"x": VALUES, "outlier": VALUES}), "iqr").clean("flag").data
    roles = {column.name: column.role for column in Table.open(flagged).layout}
    assert [name for name, role in roles.items() if role != "text"] == ["x", "outlier"]
