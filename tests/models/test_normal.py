import numpy as np
import polars as pl
import pytest
from models.generated import readings, with_cell

import farout
from farout.catalogue import METHODS
from farout.models import learning

SHAPES = {
    "normal": lambda rng, rows: rng.normal(size=(rows, 5)) @ np.triu(np.ones((5, 5))),
    "skewed": lambda rng, rows: rng.lognormal(0, 1.5, (rows, 4)),
    "heavy": lambda rng, rows: rng.standard_t(2, (rows, 1)),
    "counts": lambda rng, rows: rng.poisson([1, 3, 20, 50], (rows, 4)),
    "gaps": lambda rng, rows: np.where(
        rng.random((rows, 4)) < 0.1, np.nan, rng.gamma(2, 1, (rows, 4))
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_one_percent_asked_for_is_about_one_percent_of_fresh_normal_rows(shape):
    rng = np.random.default_rng(1)
    model = farout.fit(SHAPES[shape](rng, 6000), normal=True, false_alarm_rate=0.01)
    fresh = SHAPES[shape](rng, 20_000)
    flagged = model.scan(fresh).flagged
    assert 0.006 <= flagged.mean() <= 0.014
    assert np.array_equal(flagged, model.p_values(fresh) <= 0.01)


@pytest.mark.parametrize("method", METHODS)
def test_the_rate_holds_for_every_method(method):
    model = farout.fit(readings(1200), method, normal=True, false_alarm_rate=0.05)
    assert 0.03 <= model.scan(readings(4000, seed=1)).flagged.mean() <= 0.07


def test_a_large_table_is_calibrated_on_rows_that_were_held_out(monkeypatch):
    monkeypatch.setattr(learning, "CALIBRATION_ROWS", 1500)
    model = farout.fit(readings(4000), "knn", normal=True, false_alarm_rate=0.05)
    assert len(model.fitted.calibration) == 1500
    assert 0.035 <= model.scan(readings(5000, seed=1)).flagged.mean() <= 0.065


def test_p_values_of_normal_rows_are_uniform():
    p = farout.fit(readings(3000), normal=True).p_values(readings(5000, seed=1))
    assert np.abs(np.sort(p) - np.linspace(0, 1, len(p))).max() < 0.05


@pytest.mark.parametrize("method", ["auto", "iforest", "iqr"])
def test_too_few_rows_are_said_to_be_so_and_a_far_row_is_still_flagged(method):
    model = farout.fit(readings(50), method, normal=True)
    assert any("Too few rows to certify" in note and "999" in note for note in model.notes)
    new = with_cell(readings(300, seed=1), 7, "heat", 1000)
    flagged = model.scan(new).flagged
    assert flagged[7]
    assert flagged.sum() <= 3
    assert model.p_values(new)[7] == 1 / 51


def test_a_broken_relation_is_flagged_and_named_though_each_value_is_ordinary():
    new = with_cell(with_cell(readings(20, seed=1), 3, "load", 40), 3, "heat", 140)
    findings = farout.fit(readings(2000), normal=True).scan(new).findings
    assert set(findings["row"]) == {3}
    assert all(name in findings["reason"][0] for name in ("load", "heat"))


def test_blank_cells_raise_no_alarm_even_if_no_fitted_row_had_any():
    model = farout.fit(readings(2000), normal=True, false_alarm_rate=0.01)
    for name in ("load", "site", "night"):
        blank = readings(1000, seed=1).with_columns(pl.lit(None).alias(name))
        assert model.scan(blank).flagged.mean() <= 0.02


def test_later_dates_and_running_numbers_are_not_odd():
    def dated(frame, start):
        days = pl.int_range(start, start + frame.height)
        return frame.with_columns(id=days, day=days.cast(pl.Date))

    model = farout.fit(dated(readings(1500), 0), normal=True, false_alarm_rate=0.01)
    assert model.scan(dated(readings(1000, seed=1), 9000)).flagged.mean() <= 0.02


def test_a_missing_code_that_the_rules_declare_does_not_move_the_threshold():
    coded = with_cell(readings(1500), range(0, 1500, 20), "heat", -999)
    model = farout.fit(coded, normal=True, rules={"columns": {"heat": {"missing": [-999]}}})
    new = with_cell(with_cell(readings(20, seed=1), 2, "heat", 250), 5, "heat", -999)
    assert np.flatnonzero(model.scan(new).flagged).tolist() == [2, 5]


def test_each_group_has_its_own_normal():
    def apart(frame):
        return frame.with_columns(pl.col("wait") + 100 * (pl.col("site") == "east"))

    model = farout.fit(apart(readings(3000)), normal=True, by="site")
    row = {"load": 50, "heat": 120, "wait": 101, "night": False}
    assert model.scan([row | {"site": "east"}, row | {"site": "north"}]).flagged.tolist() == [
        False,
        True,
    ]


def test_infinite_cells_among_the_normal_rows_do_not_move_the_threshold():
    model = farout.fit(with_cell(readings(1500), range(9), "wait", float("inf")), normal=True)
    assert model.scan(with_cell(readings(5, seed=1), 2, "heat", 250)).flagged[2]


def test_a_third_word_in_a_column_of_two_counts_as_blank():
    table = readings(1500).with_columns(
        night=pl.when("night").then(pl.lit("on")).otherwise(pl.lit("off"))
    )
    model = farout.fit(table, normal=True)
    third, blank = (table.with_columns(night=pl.lit(word, pl.String)) for word in ("auto", None))
    assert np.array_equal(model.score(third), model.score(blank))


def test_equal_rows_flag_only_what_differs():
    model = farout.fit(np.tile([1.0, 2.0], (1500, 1)), normal=True)
    assert model.scan(np.array([[1, 2], [1, 2.1]])).flagged.tolist() == [False, True]


def test_a_handful_of_rows_is_refused():
    with pytest.raises(farout.InputError, match="at least 5 rows"):
        farout.fit([1.0, 2.5, 3.1], normal=True)
