"""A watch reads a cell as a scan of the same file does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout

NOISE = np.random.default_rng(0).normal(50, 2, 100).round(2)


@pytest.fixture
def second_run(tmp_path):
    def run(earlier, later, **options):
        for table in (earlier, later):
            table.write_csv(tmp_path / "a.csv")
            news = farout.watch(tmp_path / "a.csv", tmp_path / "a.state", "iqr", **options)
        return news

    return run


def test_checks_read_the_local_clock_and_the_bounds(second_run):
    days = pd.date_range("2024-06-01 08:00", periods=100, freq="D", tz="Europe/Berlin")
    conc = [*(f"{each:.2f} mg" for each in NOISE[:97]), ">5,000 mg", "<0.05 mg", "50.00 mg"]
    conc[3] = "1,000.00 mg"
    table = pl.DataFrame({"at": list(map(str, days)), "conc": conc})
    holds = ["extract(hour from at) = 8", "conc is not null", "conc < 2000"]
    news = second_run(table[:95], table, rules={"checks": [{"holds": each} for each in holds]})
    assert news.findings["key", "reason"].rows() == [
        (str(days[97]), "The row breaks the check conc < 2000: conc is >5000.")
    ]


def test_text_among_the_numbers_is_told_unless_earlier_rows_have_it(second_run, tmp_path):
    table = pl.DataFrame({"x": ["n.d.", *map(str, NOISE), "n.d.", "<0.5", "4{9.l", "5O.2"]})
    news = second_run(table[:101], table[:104])
    assert news.findings["line", "assessment", "reason"].rows() == [
        (105, "suspect", 'x is "4{9.l", which is no number.')
    ]
    assert farout.watch(table[104:], tmp_path / "a.state").findings.height == 1


def test_the_key_1_10_is_no_change_to_the_row_1_1(second_run):
    table = pl.DataFrame({"release": [f"1.{at}" for at in range(1, 101)], "x": [*NOISE[:99], 500]})
    news = second_run(table[:95], table[95:], key="release", ignore="release")
    assert news.account.subject == "5 new rows"
    assert news.findings["key"].to_list() == ["1.100"]


def test_a_batch_in_another_unit_is_a_shift_that_names_it(second_run):
    kg, lb = (pl.DataFrame({"w": [f"{x:.2f} {unit}" for x in NOISE]}) for unit in ("kg", "lb"))
    ((kind, reason),) = second_run(kg, lb).shifts["kind", "reason"].rows()
    assert kind == "rescaled"
    assert "w is in lb" in reason
