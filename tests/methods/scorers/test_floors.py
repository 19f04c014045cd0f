import numpy as np
import pytest

from farout.methods.scorers.floors import Floors

RISING = np.arange(1.0, 1001)


def lifts(values, *asked):
    return Floors.fit(np.float32(values)[:, None], 1.0).of(np.float32(asked)[:, None]).tolist()


def test_a_row_on_or_below_a_heap_gains_the_logarithm_of_its_rarity():
    values = [*[0] * 50, *RISING[:950], *[np.nan] * 500]
    assert lifts(values, -1, 0, 1, np.nan) == pytest.approx([np.log(10), np.log(10), 0, 0])


def test_a_stray_value_below_a_heap_does_not_hide_it():
    assert lifts([-7, *[0] * 49, *RISING[:950]], 0) == pytest.approx([np.log(10)])


@pytest.mark.parametrize(
    "values",
    [RISING, [0] * 30 + [1] * 970, [*[0] * 1200, *RISING], [0] * 9, [0, 0, 1], [np.nan] * 9],
    ids=["no ties", "flag", "mostly zero", "constant", "short", "empty"],
)
def test_other_columns_have_no_floor(values):
    assert lifts(values, -1, 0, 1) == [0, 0, 0]


def test_only_the_rarest_floor_counts():
    rows = np.float32(np.column_stack([RISING.clip(min=50), RISING.clip(min=250)]))
    assert Floors.fit(rows, 2.0).of(rows[[0, 100]]) == pytest.approx(2 * np.log([10, 2]))
