import pickle

import numpy as np
import pandas as pd
import pytest
from models.generated import readings, shifted, with_cell
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import farout
from farout.methods.scorers import boosting
from farout.sklearn import AnomalyClassifier, BinSmoother, OutlierCleaner, OutlierDetector

# These demand outliers among clean blobs, which only a false-alarm rate gives.
NEED_FLAGS = {"check_outliers_train", "check_outliers_fit_predict"}


def checks():
    for estimator in (OutlierDetector(), OutlierCleaner(), BinSmoother(), AnomalyClassifier()):
        for each, check in estimator_checks_generator(estimator):
            name = check.func.__name__
            each = OutlierDetector(false_alarm_rate=0.1) if name in NEED_FLAGS else each
            yield pytest.param(each, check, id=f"{type(each).__name__}-{name}")


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(boosting, "BAGGED_TREES", 8)
    monkeypatch.setattr(boosting, "BOOSTED_TREES", 8)


@pytest.mark.parametrize(("estimator", "check"), [*checks()])
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", [{}, {"normal": True}, {"method": farout.IQR(k=6)}])
def test_the_detector_gives_minus_one_and_a_negative_decision_to_what_its_model_flags(options):
    detector = OutlierDetector(**options).fit(readings(300).to_pandas())
    new = with_cell(readings(50, seed=1), 3, "heat", 9000).to_pandas()
    flagged = detector.model_.scan(new).flagged
    assert flagged[3]
    assert np.array_equal(detector.predict(new), np.where(flagged, -1, 1))
    assert np.array_equal(detector.decision_function(new) < 0, flagged)
    assert detector.score_samples(new).argmin() == 3
    assert np.array_equal(pickle.loads(pickle.dumps(detector)).predict(new), detector.predict(new))


def test_the_cleaner_clips_to_the_training_fences_and_keeps_a_frames_index():
    train = pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5, 5.5, 7.5, 9.5], "kind": list("abababa")})
    low, high = np.quantile(train["x"], [0.25, 0.75])
    cleaner = (
        OutlierCleaner(farout.IQR(quartiles="inclusive")).set_output(transform="pandas").fit(train)
    )
    cleaned = cleaner.transform(pd.DataFrame({"x": [3.0, 99.0], "kind": ["a", "c"]}, index=[7, 3]))
    assert cleaned["x"].to_dict() == {7: 3.0, 3: high + 1.5 * (high - low)}
    assert cleaned["kind"].tolist() == ["a", "c"]


def test_dropping_rows_keeps_x_and_y_in_line():
    X = with_cell(readings(200), 5, "heat", 9000).to_pandas().set_index("id")
    cleaner = OutlierCleaner(treat="drop").fit(X)
    kept, y, weights = cleaner.filter(X, X["load"], np.arange(200))
    assert np.flatnonzero(~cleaner.mask(X)).tolist() == [5]
    assert kept["load"].equals(y)
    assert weights.tolist() == [at for at in range(200) if at != 5]
    with pytest.raises(farout.OptionError, match=r"filter\(X, y\)"):
        cleaner.transform(X)


def test_the_smoother_gives_new_values_the_means_of_the_training_bins():
    smoother = BinSmoother(2, binning="count").fit(np.array([[1.0], [3.0], [10.0], [20.0]]))
    assert smoother.transform(np.array([[0.0], [2.0], [99.0]])).ravel().tolist() == [2, 2, 15]


@pytest.mark.parametrize("transformer", [OutlierCleaner("iqr"), BinSmoother()])
def test_an_array_after_a_frame_is_treated_by_position(transformer):
    X = readings(200).select("load", "wait").to_pandas()
    with pytest.warns(UserWarning, match="feature names"):
        treated = transformer.fit(X).transform(X.to_numpy())
    assert isinstance(treated, np.ndarray)
    assert np.array_equal(treated, transformer.transform(X))


def test_a_grid_search_finds_the_treatment_that_helps():
    rng = np.random.default_rng(0)
    X = rng.normal(10, 1, (400, 2))
    y = X.sum(axis=1)
    X[::40, 0] *= 1000
    pipeline = make_pipeline(OutlierCleaner(), BinSmoother(binning="count"), LinearRegression())
    grid = {
        "outliercleaner__method": [farout.IQR(k=1e9), farout.IQR(k=3)],
        "binsmoother__bins": [2, 20],
    }
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert search.best_params_ == {
        "outliercleaner__method": farout.IQR(k=3),
        "binsmoother__bins": 20,
    }
    assert search.best_score_ > 0.85


def test_the_classifier_and_the_detector_work_under_a_grid_search():
    X, y = shifted(300, 15)
    grid = {"false_alarm_rate": [0.02, 0.5]}
    for estimator, truth in ((AnomalyClassifier(), y), (OutlierDetector(), 1 - 2 * y)):
        search = GridSearchCV(estimator, grid, scoring="accuracy", cv=3)
        order = np.random.default_rng(0).permutation(300)
        assert search.fit(X[order], truth[order]).best_params_ == {"false_alarm_rate": 0.02}


@pytest.mark.parametrize(("bad", "good"), [("fraud", "legit"), (-1, 1), (True, False)])
def test_the_classifier_answers_in_the_labels_that_it_was_given(bad, good):
    X, y = shifted(300, 15)
    classifier = AnomalyClassifier().fit(X, np.where(y == 1, bad, good))
    new = np.array([[0.0] * 6, [4, 4, 0, 0, 0, 0], [-50] * 6])
    assert classifier.predict(new).tolist() == [good, bad, bad]
    likeliest = classifier.classes_[classifier.predict_proba(new).argmax(axis=1)]
    assert likeliest.tolist() == [good, bad, bad]


def test_the_classifier_takes_a_few_ones_among_blanks():
    X, _ = shifted(300, 15)
    classifier = AnomalyClassifier().fit(X, np.where(np.arange(300) < 5, 1, np.nan))
    assert classifier.predict([[0.0] * 6, [4, 4, 0, 0, 0, 0]]).tolist() == [0, 1]


def hourly(rows=400):
    """A slow wave, and a total that is three times a weight."""
    rng = np.random.default_rng(0)
    weight = rng.normal(20, 2, rows)
    table = {
        "when": pd.date_range("2024-01-01", periods=rows, freq="h"),
        "level": 50 + 10 * np.sin(np.arange(rows) / 20) + rng.normal(0, 0.2, rows),
        "weight": weight.round(2),
        "total": (3 * weight + rng.normal(0, 0.1, rows)).round(2),
    }
    return pd.DataFrame(table)


@pytest.mark.parametrize(
    ("only", "rows"), [(None, [320, 350]), ("wrong", [320]), (["extreme"], [350])]
)
def test_only_chooses_the_findings_that_the_cleaner_treats_and_masks(only, rows):
    X = hourly().drop(columns="when")
    X.loc[320, "total"] *= 10
    X.loc[350, ["weight", "total"]] = [45, 135]
    cleaner, new = OutlierCleaner(only=only).fit(X[:300]), X[300:]
    assert new.index[(cleaner.transform(new) != new).any(axis=1)].tolist() == rows
    assert new.index[~cleaner.mask(new)].tolist() == rows


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("estimator", "answer"),
    [
        (OutlierDetector(), "score_samples"),
        (OutlierCleaner(), "mask"),
        (AnomalyClassifier(), "decision_function"),
    ],
)
def test_dates_do_not_make_a_rows_answer_depend_on_its_batch(estimator, answer, indexed):
    X = hourly()
    X.loc[[310, 330], "level"] = [44, 160]  # The first is odd only beside its neighbours.
    X = X.set_index("when") if indexed else X
    answered = getattr(estimator.fit(X[:300], X["weight"][:300] > 23), answer)
    together, order = answered(X[300:]), np.random.default_rng(0).permutation(100)
    assert np.array_equal(answered(X[300:].iloc[order]), together[order])
    assert [answered(X[at : at + 1])[0] for at in (310, 330)] == together[[10, 30]].tolist()
