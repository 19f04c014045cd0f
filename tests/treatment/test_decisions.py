from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import farout

TABLE = pl.DataFrame(
    {"id": [f"r{n}" for n in range(24)], "x": [*range(20), 500, 600, 700, 800]}
).with_columns(y=pl.int_range(24) + 0.5)


@pytest.fixture
def decisions(tmp_path):
    made, result = farout.Decisions(tmp_path / "d.jsonl"), farout.scan(TABLE, "iqr")
    made.decide(result, 20, "x", "keep", note="checked")
    made.decide(result, 21, "X", "set", 6)
    made.decide(result, 22, None, "drop")
    return made


def outliers_after(table, decisions, treat=None):
    data = farout.scan(table, "iqr").clean(treat, decisions=decisions).data
    return dict(data.filter(pl.col("id").str.contains(r"^r2\d")).select("id", "x").rows())


def test_decisions_are_replayed_and_the_undecided_left(decisions):
    assert outliers_after(TABLE, decisions.path) == {"r20": 500, "r21": 6, "r23": 800}
    assert outliers_after(TABLE, decisions.path, "blank") == {"r20": 500, "r21": 6, "r23": None}


def test_decisions_survive_sorting_and_new_rows_and_columns(decisions):
    more = pl.DataFrame({"id": ["new"], "x": [3], "y": [1.0]})
    moved = pl.concat([TABLE, more]).reverse().select("y", "x", "id", extra=1)
    assert outliers_after(moved, decisions) == {"r20": 500, "r21": 6, "r23": 800}


def test_a_kept_value_is_not_raised_again(decisions):
    result = farout.scan(TABLE, "iqr", decisions=decisions.path)
    assert np.flatnonzero(result.flagged).tolist() == [21, 22, 23]
    assert result.clean().data.height == 23


def test_a_decision_on_a_changed_row_is_reported_and_not_applied(decisions):
    changed = TABLE.with_columns(pl.col("x").replace(600, 601))
    cleaned = farout.scan(changed, "iqr").clean(decisions=decisions)
    assert 601 in cleaned.data["x"] and 6 not in cleaned.data["x"][20:]
    assert "1 decision not applied" in cleaned.notes[0] and "r21" in cleaned.notes[0]


def test_a_decision_on_one_of_two_equal_rows_reaches_one():
    twice, made = pl.concat([TABLE, TABLE[23]]), farout.Decisions()
    made.decide(farout.scan(twice, "iqr"), 24, None, "drop")
    assert farout.scan(twice, "iqr").clean(decisions=made).data.equals(TABLE)


def test_a_key_is_enough_unless_rows_share_it():
    made = farout.Decisions()
    made.add(
        [
            farout.Decision({"id": "r23"}, "x", "set", 8.25),
            farout.Decision({"x": 700}, "x", "blank"),
        ]
    )
    assert outliers_after(TABLE, made) == {"r20": 500, "r21": 600, "r22": None, "r23": 8.25}
    shared = pl.concat([TABLE, TABLE[23].with_columns(y=0.0)])
    assert outliers_after(shared, made)["r23"] == 800


def test_a_decision_finds_its_row_in_another_format(tmp_path):
    dated, made = (
        TABLE.with_columns(day=date(2026, 1, 2), hole=pl.lit(None, pl.Float64)),
        farout.Decisions(),
    )
    dated.write_csv(tmp_path / "t.csv")
    made.decide(farout.scan(tmp_path / "t.csv", "iqr"), 23, None, "drop")
    assert len(farout.scan(dated.to_pandas(), "iqr").clean(decisions=made).data) == 23


def test_a_line_cut_short_by_a_kill_loses_no_confirmed_decision(decisions):
    with decisions.path.open("a") as file:
        file.write('{"action": "drop", "row": {"id": "r')
    reopened = farout.Decisions(decisions.path)
    reopened.decide(farout.scan(TABLE, "iqr"), 23, "x", "blank")
    assert [d.action for d in farout.Decisions(decisions.path)] == ["keep", "set", "drop", "blank"]


def test_decisions_become_labels(decisions):
    np.testing.assert_array_equal(decisions.labels(TABLE)[19:], [np.nan, 0, 1, 1, np.nan])


def test_format_one_still_opens():
    stored = Path(__file__).with_name("decisions-format-1.jsonl")
    assert [d.note for d in farout.Decisions(stored)] == ["checked", ""]
    assert outliers_after(TABLE, stored, "drop") == {"r20": 500, "r21": 6}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "not a file of farout's decisions"),
        ('{"farout": "decisions", "format": 2}\n', "Upgrade"),
        ('{"farout": "decisions", "format": 1}\n{"action": "kep", "row": {"a": 1}}\n', "line 2"),
        ('{"farout": "decisions", "format": 1}\nnonsense\n\n', "line 2"),
        ('{"farout": "decisions", "format": 1}\n[1]\n', "line 2"),
    ],
)
def test_a_damaged_file_is_refused_by_line(tmp_path, content, message):
    (tmp_path / "d").write_text(content)
    with pytest.raises(farout.FormatError, match=message):
        farout.Decisions(tmp_path / "d")


def test_a_cell_of_text_cannot_be_set():
    result = farout.scan({"x": [1, 2, 4], "name": ["a", "b", "c"]}, "iqr")
    with pytest.raises(farout.ColumnError, match="does not hold numbers"):
        farout.Decisions().decide(result, 0, "name", "set", 3)
