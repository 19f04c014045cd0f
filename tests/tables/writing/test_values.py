import datetime as dt
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from farout.tables.source import FramePart, Source
from farout.tables.writing.undo import undo

NAN, INF = float("nan"), float("inf")
AWKWARD = pl.DataFrame(
    {
        "x": [NAN, None, INF, 0.1 + 0.2, 5.0, 6.0],
        "^n.*$": pl.Series([2**63 - 1, 1, None, 3, 4, 5], dtype=pl.Int64),
        "*": pl.Series([1.1, 2.2, None, 4, 5, 6], dtype=pl.Float32),
        "text": ["", None, "007", "=1", "a\r\nb", "NA"],
        "bytes": [b"\xff", b"", None, b"a", b"b", b"c"],
        "list": [[1], [], None, [None], [2], [3]],
        "record": [{"a": 1}, None, {"a": None}, {"a": 2}, {"a": 3}, {"a": 4}],
        "money": [Decimal("1.50")] * 6,
        "when": pl.Series([dt.datetime(2020, 1, 1)] * 6).dt.replace_time_zone("Asia/Tokyo"),
        "lasts": [dt.timedelta(microseconds=1)] * 6,
        "grade": pl.Series(list("abcabc"), dtype=pl.Enum(list("cba"))),
        "kind": pl.Series(list("pqpqpq"), dtype=pl.Categorical),
        "nothing": [None] * 6,
    }
)
EDITS = {"x": {2: 1.0, 4: None}, "^n.*$": {0: 2}}
ENDINGS = ["parquet", "arrow", "csv", "tsv.gz", "jsonl", "xlsx"]


def in_parts(frame, size):
    parts = [FramePart(part) for part in frame.iter_slices(size)]
    return Source(name="the table", schema=frame.schema, parts=parts)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("size", [6, 2, 1])
def test_any_table_comes_back_from_any_format_value_for_value(tmp_path, treat, ending, size):
    changes = EDITS | {"*": pl.Series(list("uvwxyz"))}
    out = tmp_path / f"out.{ending}"
    treat(in_parts(AWKWARD, size), out, changes, drop=[1, 5], added={"odd": [True] * 6})
    restored = pl.read_parquet(undo(out, tmp_path / "back.parquet"))
    assert restored.schema == AWKWARD.schema
    assert repr(restored.rows()) == repr(AWKWARD.rows())


@pytest.mark.parametrize("to", ENDINGS)
@pytest.mark.parametrize("start", ["parquet", "arrow", "csv", "jsonl", "xlsx"])
def test_every_format_converts_to_every_other(tmp_path, treat, start, to):
    table = pl.DataFrame({"id": ["a1", "b2", "c3", "d4"], "x": [1.5, 2.5, 300.5, 4.5]})
    path = tmp_path / f"in.{start}"
    if start == "xlsx":
        book = openpyxl.Workbook()
        for row in [table.columns, *table.rows()]:
            book.active.append(row)
        book.save(path)
    else:
        getattr(table, f"write_{POLARS_NAMES.get(start, start)}")(path)
    out = treat(path, tmp_path / f"out.{to}", {"x": {2: 3.5}}, drop=[0]).path
    assert read(out).rows() == [("b2", 2.5), ("c3", 3.5), ("d4", 4.5)]
    assert_frame_equal(read(undo(out, tmp_path / f"back.{start}")), table)


POLARS_NAMES = {"arrow": "ipc", "jsonl": "ndjson", "xlsx": "excel"}


def read(path):
    if path.name.endswith(".tsv.gz"):
        return pl.read_csv(path, separator="\t")
    return getattr(pl, f"read_{POLARS_NAMES.get(path.suffix[1:], path.suffix[1:])}")(path)


@pytest.fixture
def from_pandas(tmp_path):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 300, 4], "Int64"),
            "size": pd.Categorical(list("LSLM"), ["S", "M", "L", "XL"], ordered=True),
        },
        index=pd.Index(list("pqrs"), name="key"),
    )
    frame.attrs["unit"] = "kg"
    frame.to_parquet(tmp_path / "in.parquet")
    return frame


def test_pandas_finds_its_index_types_and_order_of_categories(tmp_path, treat, from_pandas):
    out = treat(tmp_path / "in.parquet", tmp_path / "out.parquet", {"n": {2: 3}}, drop=[3]).path
    pd.testing.assert_frame_equal(pd.read_parquet(out), from_pandas.replace(300, 3)[:3])
    restored = pd.read_parquet(undo(out, tmp_path / "back.parquet"))
    pd.testing.assert_frame_equal(restored, from_pandas)
    assert restored.attrs == {"unit": "kg"}


def test_an_arrow_file_keeps_its_index_and_categories(tmp_path, treat, from_pandas):
    from_pandas.to_feather(tmp_path / "in.arrow")
    out = treat(tmp_path / "in.arrow", tmp_path / "out.arrow", {"n": {2: 3}}, drop=[3]).path
    pd.testing.assert_frame_equal(pd.read_feather(out), from_pandas.replace(300, 3)[:3])
    pd.testing.assert_frame_equal(pd.read_feather(undo(out, tmp_path / "back.arrow")), from_pandas)


def test_pandas_reads_a_column_that_changed_type_and_an_added_one(tmp_path, treat, from_pandas):
    labels = ["low", None, "high", "low"]
    out = tmp_path / "out.parquet"
    treat(tmp_path / "in.parquet", out, {"n": pl.Series(labels)}, added={"odd": [True] * 4})
    assert pd.read_parquet(out).loc["r"].to_dict() == {"n": "high", "size": "L", "odd": True}
    restored = pd.read_parquet(undo(out, tmp_path / "back.parquet"))
    pd.testing.assert_frame_equal(restored, from_pandas)


def test_parts_with_different_categories_go_to_one_file(tmp_path, treat):
    (parts := tmp_path / "parts").mkdir()
    for kind in "ba":
        pd.DataFrame({"kind": pd.Categorical([kind])}).to_parquet(parts / f"{kind}.parquet")
    out = treat(parts, tmp_path / "out.parquet").path
    assert pd.read_parquet(out)["kind"].tolist() == ["a", "b"]


def test_what_a_conversion_leaves_behind_comes_back_on_undoing(tmp_path, treat):
    original = ("Größen\n\na;x\n" + "p;1,50\n" * 30 + "q;oops\n").encode("utf-16")
    (tmp_path / "in.csv").write_bytes(original)
    written = treat(tmp_path / "in.csv", tmp_path / "out.parquet", drop=[0])
    assert "without any titles" in written.notes[0]
    assert undo(written.path, tmp_path / "back.csv").read_bytes() == original
    restored = pl.read_parquet(undo(written.path, tmp_path / "back.parquet"))
    assert restored["x"].to_list() == ["1.5"] * 30 + ["oops"]


def test_a_row_that_could_not_be_read_keeps_its_text_in_a_tsv(tmp_path, treat):
    (tmp_path / "in.csv").write_text("x,who\n" + "1.50,Ann\n" * 9 + "2.50,Smith,John,Jr\n")
    assert (
        treat(tmp_path / "in.csv", tmp_path / "out.tsv")
        .path.read_text()
        .endswith("1.50\tAnn\n2.50\tSmith,John,Jr\n")
    )
