import numpy as np
import polars as pl
import pytest

import farout

TEXTBOOK = [51.0, 45, 87, 32, 139, 321, 74, 59, 12, 54, 65, 77, 121]


@pytest.mark.parametrize(
    ("treat", "value"),
    [
        ("correct", 321),
        ("expected", 65),
        ("clip", 188),
        ("median", 62),
        ("mean", 68),
        ("blank", None),
    ],
)
def test_each_treatment_replaces_the_outlier_alone(treat, value):
    cleaned = farout.scan(TEXTBOOK, "iqr").clean(treat)
    assert cleaned.data == [*TEXTBOOK[:5], value, *TEXTBOOK[6:]]
    assert cleaned.changes.select("row", "old", "new").rows() == [(5, 321, value)] * (value != 321)
    assert cleaned.left["row"].to_list() == [5] * (value == 321)


def test_drop_gives_the_mask_that_keeps_labels_aligned():
    cleaned = farout.scan(TEXTBOOK, "iqr").clean("drop")
    assert np.array(TEXTBOOK)[cleaned.kept].tolist() == cleaned.data
    assert cleaned.changes.select("row", "action").rows() == [(5, "drop")]


def test_flag_adds_columns_without_taking_a_name_in_use():
    table = pl.DataFrame({"x": TEXTBOOK, "outlier": ["mine"] * 13})
    flagged = farout.scan(table, "iqr").clean("flag").data
    assert flagged.select(table.columns).equals(table)
    assert flagged.filter("outlier_2")["outlier_reason"].str.contains("fence of 188").to_list() == [
        True
    ]


def test_missing_values_do_not_shield_an_outlier_from_clipping():
    clipped = farout.scan(np.array([*range(1, 10), 500, np.nan, np.nan]), "iqr").clean("clip").data
    np.testing.assert_array_equal(clipped, [*range(1, 10), 15.5, np.nan, np.nan])


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float32, pl.Float64, pl.Decimal(12, 1)])
def test_a_clipped_value_stays_inside_in_its_own_type(dtype):
    for seed in range(10):
        values = pl.Series("x", np.random.default_rng(seed).standard_t(1, 50) * 100).cast(dtype)
        result = farout.scan(values, "mad")
        clipped = result.clean("clip").data
        low, high = result.limits.select("low", "high").row(0)
        assert clipped.dtype == dtype
        assert float(clipped.max()) > high - 1 or float(clipped.min()) < low + 1
        assert clipped.cast(pl.Float64).is_between(low, high).all()


def test_grade_far_leaves_the_milder_findings():
    cleaned = farout.scan([*TEXTBOOK, 60, 70, 210], "iqr").clean("blank", grade="far")
    assert cleaned.changes["old"].to_list() == [321]
    assert cleaned.left["value"].to_list() == [210]


def test_the_median_is_that_of_the_group():
    table = {
        "g": ["a"] * 8 + ["b"] * 8,
        "x": [1, 2, 3, 4, 5, 6, 7, 99, 51, 52, 53, 54, 55, 56, 57, 0],
    }
    assert farout.scan(table, "iqr", by="g").clean("median").changes["new"].to_list() == [4, 54]


def test_only_drop_and_flag_apply_to_a_whole_row():
    points = np.random.default_rng(0).normal(size=(200, 2))
    points[0] = 30
    result = farout.scan(points, "knn")
    for treat in ("correct", "expected", "clip", "median", "mean", "blank"):
        np.testing.assert_array_equal(result.clean(treat).data, points)
        assert result.clean(treat).left["row"].to_list() == [0]
    np.testing.assert_array_equal(result.clean("drop").data, points[1:])


def test_statistics_compare_before_and_after():
    row = farout.scan(TEXTBOOK, "iqr").clean("drop").statistics.row(0, named=True)
    for when, values in (("before", TEXTBOOK), ("after", np.delete(TEXTBOOK, 5))):
        expected = [len(values), np.mean(values), np.median(values), np.std(values, ddof=1)]
        assert [
            row[f"{name}_{when}"] for name in ("count", "mean", "median", "std")
        ] == pytest.approx(expected)


def test_a_saved_model_keeps_its_fences_after_a_drop():
    values = [1, 2, 3, 4, 5, 6, 7, 8, 16, 40, 50]
    model = farout.fit(values, "iqr")
    dropped = model.scan(values).clean("drop").data
    assert farout.scan(dropped, "iqr").findings["value"].to_list() == [16]
    assert not model.scan(dropped).flagged.any()


@pytest.mark.parametrize(("treat", "message"), [(None, "name a treatment"), ("clipp", '"clip"')])
def test_a_treatment_has_to_be_named(treat, message):
    with pytest.raises(farout.OptionError, match=message):
        farout.scan(TEXTBOOK, "iqr").clean(treat)


def test_a_total_row_of_a_frame_does_not_count_towards_the_mean():
    counts = np.random.default_rng(0).poisson(100, (30, 2)).astype(float)
    counts[4, 0] = 9000
    table = pl.DataFrame(np.vstack([counts, counts.sum(axis=0)]), ["a", "b"])
    table = table.with_columns(ward=pl.Series([*(f"w{n}" for n in range(30)), "Total"]))
    changes = farout.scan(table).clean("mean").changes
    assert changes["row", "new"].rows() == [(4, pytest.approx(np.delete(counts[:, 0], 4).mean()))]
