"""New rows that are written otherwise than the fitted ones."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout

AMOUNTS = np.random.default_rng(0).normal(50, 5, 60).round(2).tolist()
DAYS = [date(2024, 1, 1) + timedelta(n) for n in range(60)]


def spelled(style, amounts=AMOUNTS):
    return pl.DataFrame({"x": [style.format(each) for each in amounts]})


@pytest.mark.parametrize(("fitted", "new"), [("${}", "¥{}"), ("{} kg", "{} lb")])
@pytest.mark.parametrize("rows", [2, 60])
def test_a_batch_in_another_unit_is_a_shift_and_is_not_judged(fitted, new, rows):
    result = farout.fit(spelled(fitted), "iqr").scan(spelled(new, [900.5, *AMOUNTS][:rows]))
    [(column, kind, reason)] = result.shifts.rows()
    assert (column, kind, len(result.findings)) == ("x", "rescaled", 0)
    assert f"in {new.strip('{} ')} in every row, but the fitted rows are in" in reason


@pytest.mark.parametrize("new", ["{}", "USD {}", "${}"])
def test_a_batch_may_leave_out_the_unit_or_spell_it_otherwise(new):
    result = farout.fit(spelled("${}"), "iqr").scan(spelled(new, [900.5, *AMOUNTS]))
    assert (result.findings["value"].to_list(), len(result.shifts)) == ([900.5], 0)


def test_a_batch_that_shows_its_own_decimal_mark_and_date_order_is_read_by_them():
    rules = {"checks": [{"holds": "day < '2024-04-01'"}]}
    fitted = spelled("{}").with_columns(day=pl.Series([f"{each:%m/%d/%Y}" for each in DAYS]))
    batch = pl.DataFrame({"x": ["900,5", "50,5"], "day": ["31/01/2024", "01/04/2024"]})
    findings = farout.fit(fitted, "iqr", rules=rules).scan(batch).findings.sort("row")
    assert findings.select("row", "value").rows() == [(0, 900.5), (1, None)]


def test_dates_whose_order_nothing_shows_are_refused():
    model = farout.fit(pl.DataFrame({"day": DAYS, "x": AMOUNTS}), "iqr")
    assert len(model.score({"day": ["2024-01-02", "2024-01-03"], "x": [1, 2]})) == 2
    with pytest.raises(farout.InputError, match="in 01/02/2024, the day or the month"):
        model.score({"day": ["01/02/2024"], "x": [1]})


def test_a_code_that_lost_its_zeros_keeps_its_group():
    fitted = pl.DataFrame({"zip": ["02134", "10001"] * 30, "x": AMOUNTS})
    findings = farout.fit(fitted, "iqr", by="zip").scan({"zip": [2134], "x": [900]}).findings
    assert findings["group"].to_list() == ["02134"]


def test_a_batch_is_read_in_the_code_page_of_the_fitted_file(run, folder):
    rows = "".join(f"São João,£{each}\n" for each in AMOUNTS)
    (folder / "in.csv").write_text(f"town,x\n{rows}", "cp1252")
    run("fit in.csv --method iqr --by town --encoding cp1252 -o model")
    scored = run("score - --model model", input="town,x\nSão João,£900\n".encode("cp1252"))
    assert "1 row scored, 1 flagged" in scored.stderr
    assert "no rows in standard input" in run("score - --model model", 2, "town,x\n").stderr


@pytest.mark.parametrize(("label", "flagged"), [("Subtotal", 0), ("Total", 1)])
def test_rows_of_totals_are_skipped_or_read_as_the_fitted_ones_were(run, folder, label, flagged):
    rows = [("a", 5), ("b", 6), ("c", 4), ("d", 5), ("e", 6), ("f", 4), (label, 30)]
    table = pl.DataFrame(rows * 6, ["shop", "x"], orient="row")
    table.write_csv("in.csv")
    table.slice(3, 4).write_csv("new.csv")
    run("fit in.csv --method iqr -o model")
    for source, text in [("new.csv", None), ("-", (folder / "new.csv").read_text())]:
        assert (
            f"4 rows scored, {flagged} flagged"
            in run(f"score {source} --model model", 0, text).stderr
        )
    assert farout.load("model").scan(table.slice(3, 4)).flagged.sum() == flagged


def test_a_model_without_notations_reads_pandas_times_by_their_clock():
    hours = pd.date_range("2024-01-01", periods=60, freq="h")
    table = pd.DataFrame({"at": hours, "x": np.arange(60) + np.array(AMOUNTS) / 50})
    model = replace(farout.fit(table), notations=None)
    zoned = table.assign(at=hours.tz_localize("Asia/Tokyo"))
    assert model.score(zoned).tolist() == model.score(table).tolist()


def test_times_stored_in_utc_are_read_by_the_clock_of_the_fitted_zone(tmp_path):
    hours = pd.date_range("2023-09-20", periods=24 * 42, freq="h", tz="Europe/Berlin")
    noise = np.random.default_rng(0).normal(0, 1, len(hours))
    table = pd.DataFrame({"at": hours, "load": (50 + 20 * (hours.hour > 11) + noise).round(2)})
    model, new = farout.fit(table[:840], time="at"), table[840:]
    stored = new.assign(at=new["at"].dt.tz_convert("UTC"))
    stored.to_csv(tmp_path / "new.csv", index=False)
    for each in (stored, tmp_path / "new.csv"):
        assert model.score(each).tolist() == model.score(new).tolist()


def test_times_of_day_from_pandas_are_no_durations(tmp_path):
    table = pd.DataFrame({"x": AMOUNTS, "t": pd.date_range("8:00", periods=60, freq="min").time})
    table.loc[5, "t"] = pd.Timestamp("23:59").time()
    table.to_parquet(tmp_path / "t.parquet")
    assert farout.scan(table, "iqr").clean("median").data["t"].equals(table["t"])
    model = farout.fit(table)
    assert model.score(tmp_path / "t.parquet").tolist() == model.score(table).tolist()


def test_a_time_of_day_keeps_its_fraction_in_a_decision(tmp_path):
    times = pd.date_range("8:00:00.12", periods=60, freq="min").time
    table = pd.DataFrame({"x": [900, *range(59)], "t": times})
    farout.Decisions(tmp_path / "d.jsonl").decide(farout.scan(table, "iqr"), 0, "x", "blank")
    assert "0.12" in (tmp_path / "d.jsonl").read_text()
