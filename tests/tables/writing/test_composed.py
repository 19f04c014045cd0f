import csv
import datetime as dt
import gzip
import json
import resource

import fastexcel
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from farout.errors import OptionError, OutputError
from farout.tables.writing.composed import write_table

TABLE = pl.DataFrame(
    {"n": [1, None, 3], "x": [0.1 + 0.2, 1e-300, None], "s": ['a,"b"', None, "é\n"]}
)
READERS = {
    "csv": pl.read_csv,
    "csv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes())),
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "jsonl": pl.read_ndjson,
    "parquet": pl.read_parquet,
    "arrow": pl.read_ipc,
    "xlsx": pl.read_excel,
}
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("table", [TABLE, TABLE.lazy()])
def test_every_format_reads_back_to_the_last_digit(tmp_path, ending, table):
    write_table(table, path := tmp_path / f"t.{ending}")
    assert_frame_equal(READERS[ending](path), TABLE, check_exact=True)


def test_no_rows_still_give_a_header(tmp_path):
    write_table(TABLE.clear().lazy(), path := tmp_path / "t.csv")
    assert path.read_text() == "n,x,s\n"


def test_text_in_a_csv_cannot_run_and_numbers_are_left_alone(tmp_path):
    texts = [*FORMULAS, "-5", "-", "a=b"]
    write_table(pl.DataFrame({"=name": texts, "n": [-1] * 9}), path := tmp_path / "t.csv")
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["'=name", "n"]
    assert rows == [[f"'{text}" if text in FORMULAS else text, "-1"] for text in texts]


def test_text_in_a_workbook_stays_text_unchanged(tmp_path):
    texts = [*FORMULAS, "#N/A", "<&>", "bell\x07", "_x0041_", "a\r\nb"]
    write_table(pl.DataFrame({"=name": texts}), path := tmp_path / "t.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}
    read = fastexcel.read_excel(path).load_sheet(0, header_row=None).to_polars()
    assert read.to_series().to_list() == ["=name", *texts]


def test_a_workbook_gets_real_dates_and_text_for_what_a_number_would_lose(tmp_path):
    row = (dt.date(2020, 2, 29), dt.datetime(2020, 1, 1, 3, 4, 5), 2**62, float("inf"), True)
    write_table(pl.DataFrame([row], orient="row"), path := tmp_path / "t.xlsx")
    _, read = openpyxl.load_workbook(path).active.values
    assert read == (dt.datetime(2020, 2, 29), row[1], str(2**62), "inf", True)


def test_nested_and_binary_columns_become_json_and_hexadecimal(tmp_path):
    table = pl.DataFrame({"^b.*$": [b"\xff"], "*": [[b"a"]], "r": [{"k": b"b", "n": 1}]})
    write_table(table, tmp_path / "t.csv")
    write_table(table, tmp_path / "t.jsonl")
    expected = {"^b.*$": "ff", "*": ["61"], "r": {"k": "62", "n": 1}}
    assert json.loads((tmp_path / "t.jsonl").read_text()) == expected
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert row == {"^b.*$": "ff", "*": '["61"]', "r": '{"k":"62","n":1}'}


@pytest.mark.parametrize(
    "table", [pl.LazyFrame({"n": pl.int_range(2**20, eager=True)}), pl.DataFrame(["x" * 40_000])]
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, table):
    with pytest.raises(OutputError, match=r"Write \.csv or \.parquet"):
        write_table(table, tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t.docx", "t", "t.parquet.gz"])
def test_an_unknown_ending_is_refused(tmp_path, name):
    with pytest.raises(OptionError, match="which format"):
        write_table(TABLE, tmp_path / name)


@pytest.mark.parametrize("ending", READERS)
def test_running_out_of_room_harms_no_existing_file(tmp_path, ending):
    (path := tmp_path / f"t.{ending}").write_text("old")
    table = pl.DataFrame({"n": pl.int_range(200_000, eager=True).hash()})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(OutputError, match="too large"):
            write_table(table, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
