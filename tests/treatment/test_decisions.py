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
        ('{"farout": "decisions", "format": 3}\n', "Upgrade"),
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


@pytest.mark.parametrize(
    ("cells", "more"),
    [
        ([f"{n % 12 + 1:02}/0{n // 12 + 3}/2026" for n in range(24)], ["25/04/2026"]),
        ([f"{n // 12 + 3}/{n % 12 + 1}/2026 9:30" for n in range(24)], ["4/25/2026 9:30"]),
        ([f"{n}.50" for n in range(24)], [f"about {n}" for n in range(30)]),
    ],
)
@pytest.mark.parametrize("growing", [True, False])
def test_a_decision_finds_its_row_when_other_rows_change_how_a_column_is_read(
    tmp_path, cells, more, growing
):
    short = TABLE.with_columns(when=pl.Series(cells))
    long = pl.concat([short, TABLE[[0] * len(more)].with_columns(when=pl.Series(more))])
    results = []
    for at, table in enumerate([short, long] if growing else [long, short]):
        table.write_csv(tmp_path / f"{at}.csv")
        results.append(farout.scan(tmp_path / f"{at}.csv", "iqr", columns="x"))
    assert len({result.table.source.schema["when"] for result in results}) == 2
    made = farout.Decisions()
    made.decide(results[0], 21, "x", "set", 6)
    assert results[1].clean(decisions=made).changes.select("row", "new").rows() == [(21, 6)]


def test_a_date_that_was_edited_is_not_taken_for_another_spelling(tmp_path):
    TABLE.with_columns(day=pl.lit("25/04/2026")).write_csv(tmp_path / "t.csv")
    made = farout.Decisions()
    made.add([farout.Decision({"id": "r21", "day": "03/04/2026"}, None, "drop")])
    assert farout.scan(tmp_path / "t.csv", "iqr").clean(decisions=made).data.height == 24


@pytest.mark.parametrize("count", [3, 1000])
def test_decisions_that_cannot_all_be_stored_leave_the_file_as_it_was(
    decisions, monkeypatch, count
):
    def full(_):
        raise OSError(28, "No space left on device")

    before = decisions.path.read_bytes()
    many = [farout.Decision({"id": f"r{n}"}, None, "drop") for n in range(count)]
    with monkeypatch.context() as patch, pytest.raises(farout.OutputError, match="No space"):
        patch.setattr("os.fsync", full)
        decisions.add(many)
    assert (decisions.path.read_bytes(), len(decisions)) == (before, 3)
    decisions.add(many)
    assert len(farout.Decisions(decisions.path)) == 3 + count


@pytest.mark.parametrize(
    ("stored", "cell"),
    [("1:30:05", "1:30:05"), ("1900-01-01 07:35:00", "31:35:00"), ("$1.5M", "$1.5M")],
)
def test_a_cell_that_the_first_release_read_otherwise_still_matches(tmp_path, stored, cell):
    TABLE.with_columns(other=pl.lit(cell)).write_csv(tmp_path / "t.csv")
    made, result = farout.Decisions(), farout.scan(tmp_path / "t.csv", "iqr")
    made.add([farout.Decision({"id": "r21", "other": stored}, None, "drop")])
    assert result.table.is_numeric("other")
    assert result.clean(decisions=made).changes["row"].to_list() == [21]


@pytest.mark.parametrize("value", [7, 7.25, None])
def test_a_table_that_has_the_decided_values_keeps_the_other_decisions_on_their_rows(value):
    table = pl.DataFrame({"id": range(21), "a": np.r_[:20, 900.0], "b": [*range(20), 800]})
    result, decisions = farout.scan(table, "iqr"), farout.Decisions()
    decisions.decide(result, 20, "a", "blank" if value is None else "set", value)
    decisions.decide(result, 20, "b", "keep")
    again = farout.scan(result.clean(decisions=decisions).data, "iqr", decisions=decisions)
    assert again.findings.is_empty() and again.notes[-1] == "1 decision is already carried out."


def test_a_decision_survives_a_reader_that_drops_zeros_or_last_digits(tmp_path):
    table = TABLE.with_columns(id=pl.int_range(24).cast(str).str.zfill(5), y=pl.col("y") / 7)
    table.write_csv(tmp_path / "t.csv")
    made = farout.Decisions(tmp_path / "d.jsonl")
    made.decide(farout.scan(tmp_path / "t.csv", "iqr"), 21, "x", "set", 6)
    for digits, applied in [(15, [(21, 6)]), (12, [])]:
        read = table.with_columns(pl.col("id").cast(int), pl.col("y").round_sig_figs(digits))
        assert (
            farout.scan(read, "iqr").clean(decisions=made).changes["row", "new"].rows() == applied
        )
