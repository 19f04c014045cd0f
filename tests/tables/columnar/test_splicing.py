import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import farout
from farout.tables.columnar import editing


@pytest.mark.parametrize("treat", ["clip", "blank"])
@pytest.mark.parametrize("plain", [True, False], ids=["by Polars", "by PyArrow"])
def test_a_spliced_column_is_written_as_a_copied_one_is(tmp_path, monkeypatch, treat, plain):
    values = np.random.default_rng(0).uniform(10, 90, 300).round(2)
    values[[0, 1, 150, 299]] += 5000
    frame = pl.DataFrame({"price": values, "units": values.astype(int), "text": values})
    table = frame.with_columns(pl.col("text").cast(pl.String), pl.col("price").shift()).to_arrow()
    if not plain:
        table = table.append_column("cost", table["text"].cast(pa.decimal128(9, 2)))
    pq.write_table(table, source := tmp_path / "in.parquet", row_group_size=70)
    for name, rows in (("spliced", 0), ("copied", 1000)):
        monkeypatch.setattr(editing, "ROWS_PER_SPLICE", rows)
        farout.scan(source, "iqr").clean(treat).write(tmp_path / f"{name}.parquet")
    spliced, copied = (pq.read_table(tmp_path / f"{n}.parquet") for n in ("spliced", "copied"))
    assert spliced.equals(copied)
    assert pl.from_arrow(spliced)["units"].max() < 200
    farout.undo(tmp_path / "spliced.parquet", tmp_path / "back.parquet")
    assert pq.read_table(tmp_path / "back.parquet").equals(pq.read_table(source))
