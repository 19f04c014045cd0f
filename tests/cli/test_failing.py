import io
import json
from pathlib import Path

import polars as pl
import pytest
from models.generated import readings

import farout
from farout.engine.table import Table
from farout.models.stream import Stream

FORMAT_1 = Path(__file__).parent.parent / "models" / "golden" / "format-1"
RULES = {"unique": "id", "checks": [{"holds": "wait < 50"}, {"holds": "wait < 60"}]}


@pytest.fixture
def batches(folder):
    farout.fit(readings(400), "iqr", k=3, columns=["load", "wait"], rules=RULES).save("model")
    new, row = readings(200, seed=1).with_columns(pl.col("wait").clip(0, 3)), pl.int_range(200)
    new.with_columns(load=pl.when(row < 3).then(500).otherwise("load")).write_csv("extreme.csv")
    new.with_columns(wait=pl.when(row < 2).then(70).otherwise("wait")).write_csv("wrong.csv")
    new.with_columns(load=None).write_csv("blank.csv")


@pytest.mark.parametrize("command", ["scan", "score", "clean --treat flag --dry-run"])
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("extreme.csv --fail-on far", 1),
        ("extreme.csv --fail-on suspect,shift", 0),
        ("wrong.csv --fail-on wrong", 1),
        ("wrong.csv --fail-on suspect --allow 1", 1),
        ("wrong.csv --fail-on wrong --allow 2", 0),
        ("wrong.csv --fail-on wrong --allow 1%", 0),
        ("wrong.csv --fail-on wrong --allow 0.9%", 1),
        ("blank.csv --fail-on out", 0),
        ("blank.csv --fail-on wrong --fail-on shift --allow 50%", 1),
    ],
)
def test_a_run_fails_on_what_it_is_told_to(run, batches, command, line, status):
    outcome = run(f"{command} {line} --model model", status)
    assert ("Failed: " in outcome.stderr) == bool(status)
    assert ("load is blank in every row" in outcome.output) == line.startswith("blank")


def test_a_suspect_finding_fails_only_a_run_that_asks(run):
    table = readings(300)
    table.with_columns(heat=table["heat"].scatter(7, table["heat"][7] + 15)).write_csv("odd.csv")
    assert farout.scan("odd.csv").findings["assessment"].to_list() == ["suspect"]
    run("scan odd.csv --fail-on wrong", 0)
    run("scan odd.csv --fail-on suspect", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fail-on wrog", "wrong"),
        ("--fail-on shift", "--model"),
        ("--allow 3", "--fail-on"),
        ("--fail-on far --allow 0.5", "such as 5 or 0.5%"),
        ("--fail-on far --allow=-1", "such as 5 or 0.5%"),
        ("--fail-on far --allow 120%", "at most 100%"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(run, options, message):
    assert message in run(f"scan parcels.csv {options}", 2).stderr


@pytest.mark.parametrize("command", ["scan", "score"])
def test_a_format_1_model_cannot_seem_to_pass_a_check_of_shifts(run, command):
    line = f"{command} {FORMAT_1 / 'rows.csv'} --model {FORMAT_1 / 'iqr.farout'}"
    assert "refitted" in run(line).stderr
    assert "refitted" in run(f"{line} --fail-on shift", 2).stderr


def test_shifts_are_in_the_json(run, batches):
    (shift,) = json.loads(run("scan blank.csv --model model --json").stdout)["shifts"]
    assert (shift["column"], shift["kind"]) == ("load", "blank")


def test_a_pipe_is_checked_as_its_file_would_be(run, batches):
    text = Path("blank.csv").read_text()
    text += text.splitlines()[3] + "\n"
    outcome = run("score - --model model --flagged --fail-on shift", 1, input=text)
    assert "id of line 4: id is r1-2" in pl.read_csv(io.StringIO(outcome.stdout))["reason"].item()


def test_rows_that_come_a_few_at_a_time_count_as_one_batch(batches):
    model, batch = farout.load("model"), pl.read_csv("extreme.csv").head(70)
    batch = pl.concat([batch, batch]).with_columns(pl.col("load") * 100)
    stream = Stream(model)
    results = [stream.scan(Table.open(piece)) for piece in batch.iter_slices(2)]
    whole = model.scan(batch)
    assert [tuple(each) for each in stream.shifts()] == whole.shifts.rows()
    reasons = [reason for each in results for reason in each.findings["reason"]]
    assert sorted(reasons) == sorted(whole.findings["reason"])
