from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from models.generated import readings, with_cell

import farout
from farout.models.shifts.evidence import gap


def trips(rows, seed):
    rng = np.random.default_rng(seed)
    distance = rng.lognormal(0.6, 0.9, rows).round(2)
    fare = (3 + 2.5 * distance + rng.gamma(2, 1, rows)).round(1)
    tip = (fare * rng.uniform(0.1, 0.3, rows) * (rng.random(rows) < 0.65)).round(2)
    return pl.DataFrame(
        {
            "trip": [f"{seed}-{at}" for at in range(rows)],
            "month": np.full(rows, 1 + seed) if seed else rng.integers(1, 3, rows),
            "distance": distance,
            "fare": fare,
            "tip": tip,
            "tolls": 5.75 * (rng.random(rows) < 0.05),
            "total": (fare + tip).round(2),
            "celsius": rng.normal(12, 6, rows).round(1),
            "payment": rng.choice(["card", "cash", "app"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


FITTED, NEW = trips(3000, 0), trips(2000, 1)
ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("shifts") / "model"
    farout.fit(FITTED, "iqr", k=20, rules={"columns": {"tolls": {"role": "measure"}}}).save(path)
    return farout.load(path)


def shifts(model, table):
    return {(column, kind): why for column, kind, why in model.scan(table).shifts.rows()}


@pytest.mark.parametrize(
    ("column", "cells", "kind", "words"),
    [
        ("fare", None, "blank", "fare is blank in every row, against 0%"),
        ("fare", pl.lit(None, pl.String), "blank", "every row"),
        ("fare", pl.when(ROW % 4 > 0).then("fare").otherwise(np.nan), "blank", "25% of the rows"),
        ("trip", None, "blank", "every row"),
        ("tip", 0, "constant", "tip is always 0; it was in 3"),
        ("tolls", 0, "constant", "always 0"),
        ("payment", pl.lit("cash"), "constant", 'always "cash"'),
        ("distance", (pl.col("distance") * 1.609).round(2), "rescaled", "kilometres instead of mi"),
        ("distance", pl.col("distance") / 1.609, "rescaled", "miles instead of kilometres"),
        ("celsius", pl.col("celsius") * 1.8 + 32, "rescaled", "Fahrenheit instead of Celsius"),
        ("tolls", pl.col("tolls") / 100, "rescaled", "divided by 100"),
        ("fare", pl.col("fare") / 12, "rescaled", "divided by 12, as between months and years"),
        ("tip", -pl.col("tip"), "rescaled", "sign"),
        ("fare", pl.col("fare") * 5, "rescaled", "times what they were"),
        ("celsius", pl.col("celsius") + 4, "moved", "median is 15.7, against 11.9"),
        ("celsius", 12 + 2 * (pl.col("celsius") - 12), "moved", "middle 80%"),
        ("celsius", pl.when(ROW % 4 > 0).then("celsius").otherwise(0), "moved", "is 0 in 25%"),
        ("payment", pl.col("payment").replace("app", "App"), "new-category", '"App"'),
        ("payment", pl.col("payment").replace("cash", "app"), "moved", "against"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_broken_column_is_the_one_shift(model, column, cells, kind, words):
    found = shifts(model, NEW.with_columns(**{column: cells}))
    found.pop((None, "flagged"), None)
    assert list(found) == [(column, kind)]
    assert words in found[column, kind]


@pytest.mark.parametrize(
    "batch",
    [NEW[[5] * 2000], pl.concat([NEW, NEW[[5] * 2000]]), pl.concat([NEW] * 2)],
    ids=["one row", "one row among others", "loaded twice"],
)
def test_repeated_rows_are_the_one_shift(model, batch):
    found = shifts(model, batch)
    assert list(found) == [(None, "repeated")]
    assert list(shifts(model, batch.drop("trip"))) == [(None, "repeated")]
    assert f"{batch.height - batch.n_unique():,} rows repeat" in found[None, "repeated"]


@pytest.mark.parametrize("rows", [1, 4, 30, 2000, 60_000])
def test_rows_like_the_fitted_ones_show_no_shift_at_any_size(model, rows):
    assert shifts(model, trips(rows, 2)) == {}


def test_a_difference_that_is_sure_but_small_is_no_shift():
    rng = np.random.default_rng(0)
    model = farout.fit(rng.normal(size=50_000), "iqr")
    assert shifts(model, rng.normal(0.15, 1.05, 50_000)) == {}


def test_rows_that_repeat_by_chance_in_a_longer_batch_are_no_shift():
    rng = np.random.default_rng(0)
    model = farout.fit(rng.poisson(40, (60, 3)), "iqr")
    assert shifts(model, rng.poisson(40, (30_000, 3))) == {}


def test_the_precision_that_values_are_stored_in_is_no_shift():
    table = pl.DataFrame({"x": [0.1, 0.2, 0.7] * 100, "y": np.arange(300) / 7})
    assert shifts(farout.fit(table, "iqr"), table.cast(pl.Float32)) == {}


def test_far_more_flagged_rows_than_promised_are_a_shift():
    model = farout.fit(readings(1500), normal=True, false_alarm_rate=0.01)
    new = readings(1000, seed=1)
    assert shifts(model, new) == {}
    unrelated = pl.when(ROW < 150).then(pl.col("heat").reverse()).otherwise("heat")
    (reason,) = shifts(model, new.with_columns(heat=unrelated)).values()
    assert reason.endswith("of the rows are flagged, where the model promised 1%.")


def test_ignored_columns_and_labels_are_not_watched():
    labelled = FITTED.with_columns(fraud=pl.col("fare") > 40)
    model = farout.fit(labelled, "iqr", labels="fraud", ignore="celsius")
    assert shifts(model, NEW.with_columns(fraud=None, celsius=None)) == {}


def test_a_group_that_the_model_cannot_judge_is_a_shift():
    model = farout.fit(FITTED, "iqr", by="month")
    assert ("month", "new-category") in shifts(model, trips(300, 5))


def test_shifts_lead_the_summary_and_leave_the_verdicts_alone(model):
    batch = pl.concat([NEW.head(50), NEW.tail(1900).with_columns(fare=None)])
    assert repr(model.scan(batch)).startswith("Shifts (1)")
    assert model.verdicts(batch).head(50).equals(model.verdicts(NEW.head(50)))
    assert farout.scan(batch, "iqr").shifts.columns == ["column", "kind", "reason"]


def test_a_format_1_model_says_that_it_must_be_refitted():
    folder = Path(__file__).parent / "golden" / "format-1"
    result = farout.load(folder / "iqr.farout").scan(folder / "rows.csv")
    assert result.shifts.is_empty()
    assert "must be refitted to check shifts" in " ".join(result.notes)


def test_the_gap_is_the_largest_difference_over_all_intervals():
    rng = np.random.default_rng(0)
    old, new = np.sort(rng.integers(0, 9, 40)), np.sort(rng.integers(2, 7, 25))
    intervals = [(low, high) for low in range(9) for high in range(low, 9)]
    shares = [[np.mean((low <= x) & (x <= high)) for x in (old, new)] for low, high in intervals]
    assert gap(old, new, 15)[0] == pytest.approx(np.abs(np.diff(shares)).max())


@pytest.mark.parametrize("options", [{"normal": True}, {"labels": "fraud"}], ids=str)
def test_a_broken_sum_is_flagged_whatever_its_row_scores(options):
    table = FITTED.head(800).with_columns(fraud=pl.col("distance") > 12)
    model = farout.fit(table if "labels" in options else table.drop("fraud"), **options)
    new = trips(100, 0)
    row = int(np.argmin(model.score(new)))
    new = with_cell(new, row, "total", new["total"][row] + 0.8)
    assert model.score(new)[row] < model.threshold
    assert model.scan(new).findings.filter(row=row, column="total")["cause"].to_list() == [
        "formula"
    ]


def test_one_repeated_row_is_seen_though_the_fitted_table_was_short():
    batch = pl.concat([NEW, NEW[[5] * 2000]])
    assert list(shifts(farout.fit(FITTED.head(80), "iqr"), batch)) == [(None, "repeated")]


def test_words_that_a_batch_reads_as_numbers_are_not_taken_for_blanks():
    def table(words):
        lines = [f"{n % 14}, {n % 9}" if n < words else str(n % 14) for n in range(300)]
        return NEW.head(300).with_columns(lines=pl.Series(lines))

    model, batch = farout.fit(table(70), "iqr"), table(50)
    assert model.scan(batch).columns.filter(name="lines")["missing"].item() == 0
    assert shifts(model, batch) == shifts(replace(model, notations=None), batch) == {}


def test_a_gain_in_zeros_is_no_change_of_scale():
    rng = np.random.default_rng(0)
    model = farout.fit({"requests": rng.poisson(1.0, 2000)}, "iqr", k=9)
    (reason,) = model.scan({"requests": rng.poisson(0.12, 200)}).shifts["reason"]
    assert reason.startswith("requests is 0 in")
