import datetime as dt
import os
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import farout

X = [1.0, 2, 3, 4, 5, 6, 7, 8, 9, 90]


@pytest.fixture(params=["held", "streamed"])
def clean(request, tmp_path, monkeypatch):
    """Treats in.parquet, and gives the output and the file that undoing restores."""
    if request.param == "streamed":
        monkeypatch.setenv("FAROUT_MEMORY", "0.0001")

    def clean(treat, to="parquet", start="parquet"):
        cleaned = farout.scan(tmp_path / f"in.{start}", "iqr", columns="x").clean(treat)
        out = cleaned.write(tmp_path / f"out.{to}").path
        return out, farout.undo(out, tmp_path / f"back.{start}", overwrite=True)

    return clean


@pytest.mark.parametrize(
    ("when", "unit"), [(dt.datetime(9999, 12, 31), "us"), (pd.Timestamp(10**18 + 1), "ns")]
)
def test_int96_timestamps_keep_their_years_and_nanoseconds(tmp_path, clean, when, unit):
    table = pa.table({"x": X, "until": pa.array([when] * 10, pa.timestamp(unit))})
    pq.write_table(table, tmp_path / "in.parquet", flavor="spark", store_schema=False)
    for path in clean("drop"):
        file = pq.ParquetFile(path, coerce_int96_timestamp_unit=unit)
        assert set(file.read()["until"].to_pylist()) == {when}
        assert file.schema.column(1).physical_type == "INT96"
    assert when.isoformat() in clean("clip", "csv")[0].read_text()


@pytest.mark.parametrize("index", [pd.RangeIndex(100, 110, name="id"), pd.RangeIndex(50, 0, -5)])
def test_an_index_that_is_stored_as_a_range_is_kept(tmp_path, clean, index):
    frame = pd.DataFrame({"x": X[::-1]}, index)
    frame.to_parquet(tmp_path / "in.parquet")
    out, back = clean("drop")
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame.iloc[1:])
    pd.testing.assert_frame_equal(pd.read_parquet(back), frame, check_index_type=True)
    assert pq.read_schema(clean("clip")[0]).names == pq.read_schema(back).names == ["x"]
    assert pd.read_csv(clean("drop", "csv")[0], index_col=0).index.tolist() == list(index[1:])
    dropped = farout.scan(pa.Table.from_pandas(frame), "iqr").clean("drop").data
    pd.testing.assert_frame_equal(dropped.to_pandas(), frame.iloc[1:])


@pytest.mark.parametrize("other", [pa.string(), pa.decimal128(5, 0)], ids=str)
def test_field_ids_metadata_not_null_flags_and_the_codec_are_kept(tmp_path, clean, other):
    fields = [
        pa.field("x", pa.float64(), False, {"PARQUET:field_id": "7", "unit": "kg"}),
        pa.field("y", other, False, {"PARQUET:field_id": "8"}),
    ]
    schema = pa.schema(fields, {"owner": "stores"})
    table = pa.table({"x": X, "y": ["1"] * 10}).cast(schema)
    pq.write_table(table, tmp_path / "in.parquet", compression="gzip")
    for path in clean("clip"):
        assert pq.read_schema(path).equals(schema, check_metadata=True)
        assert "required double field_id=7 x" in str(pq.ParquetFile(path).schema)
        assert pq.read_metadata(path).row_group(0).column(0).compression == "GZIP"
    out, back = clean("blank")
    assert [field.nullable for field in pq.read_schema(out)] == [True, False]
    assert pq.read_table(back).equals(table)


def test_byte_stream_split_decimals_are_read(tmp_path, clean):
    table = pa.table({"x": pa.array(map(Decimal, X), pa.decimal128(9, 2))})
    pq.write_table(table, tmp_path / "in.parquet", use_dictionary=False, use_byte_stream_split=True)
    assert pq.read_table(clean("clip")[0])["x"][9].as_py() == Decimal("15.50")


def test_a_stream_stays_a_stream(tmp_path, clean):
    table = pa.table({"x": X})
    with pa.ipc.new_stream(tmp_path / "in.arrow", table.schema) as stream:
        stream.write_table(table)
    out, back = clean("drop", "arrow", "arrow")
    assert pa.ipc.open_stream(out.read_bytes()).read_all().equals(table[:9])
    assert pa.ipc.open_stream(back.read_bytes()).read_all().equals(table)


@pytest.mark.parametrize("change", ["replaced", "replaced unseen", "removed", "cut short"])
@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_a_streamed_file_that_changes_after_the_scan_is_refused(
    tmp_path, monkeypatch, ending, change
):
    def save(values):
        frame = pd.DataFrame({"x": values})
        (frame.to_parquet if ending == "parquet" else frame.to_feather)(
            path, compression=None if ending == "parquet" else "uncompressed"
        )

    monkeypatch.setenv("FAROUT_MEMORY", "0.0001")
    path = tmp_path / f"in.{ending}"
    save(X)
    cleaned, before = farout.scan(path, "iqr").clean("blank"), path.stat()
    if change == "removed":
        path.unlink()
    elif change == "cut short":
        os.truncate(path, 100)
    else:
        save(X[::-1])
        os.utime(path, ns=(0, before.st_mtime_ns + (change == "replaced") * 10**9))
    with pytest.raises(farout.InputError, match=r"changed since|Cannot read"):
        cleaned.write(tmp_path / "out.parquet")
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.parametrize("kept", [4, 8, 200, -3])
def test_a_truncated_file_is_explained(tmp_path, kept):
    pq.write_table(pa.table({"x": X}), path := tmp_path / "in.parquet")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(farout.InputError, match=r"Cannot read in\.parquet as Parquet"):
        farout.scan(path)


def test_parts_of_int96_agree_on_a_unit_and_never_lose_nanoseconds(tmp_path, clean):
    def save(name, when):
        table = pa.table({"x": X, "until": [when] * 10})
        if when == fine:
            table = table.set_column(1, "until", pa.array([fine] * 10, pa.timestamp("ns")))
        pq.write_table(table, tmp_path / "in.parts" / name, flavor="spark", store_schema=False)

    (tmp_path / "in.parts").mkdir()
    near, far, fine = dt.datetime(2024, 1, 1), dt.datetime(9999, 12, 31), pd.Timestamp(10**18 + 1)
    save("0.parquet", near)
    save("1.parquet", far)
    out = (
        farout.scan(tmp_path / "in.parts", "iqr").clean("drop").write(tmp_path / "all.parquet").path
    )
    for path in (out, farout.undo(out, tmp_path / "back.parquet")):
        read = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
        assert set(read["until"].to_pylist()) == {near, far}
    save("2.parquet", fine)
    with pytest.raises(farout.OutputError, match="nanoseconds"):
        farout.scan(tmp_path / "in.parts", "iqr").clean("drop").write(out)
