import gzip
import io
import pickle
import sys
from datetime import date

import polars as pl
import pytest

import farout
from farout.errors import InputError, OptionError
from farout.tables.files.options import Reading
from farout.tables.opening import open_path

FRAME = pl.DataFrame(
    {
        "n": range(300),
        "^x.*$": [None, 1.5, 2.25] * 100,
        "word": ["a", None, "c"] * 100,
        "day": [date(2024, 1, 2)] * 300,
    }
)
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": lambda frame, path: frame.write_parquet(path, row_group_size=50),
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "jsonl": pl.DataFrame.write_ndjson,
}


@pytest.mark.parametrize("memory", ["1024", "0.004"])
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_reads_held_or_streamed(tmp_path, read_path, monkeypatch, format, memory):
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    WRITERS[format](FRAME, tmp_path / "plain")
    path = (tmp_path / "plain").rename(tmp_path / f"data [1]*.{format}")
    table = read_path(path)
    assert table.frame.equals(FRAME)
    assert table.source.held == (memory == "1024")
    assert table.source.parts[0].read(["^x.*$", "n"]).row(1) == (1.5, 1)


@pytest.mark.parametrize("memory", ["1024", "0.004"])
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_reads_from_standard_input(read_path, monkeypatch, format, memory):
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    WRITERS[format](FRAME, buffer := io.BytesIO())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(buffer.getvalue())))
    table = read_path("-")
    assert table.frame.equals(FRAME)
    assert table.source.parts[0].path is None


@pytest.mark.parametrize("format", WRITERS)
def test_parts_read_in_natural_order_without_hidden_files(tmp_path, read_path, format):
    for number, start in ((1, 0), (2, 100), (10, 200)):
        WRITERS[format](FRAME.slice(start, 100), tmp_path / f"part-{number}.{format}")
    for other in ("_SUCCESS", f".part-1.{format}", "part-1.changes.jsonl"):
        (tmp_path / other).write_text("not a part")
    for given in (tmp_path, tmp_path / "*", tmp_path / f"part-*.{format}"):
        table = read_path(given)
        assert table.frame.equals(FRAME)
        assert table.source.folder == tmp_path


@pytest.mark.parametrize("format", ["csv", "parquet", "jsonl"])
def test_another_mapper_does_the_reading_and_nothing_is_held(tmp_path, format):
    returned = []

    def far_away(work, items, label=None):
        for item in items:
            returned.append(pickle.dumps(pickle.loads(pickle.dumps(work))(item)))
            yield pickle.loads(returned[-1])

    frame = pl.DataFrame({"x": range(200_000)}).select(pl.col("x").sqrt())
    WRITERS[format](frame, path := tmp_path / f"data.{format}")
    source = open_path(path, Reading(), far_away)
    assert not source.held
    assert 0 < sum(map(len, returned)) < path.stat().st_size / 10
    assert pl.concat([part.read() for part in source.parts]).equals(frame)


def test_integers_floats_and_empty_columns_are_one_type_in_text_parts(tmp_path, read_path):
    (tmp_path / "a.csv").write_text("x,y\n1,\n2,\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"x,y\n2.5,7\nlost,8\n4,9\n"))
    (tmp_path / "c.csv").write_text("x,y\n")
    (tmp_path / "d.csv").touch()
    table = read_path(tmp_path)
    assert table.columns == {"x": [1, 2, 2.5, None, 4], "y": [None, None, 7, 8, 9]}
    assert table.lines == [2, 3, 2, 3, 4]
    assert '"lost" on line 3 of b.csv.gz' in table.notes
    assert "1 empty file: d.csv" in table.notes


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"x": [1, 2], "z": [1, 2]}, 'lacks "y" and adds "z"'),
        ({"x": [1, 2], "y": ["a", "b"]}, '"y"'),
    ],
)
def test_a_part_that_differs_is_named(tmp_path, read_path, format, odd, message):
    WRITERS[format](pl.DataFrame({"x": [1, 2], "y": [3, 4]}), tmp_path / f"a.{format}")
    WRITERS[format](pl.DataFrame(odd), tmp_path / f"b.{format}")
    with pytest.raises(InputError, match=message) as caught:
        read_path(tmp_path)
    assert f"b.{format}" in str(caught.value)


@pytest.mark.parametrize("kept", [0, 2, 60])
def test_a_damaged_part_is_named(tmp_path, read_path, kept):
    FRAME.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:kept])
    with pytest.raises(InputError, match=r"b\.parquet"):
        read_path(tmp_path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(b"a,b\n" * 999, mtime=0)[:30], "Cannot read table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not Parquet, Arrow, a workbook or text"),
        (b"<html><table><tr><td>1</td></tr></table></html>", "is HTML"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Cannot read .* as a workbook"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (b'[{"a": 1}]', "one object on each line"),
        (b'{"a": 1}\n\n{"a": \n{"a": 3}\n', "line 3"),
    ],
)
def test_a_file_that_is_no_table_gets_a_clear_error(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_path_that_is_not_there_is_named(tmp_path, read_path):
    with pytest.raises(InputError, match=r"No file .*absent\.csv"):
        read_path(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no table"):
        read_path(tmp_path)
    with pytest.raises(InputError, match="Download it first"):
        read_path(f"file://{tmp_path}/data.csv")


def test_only_a_workbook_has_sheets(read):
    with pytest.raises(OptionError, match="not a workbook"):
        read("a\n1\n", sheet="Sales")


def test_json_lines_keep_lines_late_keys_and_stray_words(read):
    text = '{"x": 1}\n\n{"x": 2.5, "y": [1]}\n{"x": "lost"}\r\n{"x": 4}'
    table = read(text, "data.jsonl")
    assert table.columns == {"x": [1, 2.5, None, 4], "y": [None, [1], None, None]}
    assert table.lines == [1, 3, 4, 5]
    assert '"lost" on line 4' in table.notes


def test_a_key_of_json_lines_may_be_empty(tmp_path):
    (tmp_path / "t.jsonl").write_text(
        "".join(f'{{"": {x}, "y": 1}}\n' for x in [3, 1, 2, 4, 2, 90])
    )
    assert farout.scan(tmp_path / "t.jsonl", "iqr").findings["column", "value"].rows() == [("", 90)]
