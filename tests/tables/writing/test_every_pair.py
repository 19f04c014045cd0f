"""Random tables go from every format to every other under every treatment. Readers that share no
code with farout must find just the logged cells changed, and undoing must be exact."""

import csv
import datetime as dt
import json
import math
import os
import uuid
import zipfile
import zlib
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from every_type import ARROW, NOT_IN_PARQUET, PANDAS, ROWS, TEXT, amounts

import farout
from farout.rules.rule import TREATMENTS

SEED = int(os.environ.get("FAROUT_TEST_SEED", 0))
"""With the usual seed, each case writes to half of the outputs in turn; with any other, to all."""
INPUTS = ["parquet", "arrow", "arrows", "Table", "pandas", "csv", "tsv", "jsonl", "xlsx"]
OUTPUTS = ["parquet", "arrow", "csv", "tsv", "jsonl", "xlsx"]
WAYS = [*TREATMENTS, "smooth", "label"]
SEPARATORS = {".csv": ",", ".tsv": "\t"}
MISSING_CODE = -999.0


def dealt(types, start, way):
    """This treatment's share of the types, so that each input meets them all."""
    names = np.random.default_rng([SEED, zlib.crc32(start.encode())]).permutation(list(types))
    rng = np.random.default_rng([SEED, zlib.crc32(f"{start} {way}".encode())])
    x = [MISSING_CODE if n == 120 else n + 0.25 for n in amounts(rng)]
    return x, {name: types[name](rng) for name in names[WAYS.index(way) :: len(WAYS)].tolist()}


def made(start, way, path):
    """What farout is given, what its cells mean, and their text if it is text."""
    if start == "pandas":
        x, columns = dealt(PANDAS, start, way)
        frame = pd.DataFrame({"x": x, **columns})
        frame.index = index = range(5000, 5000 + 7 * ROWS, 7)
        cells = {
            n: [None if gone else v for v, gone in zip(c.array, c.isna(), strict=True)]
            for n, c in frame.items()
        }
        return frame, {"index": list(index), **cells}, None
    if start in ("parquet", "arrow", "arrows", "Table"):
        types = {n: t for n, t in ARROW.items() if start != "parquet" or n not in NOT_IN_PARQUET}
        x, columns = dealt(types, start, way)
        table = pa.table({"x": x, **columns}, metadata={"origin": "test"})
        if start == "Table":
            return table, cells_of(table), None
        if start == "parquet":
            pq.write_table(table, path, row_group_size=5)
        else:
            with (pa.ipc.new_file if start == "arrow" else pa.ipc.new_stream)(
                path, table.schema
            ) as file:
                file.write_table(table, 5)
        return path, read(path), None
    x, columns = dealt(TEXT, start, way)
    columns = {"x": [(f"{value:g}", value) for value in x], **columns}
    columns["label"] = [(f"row {row}",) * 2 for row in range(ROWS)]
    texts, cells = ({n: [cell[at] for cell in c] for n, c in columns.items()} for at in (0, 1))
    rows = list(zip(map(json.loads, texts["x"]), *list(texts.values())[1:], strict=True))
    if start == "xlsx":
        book = openpyxl.Workbook()
        for row in [list(texts), *rows]:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        book.save(path)
    elif start == "jsonl":
        path.write_text("".join(json.dumps(dict(zip(texts, r, strict=True))) + "\n" for r in rows))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=SEPARATORS[path.suffix]).writerows(
                [list(texts), *zip(*texts.values(), strict=True)]
            )
    return path, cells, texts


def read_arrow(path):
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    is_file = path.read_bytes().startswith(b"ARROW1")
    return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(path.read_bytes()).read_all()


def cells_of(table):
    def listed(column):
        if pa.types.is_time(column.type):  # Python's times have no nanoseconds.
            ticks = column.cast(pa.time64("ns")).cast(pa.int64()).to_pylist()
            return [None if each is None else pd.Timedelta(each) for each in ticks]
        if column.type == pa.float32():
            return [None if each is None else np.float32(each) for each in column.to_pylist()]
        if getattr(column.type, "extension_name", "").startswith("pandas."):
            return column.to_pandas().tolist()
        return column.to_pylist()

    return {name: listed(table[name]) for name in table.column_names}


def read(path):
    if path.suffix in SEPARATORS:
        with path.open(newline="", encoding="utf-8") as file:
            names, *rows = csv.reader(file, delimiter=SEPARATORS[path.suffix])
    elif path.suffix == ".xlsx":
        names, *rows = openpyxl.load_workbook(path).active.values
    elif path.suffix == ".jsonl":
        lines = path.read_text("utf-8").splitlines()
        records = [json.loads(line, parse_float=Decimal) for line in lines]
        names, rows = list(records[0]), [list(record.values()) for record in records]
    else:
        return cells_of(read_arrow(path))
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def means(cell, value, noted):
    """Whether a cell that was read stands for the value. `noted`: a note names its column."""
    if value is None or (isinstance(value, str) and not value):
        return cell in (None, "")
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return noted if cell is None else str(float(cell)) == str(float(value))
    if cell is None:
        return False
    if isinstance(value, bool | np.bool_):
        return str(cell).lower() == str(value).lower()
    if isinstance(value, float | np.floating):
        return type(value)(float(cell)) == value
    if isinstance(value, int | np.integer | Decimal):
        return Decimal(str(cell)) == Decimal(str(value))
    if isinstance(value, bytes):
        return cell in (value, value.hex())
    if isinstance(value, dt.timedelta):
        return pd.Timedelta(str(cell) if isinstance(cell, dt.time) else cell) == value
    if isinstance(value, dt.date):
        time, original = pd.Timestamp(cell), pd.Timestamp(value)
        return time == original and (noted or time.utcoffset() == original.utcoffset())
    if isinstance(value, pd.Interval) and isinstance(cell, str | dict) and cell != str(value):
        value = {"left": value.left, "right": value.right}
    if isinstance(value, list | tuple | dict):
        cell = json.loads(cell) if isinstance(cell, str) else cell
        if isinstance(value, dict) and list(cell) != list(value):
            return False
        cells, values = (list(x.values() if isinstance(x, dict) else x) for x in (cell, value))
        return len(cells) == len(values) and all(map(means, cells, values, [noted] * len(cells)))
    assert isinstance(value, str | uuid.UUID | pd.Period | pd.Interval | complex), value
    return (isinstance(cell, str) or not isinstance(value, str)) and str(cell) == str(value)


def holds_new(cell, new, old):
    """The log has a new value as a number, in seconds for a duration; the file, as its column."""
    if new is None or isinstance(new, str):
        return (cell or None) == new
    if isinstance(old, dt.timedelta):
        return abs(pd.Timedelta(cell).value / 1e9 - float(new)) < 1e-6
    return math.isclose(float(str(cell).strip("$").replace(",", "")), new, rel_tol=1e-6)


def check_output(written, cells, texts, way):
    lines = written.log.read_text("utf-8").splitlines()
    changes = [record for record in map(json.loads, lines) if "row" in record]
    edits = {(each["row"], each["column"]): each["new"] for each in changes}
    rows = [row for row in range(ROWS) if (row, None) not in edits]
    found = read(written.path)
    assert [name for name in found if not name.startswith("outlier")] == list(cells)
    assert changes or any(str(mark).lower() == "true" for mark in found["outlier"])
    for name, column in cells.items():
        noted = any(f'"{name}"' in note for note in written.notes)
        for row, cell in zip(rows, found[name], strict=True):
            if (row, name) in edits:
                good = holds_new(cell, edits[row, name], column[row])
            elif way == "label" and isinstance(column[row], float | np.floating):
                good = math.isnan(column[row]) and not cell  # Among labels, NaN is just missing.
            elif texts and (cell == texts[name][row] or written.path.suffix in SEPARATORS):
                good = cell == texts[name][row]
            else:
                good = means(cell, column[row], noted)
            assert good, (written.path.name, name, row, cell, column[row])


def check_undoing(written, given, cells, back):
    farout.undo(written.path, back, overwrite=True)
    if isinstance(given, pd.DataFrame):
        for name, column in read(back).items():
            assert all(map(means, column, cells[name], [False] * ROWS)), (written.path.name, name)
    elif isinstance(given, pa.Table) or back.suffix in (".parquet", ".arrow", ".arrows"):
        original = given if isinstance(given, pa.Table) else read_arrow(given)
        restored = read_arrow(back)
        assert restored.schema.equals(original.schema, check_metadata=True), written.path.name
        assert repr(cells_of(restored)) == repr(cells), written.path.name
    elif back.suffix == ".xlsx":
        with zipfile.ZipFile(back) as restored, zipfile.ZipFile(given) as original:
            assert all(restored.read(name) == original.read(name) for name in original.namelist())
    else:
        assert back.read_bytes() == given.read_bytes()


def treated(given, way):
    if way in ("smooth", "label"):
        return farout.smooth(given, bins=3, to="mean" if way == "smooth" else "label")
    rules = {"columns": {"x": {"missing": [MISSING_CODE]}}} if way == "correct" else None
    return farout.scan(given, "iqr", rules=rules).clean(way)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("start", INPUTS)
def test_only_the_logged_cells_change_and_undoing_is_exact(tmp_path, monkeypatch, start, way):
    given, cells, texts = made(start, way, tmp_path / f"in.{start}")
    if (turn := INPUTS.index(start) + WAYS.index(way) + SEED) % 3 == 0:
        monkeypatch.setenv("FAROUT_MEMORY", "0.008")  # Streamed, in several parts.
    cleaned = treated(given, way)
    back = tmp_path / f"back.{'arrow' if start in ('Table', 'pandas') else start}"
    for to in OUTPUTS if SEED else OUTPUTS[turn % 2 :: 2]:
        written = cleaned.write(tmp_path / f"out.{to}")
        check_output(written, cells, texts, way)
        check_undoing(written, given, cells, back)
