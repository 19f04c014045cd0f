import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score

from farout.models.calibration import HeldOut, cut_for_rate, p_values


def test_a_p_value_is_the_rank_among_the_calibration_scores_and_itself():
    scores = np.array([0.0, 2.0, 2.5, 9.0])
    assert p_values(np.array([1.0, 2.0, 2.0, 3.0]), scores).tolist() == [1, 0.8, 0.4, 0.2]


@pytest.mark.parametrize("count", [99, 100, 150, 199, 1000])
@pytest.mark.parametrize("rate", [0.01, 0.07, 0.5])
def test_a_score_passes_the_cut_exactly_when_its_p_value_is_at_most_the_rate(count, rate):
    calibration = np.sort(np.random.default_rng(count).integers(0, 300, count)).astype(float)
    scores = np.arange(-1, 302, 0.5)
    flagged = scores > cut_for_rate(calibration, rate)
    assert np.array_equal(flagged, p_values(calibration, scores) <= rate)


def test_too_few_rows_still_keep_an_exponential_tail_under_the_rate():
    samples = np.sort(np.random.default_rng(0).exponential(size=(500, 60)), axis=1)
    cuts = np.array([cut_for_rate(sample, 0.001) for sample in samples])
    assert np.exp(-cuts).mean() < 0.0015
    assert np.median(cuts) < 12


def test_validation_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    anomalies, others = (
        np.sort(rng.integers(3, 12, 30)) * 1.0,
        np.sort(rng.integers(0, 8, 300)) * 1.0,
    )
    truth, scores = np.arange(330) < 30, np.concatenate([anomalies, others])
    weights = {"sample_weight": np.where(truth, 1, 2.5)}
    found = HeldOut(anomalies, others, 2.5, False).validation(6.0, 5)
    assert found.precision == pytest.approx(precision_score(truth, scores > 6, **weights))
    assert found.recall == pytest.approx(recall_score(truth, scores > 6))
    assert found.average_precision == pytest.approx(
        average_precision_score(truth, scores, **weights)
    )


def test_the_cut_falls_below_unlabelled_anomalies_and_above_the_normal_rows():
    rng = np.random.default_rng(0)
    hidden, normal = rng.normal(10, 1, 100), rng.normal(0, 1, 2000)
    known = np.sort(rng.normal(10, 1, 5))
    cut = HeldOut(known, np.sort(np.append(hidden, normal)), 1.0, True).best_cut()
    assert normal.max() < cut < np.quantile(hidden, 0.3)
