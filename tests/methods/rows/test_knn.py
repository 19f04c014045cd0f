import numpy as np
import pytest
from neighbouring import SHAPES, batch_of, data_of, plain_distances

import farout
from farout.errors import InputError


@pytest.mark.parametrize("shape", ["normal", "offset", "grid", "mostly equal"])
def test_unscaled_score_is_the_distance_to_the_kth_other_row(shape):
    table = SHAPES[shape](np.random.default_rng(0), (400, 3))
    scores = farout.scan(table, farout.KNN(k=4, scale="none")).scores
    assert np.array_equal(scores, np.sort(plain_distances(table, table))[:, 4])


def test_a_new_row_has_every_fitted_row_for_a_neighbour():
    table = np.random.default_rng(1).normal(size=(200, 2))
    fitted = farout.KNN(k=3, scale="none").fit(data_of(table))
    expected = np.sort(plain_distances(table, table))[:, 2]
    assert np.array_equal(fitted.score(batch_of(table)), expected)


def test_scaled_scores_do_not_depend_on_units():
    table = np.random.default_rng(2).normal(size=(300, 3))
    converted = table * [1e-6, 1, 1e9] + [0, 50, 0]
    np.testing.assert_allclose(*(farout.scan(each, "knn").scores for each in (table, converted)))


def test_k_must_be_below_the_number_of_rows():
    with pytest.raises(InputError, match="k = 5 needs more than 5 rows"):
        farout.scan(np.arange(10.0).reshape(5, 2) ** 1.5, farout.KNN(k=5))


def test_a_note_that_holds_for_every_group_is_given_once():
    table = {"x": np.random.default_rng(0).normal(size=90), "g": list("abc") * 30}
    (note,) = [n for n in farout.scan(table, "knn", by="g").notes if "scaled robustly" in n]
    assert note.startswith("In every group: ")
