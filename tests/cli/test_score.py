import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from models.generated import readings, with_cell

import farout

NEW = with_cell(readings(20, seed=1), 4, "heat", 9000)


@pytest.fixture
def model(folder):
    NEW.write_csv("new.csv")
    fitted = farout.fit(readings(300), normal=True)
    fitted.save("model")
    return fitted


def test_every_row_gets_its_score_verdict_and_reason(run, model):
    outcome = run("score new.csv --model model --keep id")
    printed = pl.read_csv(io.StringIO(outcome.stdout))
    assert printed.equals(model.verdicts(NEW, keep="id"))
    assert printed["score"].to_list() == model.score(NEW).tolist()
    assert printed.filter("flagged")["id"].to_list() == ["r1-4"]
    assert "20 rows scored, 1 flagged." in outcome.stderr


def test_a_pipe_a_file_and_json_agree(run, model):
    piped = run("score - --model model --json", input=NEW.write_csv()).stdout
    run("score new.csv --model model -o scores.parquet")
    assert [*map(json.loads, piped.splitlines())] == pl.read_parquet("scores.parquet").to_dicts()


def test_only_flagged_rows_can_be_asked_for_and_can_fail_a_job(run, model):
    lines = run("score new.csv --model model --flagged --fail-on far", status=1).stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["row", "4"]
    NEW.head(4).write_csv("new.csv")
    run("score new.csv --model model --fail-on out", status=0)


def test_each_row_on_a_pipe_is_answered_before_the_next_is_sent(model):
    header, *rows = NEW.head(6).write_csv().splitlines(keepends=True)
    command = [sys.executable, "-m", "farout", "score", "-", "--model", "model", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    answers = []
    with ThreadPoolExecutor(1) as reader, subprocess.Popen(command, **pipes) as process:
        try:
            for row in [header + rows[0], *rows[1:]]:
                process.stdin.write(row)
                process.stdin.flush()
                answers.append(json.loads(reader.submit(process.stdout.readline).result(120)))
        finally:
            process.stdin.close()
    assert answers == model.verdicts(NEW.head(6)).to_dicts()
    assert process.returncode == 0


def test_scan_and_clean_take_a_model(run, model):
    findings = json.loads(run("scan new.csv --model model --json").stdout)["findings"]
    assert [(each["row"], each["line"], each["column"]) for each in findings] == [(4, 6, "heat")]
    run("clean new.csv --model model --treat drop -o kept.csv")
    assert "r1-4" not in pl.read_csv("kept.csv")["id"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score parcels.csv --model model", 'needs the columns "load"'),
        ("score new.csv --model new.csv", "not a farout model"),
        ("score new.csv --model model -o new.csv", "is an input"),
        ("scan new.csv --model model --method iqr", "cannot take method"),
    ],
)
def test_bad_input_is_one_message(run, model, line, message):
    assert message in run(line, status=2).stderr
