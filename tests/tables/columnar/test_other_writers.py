"""Files from pandas and DuckDB that they must be able to open again."""

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import farout

VALUES = [10.0, 11, 12, 10, 11, 500, 12, 11, 10, 12]


@pytest.mark.parametrize("labels", [[2022, 2023], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])])
def test_pandas_opens_a_flagged_file_whose_labels_were_no_text(tmp_path, labels):
    pd.DataFrame(zip(VALUES, VALUES, strict=True), columns=labels).to_parquet(tmp_path / "in.pq")
    farout.scan(tmp_path / "in.pq", "iqr").clean("flag").write(tmp_path / "out.pq")
    assert pd.read_parquet(tmp_path / "out.pq")["outlier"].sum() == 1
    farout.undo(tmp_path / "out.pq", tmp_path / "back.pq")
    assert list(pd.read_parquet(tmp_path / "back.pq").columns) == list(labels)


@pytest.mark.parametrize("treatment", ["drop", "clip"])
def test_the_parts_of_a_folder_keep_one_schema(tmp_path, treatment):
    (tmp_path / "in").mkdir()
    table = pd.DataFrame({"x": VALUES})
    for start in (0, 5):
        table[start : start + 5].to_parquet(tmp_path / "in" / f"{start}.parquet")
    farout.scan(tmp_path / "in", "iqr").clean(treatment).write(tmp_path / "out")
    farout.undo(tmp_path / "out", tmp_path / "back")
    names = {
        folder: {
            tuple(pq.read_schema(each).names) for each in (tmp_path / folder).glob("*.parquet")
        }
        for folder in ("out", "back")
    }
    assert names["back"] == {("x",)}
    assert names["out"] == {("__index_level_0__", "x") if treatment == "drop" else ("x",)}


@pytest.mark.parametrize("ids", ["", "(FIELD_IDS 'auto')"])
def test_an_interval_stays_one(tmp_path, monkeypatch, ids):
    monkeypatch.chdir(tmp_path)
    spans = "CASE WHEN x <> 12 THEN to_months(1) + to_days(2) + to_hours(x::int) END"
    duckdb.sql(
        f"COPY (SELECT x::double x, {spans} wait FROM unnest({VALUES}) t(x)) TO 'in.parquet' {ids}"
    )
    farout.scan("in.parquet", "iqr").clean("drop").write("out.parquet")
    farout.undo("out.parquet", "back.parquet")
    rows = {name: duckdb.sql(f"FROM '{name}.parquet'").fetchall() for name in ("in", "out", "back")}
    assert rows["back"] == rows["in"]
    assert rows["out"] == [row for row in rows["in"] if row[0] != 500]


def test_strings_in_parquet_are_judged_and_written_back_as_strings(tmp_path):
    table = pd.DataFrame({"x": [f"${each:,.2f}" for each in VALUES], "day": "01/31/2024"})
    table.to_parquet(tmp_path / "in.parquet")
    farout.scan(tmp_path / "in.parquet", "iqr").clean("median").write(tmp_path / "out.parquet")
    table.loc[5, "x"] = "$11.00"
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), table)
