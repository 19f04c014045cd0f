import json
import os
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import polars as pl
import pytest

from farout.cli import COMMANDS, main

TEXTBOOK = "x\n" + "".join(
    f"{v}\n" for v in [51, 45, 87, 32, 139, 321, 74, 59, 12, 54, 65, 77, 121]
)


def test_json_has_the_limits_and_every_finding(run):
    found = json.loads(run("scan - --method iqr --json", input=TEXTBOOK).stdout)
    assert (found["format"], found["rows"], found["method"]) == (1, 13, "iqr")
    assert found["columns"] == [{"name": "x", "role": "measure", "missing": 0}]
    limits = {
        "column": "x",
        "group": None,
        "low": -36,
        "high": 188,
        "q1": 48,
        "median": 65,
        "q3": 104,
    }
    assert limits.items() <= found["limits"][0].items()
    assert [(f["row"], f["line"], f["value"]) for f in found["findings"]] == [(5, 7, 321)]


def test_json_is_strict_even_with_an_infinite_value(run):
    text = run("scan - --method iqr --json", input=TEXTBOOK + "inf\n").stdout
    findings = json.loads(text, parse_constant=pytest.fail)["findings"]
    assert findings[0]["value"] > 1e308 and "is inf" in findings[0]["reason"]


def test_the_summary_is_capped_and_the_findings_file_is_not(run, folder):
    pl.DataFrame(np.random.default_rng(0).standard_t(2, (5000, 40))).write_csv("wide.csv")
    outcome = run("scan wide.csv --method iqr --findings all.csv")
    assert len(outcome.stdout.splitlines()) < 40
    findings = pl.read_csv("all.csv")
    assert f"{findings.height - 15:,} more events" in outcome.stdout
    assert findings["score"].is_sorted(descending=True)


def test_a_code_for_missing_takes_one_line(run):
    (line,) = (each for each in run("scan parcels.csv").stdout.splitlines() if "missing" in each)
    assert line.split()[1] == "4" and "-999" in line


@pytest.mark.parametrize(("k", "out", "far"), [(1.5, 1, 1), (3, 1, 0), (9, 0, 0)])
def test_fail_on_sets_the_exit_status(run, k, out, far):
    run(f"scan - --method iqr --k {k} --fail-on out", out, TEXTBOOK)
    run(f"scan - --method iqr --k {k} --fail-on far", far, TEXTBOOK)


def test_steps_are_printed(run):
    assert (
        "Lower half  12, 32, 45, 51, 54, 59"
        in run("scan - --method iqr --steps", input=TEXTBOOK).stdout
    )


def test_clean_shows_what_it_did_and_undo_restores_every_byte(run, folder):
    Path("t.csv").write_text(TEXTBOOK)
    printed = run("clean t.csv -o out.csv --method iqr --treat clip").stdout
    assert "1 cell changed" in printed and "87.4615" in printed and "77.2308" in printed
    assert Path("out.csv").read_text() == TEXTBOOK.replace("321", "188")
    run("undo out.csv -o back.csv")
    assert Path("back.csv").read_text() == Path("t.csv").read_text() == TEXTBOOK


def test_a_dry_run_writes_nothing(run, folder):
    assert "dropped" in run("clean parcels.csv -o out.csv --treat drop --dry-run").stdout
    assert [path.name for path in folder.iterdir()] == ["parcels.csv"]


def test_control_characters_never_reach_the_terminal(run):
    table = "g,\x1b[31mx\x9b\n" + "".join(f"\x1b]0;a\x07,{line}\n" for line in TEXTBOOK.split()[1:])
    for line in ("scan -", "scan - --steps", "scan - --json", "clean - --treat clip --dry-run"):
        assert (
            run(line + " --method iqr --by g", input=table).output.replace("\n", "").isprintable()
        )
    assert run("scan - --columns nope", 2, table).output.strip().isprintable()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan nowhere.csv", "nowhere.csv"),
        ("scan parcels.csv --columns wieght_kg", 'Did you mean "weight_kg"?'),
        ("scan parcels.csv --method iqr --columns depot", "depot"),
        ("scan parcels.csv --method irq", 'Did you mean "iqr"?'),
        ("scan parcels.csv --method iqr --k -1", "k must be above 0"),
        ("scan parcels.csv --method iqr --k many", "k must be a number"),
        ("scan parcels.csv --method zscore --alpha 5", "between 0 and 1"),
        ("scan parcels.csv --method zscore --k 2", 'no option "k"'),
        ("scan parcels.csv --steps", "--method iqr"),
        ("scan parcels.csv --findings parcels.csv", "is an input"),
        ("scan parcels.csv --findings no/folder.csv", "no folder"),
        ("scan parcels.csv --decisions none.jsonl", "No decisions file"),
        ("scan parcels.csv --nonsense", "--nonsense"),
        ("scan -", "standard input"),
        ("clean parcels.csv -o out.csv", "name a treatment"),
        ("clean parcels.csv --treat clip", "-o OUT"),
        ("clean parcels.csv -o o.csv --treat clip --findings o.csv.changes.jsonl", "named twice"),
        ("scan parcels.csv --columns weight_kg --ignore weight_kg", "is left to judge"),
        ("clean parcels.csv -o ./parcels.csv --treat clip", "is an input"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(run, folder, line, message):
    outcome = run(line, 2, "")
    assert message in outcome.stderr and outcome.stderr.count("\n") == 1
    assert not outcome.stdout
    assert [path.name for path in folder.iterdir()] == ["parcels.csv"]


def modules_loaded_by(*arguments):
    script = (
        "import sys; from farout.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "print(*{name.partition('.')[0] for name in sys.modules}, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stderr.splitlines()[-1].split())


def test_start_up_loads_only_what_the_job_needs(folder):
    heavy = {"numba", "sklearn", "pandas", "matplotlib", "pyarrow", "dask"}
    assert not modules_loaded_by("--help") & {"numpy", "polars", *heavy}
    assert not modules_loaded_by("scan", "parcels.csv") & heavy
    assert not modules_loaded_by("scan", "parcels.csv", "--method", "iqr") & {"scipy", *heavy}
    generated = np.random.default_rng(0).standard_t(3, (3000, 4))
    pl.DataFrame(generated).write_csv("rows.csv")
    assert not modules_loaded_by("scan", "rows.csv", "--method", "knn") & heavy


def test_kernels_work_with_no_cache_folder(folder):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-m", "farout", "scan", "parcels.csv", "--method", "adjusted-iqr"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | nowhere)
    assert done.returncode == 0 and "Compiling" in done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_in_the_reference(name):
    reference = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    assert f"farout {name}" in reference
    command = main.get_command(None, name)
    for parameter in command.get_params(click.Context(command, help_option_names=[])):
        assert not isinstance(parameter, click.Option) or any(
            f"`{o}" in reference for o in parameter.opts
        ), parameter.opts


def test_a_thread_count_that_is_no_number_is_bad_input(run, monkeypatch):
    monkeypatch.setenv("FAROUT_THREADS", "many")
    assert "FAROUT_THREADS" in run("scan parcels.csv --method knn --by depot", 2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_during_a_polars_query_is_raised_once(folder):
    script = """
import os, signal, threading, time
import polars as pl
from farout.cli import main, scan

def scanned(**options):
    def interrupt(column):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.3)
        return column

    def query():
        try:
            pl.LazyFrame({"x": [1]}).select(pl.col("x").map_batches(interrupt, pl.Int64)).collect()
        except KeyboardInterrupt:
            print("raised in the query too")

    worker = threading.Thread(target=query)
    worker.start()
    time.sleep(30)

scan.scanned = scanned
main(["scan", "parcels.csv"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "Interrupted.\n")


def test_many_questions_are_asked_as_one(run):
    rng = np.random.default_rng(0)
    pl.DataFrame(rng.gamma(8, size=(500, 6)) * (rng.random((500, 6)) < 0.7)).write_csv("t.csv")
    (asked,) = [line for line in run("scan t.csv").stderr.splitlines() if "Question" in line]
    assert "column_0" in asked and "column_5" in asked


def test_other_methods_are_imported_only_for_their_options(folder):
    script = (
        "import sys; from farout.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "sys.exit('farout.methods.rows.lof' in sys.modules)"
    )
    line = [sys.executable, "-c", script, "scan", "parcels.csv", "--method", "iqr"]
    runs = (subprocess.run([*line, more], capture_output=True) for more in ("--k=3", "--eps=3"))
    assert [done.returncode for done in runs] == [0, 1]
