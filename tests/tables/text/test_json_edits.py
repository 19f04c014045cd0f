import json

import polars as pl

from farout.tables.writing.undo import undo

LINES = (
    '{"note": "a \\"x\\": 1, {", "in": {"x": 5, "l": [1, {"x": 2}]}, "x": 1.50 , "é": 1}\r\n'
    "\n"
    '{"\\u00e9":2,"x":2e0,"note":"ends in \\\\"}\n'
    '{"x": 3.0}\n'
    '{"note": "no x"}'
)


def cleaned(tmp_path, treat, *changes, **named):
    (table := tmp_path / "in.jsonl").write_bytes(LINES.encode())
    out = treat(table, tmp_path / "out.jsonl", *changes, **named).path
    assert undo(out, tmp_path / "back.jsonl").read_bytes() == LINES.encode()
    return out.read_bytes().decode()


def test_only_the_top_level_value_changes(tmp_path, treat):
    text = cleaned(tmp_path, treat, {"x": {0: 9.25, 1: None}, "é": {1: 7}}, drop=[2])
    expected = LINES.replace("1.50", "9.25").replace(':2,"x":2e0', ':7,"x":null')
    assert text == expected.replace('{"x": 3.0}\n', "")


def test_labels_and_added_columns_keep_each_line_valid(tmp_path, treat):
    labels = pl.Series(['"low"', "mid", "high", None])
    text = cleaned(tmp_path, treat, {"x": labels}, added={"odd": [True, False, False, None]})
    records = [json.loads(line) for line in text.splitlines() if line]
    assert [record.get("x") for record in records] == labels.to_list()
    assert [record["odd"] for record in records] == [True, False, False, None]
