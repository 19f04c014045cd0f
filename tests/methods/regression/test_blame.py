import numpy as np
import pytest
from regressing import batch_of, fitted, flagged, suggestions

from farout.tables.batch import UNSEEN


def related(rows=300, count=5, seed=1):
    rng = np.random.default_rng(seed)
    size = rng.normal(50, 10, rows)
    return {
        name: size * (1 + at) + rng.normal(size=rows) for at, name in enumerate("abcde"[:count])
    }


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("factor", [10, 0.1, -1, 1000])
def test_one_wrong_cell_is_the_rows_only_finding(count, factor):
    columns, truth = related(count=count), {}
    for row, name in enumerate(columns):
        truth[row, name] = columns[name][row]
        columns[name][row] *= factor
    assert suggestions(batch_of(**columns)) == pytest.approx(truth, abs=8)


def test_an_ordinary_value_in_the_wrong_row_is_singled_out():
    columns = related()
    truth = columns["c"][0]
    columns["c"][0] -= 25
    assert suggestions(batch_of(**columns)) == pytest.approx({(0, "c"): truth}, abs=4)


def test_two_wrong_cells_are_both_repaired_from_the_rest():
    columns = related()
    truth = {(0, "a"): columns["a"][0], (0, "d"): columns["d"][0]}
    columns["a"][0], columns["d"][0] = columns["d"][0], columns["a"][0]
    assert suggestions(batch_of(**columns)) == pytest.approx(truth, abs=4)


def test_no_suggestion_when_either_of_two_cells_could_be_wrong():
    columns = related(count=2)
    columns["a"][0], columns["b"][0] = 58, 84
    ((cell, suggestion),) = suggestions(batch_of(**columns)).items()
    assert cell[0] == 0
    assert np.isnan(suggestion)


def test_a_wild_predictor_does_not_rewrite_a_good_target():
    columns = related(count=2)
    columns["a"][0] *= 10
    columns["b"][1] *= 10
    batch = batch_of(**columns)
    fit = fitted(batch, target="b")
    found = suggestions(batch, fit)
    assert np.isnan(found[0, "b"])
    assert found[1, "b"] == pytest.approx(2 * columns["a"][1], abs=1)
    (reason,) = (each.reason for each in fit.judge(batch).found)
    assert "unless a is" in reason.options[reason.picks[0]]


def test_a_row_with_a_missing_predictor_is_judged_from_the_others():
    columns = related()
    truth = columns["e"][0]
    columns["a"][:60], columns["b"][40:90], columns["e"][100] = np.nan, np.nan, np.nan
    columns["e"][0] += 40
    assert suggestions(batch_of(**columns), target="e") == pytest.approx({(0, "e"): truth}, abs=5)


def test_a_missing_skewed_predictor_raises_no_alarm():
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=2000), rng.lognormal(0, 1, 2000)
    y = a + b + rng.normal(0, 0.1, 2000)
    b[::5] = np.nan
    assert flagged(batch_of(a=a, b=b, y=y), target="y") == []


def test_an_unseen_level_or_no_predictor_at_all_is_not_flagged():
    rng = np.random.default_rng(2)
    shop, x = np.arange(90) % 2, rng.normal(size=90)
    known = batch_of({"shop": 3}, shop=shop, x=x, y=x + 5 * shop + rng.normal(0, 0.1, 90))
    new = batch_of({"shop": 3}, shop=[UNSEEN, 2, np.nan, 1], x=[0, 0, np.nan, 0], y=[900] * 4)
    fit = fitted(known, target="y")
    assert flagged(new, fit) == [3]
    assert fit.score(new)[:3].tolist() == [0, 0, 0]


def test_a_constant_column_is_noted_and_a_new_departure_flagged():
    columns = related(count=2)
    fit = fitted(batch_of(**columns, same=np.full(300, 7.0)))
    assert any(note.startswith("Constant") and "same" in note for note in fit.notes)
    assert list(suggestions(batch_of(a=[50, 50], b=[100, 100], same=[7, 8]), fit)) == [(1, "same")]


def test_a_row_scores_the_same_alone_and_in_any_batch():
    columns = related()
    columns["a"][:9] = np.nan
    batch = batch_of(**columns)
    fit = fitted(batch, degree=2)
    alone = [fit.score(batch.take(slice(row, row + 1)))[0] for row in range(20)]
    assert alone == fit.score(batch)[:20].tolist()


def test_more_columns_than_rows():
    rng = np.random.default_rng(3)
    matrix = np.repeat(rng.normal(size=(100, 50)), 3, axis=1) + rng.normal(0, 0.05, (100, 150))
    truth = matrix[5, 70]
    matrix[5, 70] += 3
    batch = batch_of(**{f"c{at}": column for at, column in enumerate(matrix.T)})
    assert suggestions(batch) == pytest.approx({(5, "c70"): truth}, abs=0.3)
