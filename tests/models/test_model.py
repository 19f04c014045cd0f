from functools import cache

import numpy as np
import polars as pl
import pytest
from models.generated import readings, shifted, with_cell

import farout
from farout.catalogue import METHODS

SETTINGS = ["unsupervised", "rate", "normal", "labels"]
NEW = with_cell(with_cell(readings(30, seed=1), 4, "heat", 9000), 6, "load", None)


def options(setting, labels):
    return {
        "unsupervised": {},
        "rate": {"false_alarm_rate": 0.005},
        "normal": {"normal": True},
        "labels": {"labels": labels},
    }[setting]


@cache
def of_readings(setting):
    fault = np.arange(400) < 12
    table = readings(400).with_columns(
        pl.col("wait") + pl.Series(30 * fault * (setting == "labels"))
    )
    return farout.fit(table, **options(setting, fault))


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_row_scores_the_same_alone_as_in_any_batch(setting, monkeypatch):
    X, y = shifted(400, 12, width=11)
    model, rng = farout.fit(X, **options(setting, y)), np.random.default_rng(1)
    new = np.where(rng.random((5000, 11)) < 0.02, np.nan, rng.normal(0, 2, (5000, 11)))
    together = model.score(new)
    assert [model.score(row)[0] for row in new[::50]] == together[::50].tolist()
    assert np.array_equal(model.score(new[::-1])[::-1], together)
    assert np.array_equal(model.score(pl.DataFrame(new, [*map(str, range(11))])), together)
    assert np.array_equal(model.scan(new[:300]).scores, together[:300])
    monkeypatch.setenv("FAROUT_THREADS", "1")
    assert np.array_equal(model.score(new), together)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_far_row_is_flagged_alone_and_among_a_hundred_copies(setting):
    model = of_readings(setting)
    alone, copies = model.verdicts(NEW[4]), model.verdicts(NEW[[4] * 100])
    assert alone["flagged"][0]
    assert "heat" in alone["reason"][0]
    assert copies.drop("row").unique().equals(alone.drop("row"))


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_order_of_the_fitted_rows_does_not_matter(setting):
    X, y = shifted(200, 6)
    order = np.random.default_rng(0).permutation(200)
    first, second = (farout.fit(X[at], **options(setting, y[at])) for at in (slice(None), order))
    assert np.array_equal(first.score(X), second.score(X))
    assert first.threshold == second.threshold


@pytest.mark.parametrize("setting", SETTINGS)
def test_new_rows_may_have_other_columns_in_another_order_in_any_kind_of_table(setting, tmp_path):
    model = of_readings(setting)
    other = NEW.select(NEW.columns[::-1]).drop("id").with_columns(note=pl.lit("extra"))
    other.write_csv(tmp_path / "new.csv")
    for table in (
        other,
        other.to_pandas(),
        other.to_arrow(),
        other.to_dicts(),
        tmp_path / "new.csv",
    ):
        assert np.array_equal(model.score(table), model.score(NEW))
    assert model.score(NEW.row(4, named=True))[0] == model.score(NEW)[4]


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_unseen_category_is_no_alarm_by_itself(setting):
    new = readings(300, seed=2).with_columns(site=pl.lit("west"))
    assert of_readings(setting).scan(new).flagged.mean() < 0.05


@pytest.mark.parametrize("setting", SETTINGS)
def test_an_infinite_cell_is_one_finding_and_has_a_finite_score(setting):
    result = of_readings(setting).scan(with_cell(readings(5, seed=1), 2, "load", float("inf")))
    assert result.findings.select("row", "column").rows() == [(2, "load")]
    assert np.isfinite(result.scores).all()
    assert result.scores.argmax() == 2


def test_a_missing_column_is_named():
    with pytest.raises(farout.ColumnError, match=r'"heat".*Did you mean "Heat"'):
        of_readings("normal").score(NEW.rename({"heat": "Heat"}))
    with pytest.raises(farout.ColumnError, match='"heat" and "wait"'):
        of_readings("normal").scan(NEW.drop("heat", "wait"))


def test_an_array_is_matched_by_position_and_must_have_the_right_width():
    table = readings(200).select("load", "heat", "wait")
    model = farout.fit(table, "knn", ignore="heat")
    for array in (table.to_numpy(), table.drop("heat").to_numpy()):
        assert np.array_equal(model.score(array), model.score(table))
        assert np.array_equal(model.scan(array).scores, model.score(table))
    with pytest.raises(farout.ColumnError, match=r"3 columns.*has 4"):
        model.score(np.zeros((2, 4)))


def test_one_row_may_come_in_any_form():
    table = readings(200).select("load", "heat", "wait")
    model, row = farout.fit(table, normal=True), table.row(3, named=True)
    frame = table.to_pandas()
    forms = [
        row,
        row | {"more": "x"},
        [*row.values()],
        (*row.values(),),
        table[3],
        frame[3:4],
        frame.iloc[3],
    ]
    for form in forms:
        assert (
            model.score(form).tolist()
            == model.scan(form).scores.tolist()
            == [model.score(table)[3]]
        )
    assert farout.fit(table.to_numpy(), normal=True).score(table)[3] == model.score(table)[3]


def test_no_rows_get_no_scores():
    X, y = shifted(100, 5)
    for setting in SETTINGS:
        assert farout.fit(X, **options(setting, y)).score(X[:0]).shape == (0,)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("normal", [False, True])
def test_a_departure_from_a_constant_column_is_flagged(method, normal):
    table = readings(120).with_columns(volts=pl.lit(230.0))
    model = farout.fit(table, method, normal=normal, false_alarm_rate=0.05 if normal else None)
    row = {"load": 50, "heat": 120, "wait": 1, "site": "east", "night": False}
    assert model.scan([row | {"volts": 230}, row | {"volts": 231}]).flagged.tolist() == [
        False,
        True,
    ]


def test_a_model_keeps_its_fences_after_the_outliers_are_dropped():
    values = [1, 2, 3, 4, 5, 6, 7, 8, 16, 40, 50]
    model = farout.fit(values, "iqr")
    left = model.scan(values).clean("drop").data
    assert left == values[:9]
    assert farout.scan(left, "iqr").flagged.any()
    assert not model.scan(left).flagged.any()


def test_an_unsupervised_model_of_a_table_finds_what_a_scan_of_it_finds():
    table = with_cell(readings(400), 9, "heat", 9000)
    model, result = farout.fit(table), farout.scan(table)
    assert np.array_equal(model.score(table), result.scores)
    assert model.scan(table).findings.equals(result.findings)
    assert model.p_values(table).argmin() == 9


@pytest.mark.parametrize("treat", ["median", "mean"])
def test_a_lone_outlier_is_replaced_from_the_fitted_rows(treat):
    model = farout.fit([1.0, 2.0, 3.0, 4.5, 9.0, 4.0, 500.0], "iqr", k=3)
    expected = getattr(np, treat)([1.0, 2.0, 3.0, 4.5, 9.0, 4.0])
    assert model.scan([900.0]).clean(treat).data == pytest.approx([expected], abs=0.05)


def test_rows_that_an_expert_rejected_are_not_learned_as_normal():
    table = with_cell(readings(300), range(10), "wait", 500)
    result, decisions = farout.scan(table, "iqr"), farout.Decisions()
    for row in range(10):
        decisions.decide(result, row, None, "drop")
    assert not farout.fit(table, normal=True).scan(table[0]).flagged[0]
    assert farout.fit(table, normal=True, decisions=decisions).scan(table[0]).flagged[0]


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_streamed_table_gives_the_model_that_it_gives_in_memory(setting, tmp_path, monkeypatch):
    fault = pl.int_range(600) % 100 == 0
    table = readings(600).with_columns(pl.col("wait") + 30 * fault, fault=fault)
    for at, part in enumerate(table.iter_slices(250)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    asked = options(setting, "fault") | {"ignore": "fault"}
    held = farout.fit(table, **asked)
    monkeypatch.setenv("FAROUT_MEMORY", "0.02")
    streamed = farout.fit(tmp_path, **asked)
    assert not streamed.scan(tmp_path).prepared.data.held
    assert streamed.verdicts(tmp_path).equals(held.verdicts(table))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"false_alarm_rate": 0}, "between 0 and 1"),
        ({"false_alarm_rate": 5}, "between 0 and 1"),
        ({"normal": True, "labels": "night"}, "not both"),
        ({"abnormal": "x"}, "give labels too"),
    ],
)
def test_options_at_odds_are_refused(asked, message):
    with pytest.raises(farout.OptionError, match=message):
        farout.fit(readings(50), **asked)


def test_a_model_takes_no_other_method():
    with pytest.raises(farout.OptionError, match="cannot take method"):
        of_readings("normal").scan(NEW, method="iqr")
