from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models.generated import readings, shifted
from sklearn.metrics import roc_auc_score

import farout
from farout.catalogue import METHODS
from farout.models import learning
from farout.models.labels import in_array

NEW, TRUTH = shifted(3000, 90, seed=1)


@cache
def five_known():
    X, _ = shifted(1500, 45)
    return farout.fit(X, labels=[1] * 5 + [None] * 1495)


@cache
def all_known():
    X, y = shifted(1500, 45)
    return farout.fit(X, labels=y)


@pytest.mark.parametrize("model", [five_known, all_known])
def test_anomalies_like_the_known_ones_are_found(model):
    # The best possible area is 0.9987: the classes are 3 * sqrt(2) deviations apart.
    assert roc_auc_score(TRUTH, model().score(NEW)) > 0.99
    flagged = model().scan(NEW).flagged
    assert flagged[TRUTH == 1].mean() > 0.6
    assert TRUTH[flagged].mean() > 0.6
    assert np.array_equal(flagged, model().score(NEW) > model().threshold)


def test_the_cross_validated_figures_foretell_those_on_new_rows():
    said, flagged = all_known().validation, all_known().scan(NEW).flagged
    assert said.precision == pytest.approx(TRUTH[flagged].mean(), abs=0.12)
    assert said.recall == pytest.approx(flagged[TRUTH == 1].mean(), abs=0.12)
    assert "Unknown rows count as normal" in five_known().summary
    assert "Unknown rows" not in all_known().summary


def test_labels_that_mean_nothing_get_no_credit():
    X, _ = shifted(600, 0)
    assert farout.fit(X, labels=np.arange(600) < 9).validation.average_precision < 0.15


@pytest.mark.parametrize("model", [five_known, all_known])
@pytest.mark.parametrize(
    "row", [[-12, -12, 0, 0, 0, 0], [0, 0, 0, 0, 0, 40], [-7] * 6, [1e300] * 6]
)
def test_a_row_far_from_everything_is_flagged_though_unlike_the_known_anomalies(model, row):
    assert model().scan([row]).flagged[0]
    assert model().p_values(row)[0] < 0.05


def test_a_row_far_from_every_cluster_is_flagged_though_each_value_is_in_range():
    X, y = shifted(600, 30)
    X[:, 2:] += np.where(np.arange(600) % 2, 15, -15)[:, None]
    findings = farout.fit(X, labels=y).scan([-2, -2, 15, -15, 15, -15]).findings
    assert findings["reason"][0].startswith("The row is far from the rows")


def test_reasons_name_the_columns_that_mark_the_anomalies():
    reason = all_known().scan([3.5, 3.5, 0, 0, 0, 0]).findings["reason"][0]
    assert reason.startswith("The row resembles the known anomalies, mostly because of ")
    assert set(reason) & set("012345") <= {"0", "1"}


def test_a_category_and_a_blank_can_be_the_whole_signal():
    def made(seed):
        rng = np.random.default_rng(seed)
        shop, blank = rng.integers(0, 60, 1500), rng.random(1500) < 0.04
        frame = readings(1500, seed).with_columns(
            shop=pl.Series([f"s{each}" for each in shop]),
            wait=pl.when(pl.Series(~blank)).then("wait"),
        )
        return frame, blank | (shop == 59)

    (train, y), (new, truth) = made(0), made(1)
    assert np.mean(farout.fit(train, labels=y).scan(new).flagged != truth) < 0.005


def test_a_rate_sets_the_threshold_instead_of_the_labels():
    X, y = shifted(2000, 8)
    model = farout.fit(X, labels=y, false_alarm_rate=0.05)
    assert 0.035 <= model.scan(NEW).flagged[TRUTH == 0].mean() <= 0.065


def test_sampling_the_normal_rows_does_not_flatter_precision(monkeypatch):
    X, y = shifted(6000, 200)
    X[:200, :2] -= 1
    whole = farout.fit(X, "mahalanobis", labels=y, false_alarm_rate=0.05).validation
    monkeypatch.setattr(learning, "MOST_OTHERS", 1000)
    sampled = farout.fit(X, "mahalanobis", labels=y, false_alarm_rate=0.05).validation
    assert sampled.precision == pytest.approx(whole.precision, abs=0.06)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_labels_set_the_threshold_of_any_method(method):
    def faulty(seed):
        fault = pl.int_range(300) < 15
        return readings(300, seed).with_columns(pl.col("heat") + 400 * fault, fault=fault)

    flagged = farout.fit(faulty(0), method, labels="fault").scan(faulty(1)).flagged
    assert flagged[:15].all()
    assert flagged[15:].mean() < 0.1


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0, 0, None],
        np.array([1, 0, 0, np.nan]),
        [True, False, False, None],
        ["Fraud", "legit", "legit", ""],
        ["smurf.", "normal.", "Normal", "?"],
        ["yes", "no", " no ", float("nan")],
        ["b", "a", "a", None],
        pd.Series([1, 0, 0, None], dtype="Int64", index=[9, 8, 7, 6]),
        pd.Series(["bad", "ok", "ok", None], dtype="category"),
        pl.Series([True, False, False, None]),
    ],
)
def test_labels_are_numbers_booleans_or_words_and_a_blank_is_unknown(labels):
    assert in_array(labels, 4, None).marks.tolist() == [1, 0, 0, -1]


def test_a_guess_at_the_abnormal_word_is_reported_and_can_be_overruled():
    assert 'abnormal: "b"' in in_array(["b", "a", "a"], 3, None).notes[0]
    assert in_array(["b", "a", "a"], 3, ["A"]).marks.tolist() == [0, 1, 1]
    assert in_array([-1, 1, 1], 3, [-1]).marks.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([-1] * 10 + [1] * 190, "Cannot tell which"),
        (["a", "b"] * 100, "Cannot tell which"),
        (np.arange(200) / 7, "200 different values"),
        ([1, 0], "each of the 200 rows"),
        ([0] * 200, "0 rows are labelled abnormal"),
        ([None] * 200, "0 rows are labelled abnormal"),
        ([1] * 200, "0 rows are normal or unlabelled"),
        ("lode", 'Did you mean "load"'),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(farout.FaroutError, match=message):
        farout.fit(readings(200), labels=labels)


def test_an_experts_decisions_serve_as_labels():
    table = readings(300).with_columns(pl.col("wait") + 20 * (pl.int_range(300) < 6))
    result, decisions = farout.scan(table, "iqr"), farout.Decisions()
    for row in range(8):
        decisions.decide(result, row, None, "drop" if row < 5 else "keep")
    model = farout.fit(table, labels=decisions)
    assert model.validation.anomalies == 5
    assert model.scan(table).flagged[:8].tolist() == [True] * 5 + [False] * 3
    new = table[100:120]
    assert model.score(new.with_columns(pl.col("wait") + 20)).min() > model.score(new).max()
    assert not model.scan(new).flagged.any()
