import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout

PRICES = [4, 8, 15, 21, 21, 24, 25, 28, 34]


def smoothed(values, **options):
    return farout.smooth(pl.DataFrame({"x": values}), columns="x", **options).data["x"].to_list()


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        ("mean", [9, 9, 9, 22, 22, 22, 29, 29, 29]),
        ("median", [8, 8, 8, 21, 21, 21, 28, 28, 28]),
        ("edge", [4, 4, 15, 21, 21, 24, 25, 25, 34]),
        ("label", ["[4, 18)"] * 3 + ["[18, 24.5)"] * 3 + ["[24.5, 34]"] * 3),
    ],
)
def test_the_textbooks_prices(to, expected):
    assert smoothed(PRICES, bins=3, binning="equal-count", to=to) == expected


@pytest.mark.parametrize("bins", [2, 3, 4, 5])
def test_equal_values_share_a_bin_and_fewer_bins_are_noted(bins):
    result = farout.smooth([0] * 9 + [4, 7, 9], bins=bins, binning="count")
    assert result.data[:9] == [0] * 9
    assert min(result.data[9:]) > 0
    assert any("Fewer than" in note for note in result.notes) == (bins > 2)


def test_missing_and_infinite_values_stay():
    values = [1.0, 3.0, None, np.inf, np.nan]
    np.testing.assert_equal(smoothed(values, bins=1), [2, 2, None, np.inf, np.nan])
    assert smoothed(values, bins=1, to="label") == ["[1, 3]", "[1, 3]", None, "inf", None]


def test_values_outside_the_users_edges_are_left_and_noted():
    result = farout.smooth([-5, 1, 7, 10, 20, 99], bins=[0, 10, 20], to="edge")
    assert result.data == [-5, 0, 10, 10, 20, 99]
    assert any("2 values beyond" in note for note in result.notes)


def test_a_column_keeps_its_type_when_that_can_hold_the_result():
    frame = pd.DataFrame(
        {"whole": [1, 3, 11, 13], "halves": [1, 2, 11, 12], "single": np.float32([1, 2, 8, 9.5])},
        index=list("abcd"),
    )
    before = frame.copy()
    result = farout.smooth(frame, bins=2)
    assert result.data.dtypes.tolist() == [np.int64, np.float64, np.float32]
    assert result.data["halves"].to_dict() == {"a": 1.5, "b": 1.5, "c": 11.5, "d": 11.5}
    assert len(result.changes) == 12
    pd.testing.assert_frame_equal(frame, before)


def test_only_measures_are_smoothed_unless_named():
    frame = pl.DataFrame({"id": range(20), "name": ["a", "b"] * 10, "^x.*$": np.arange(20) / 3})
    assert list(farout.smooth(frame, to="label").bins) == ["^x.*$"]
    assert farout.smooth(frame, bins=2).data["^x.*$"].n_unique() == 2
    assert farout.smooth(frame, columns="ID", bins=2).data["id"].unique().to_list() == [4.5, 14.5]
    with pytest.raises(farout.ColumnError, match="does not hold numbers"):
        farout.smooth(frame, columns="name")


def test_earlier_bins_smooth_new_data():
    bins = farout.smooth(pl.DataFrame({"x": PRICES}), bins=3, binning="count").bins
    assert smoothed([-50, 17, 19, 1000, None], bins=bins) == [9, 9, 22, 29, None]
    with pytest.raises(farout.ColumnError, match='No column "x"'):
        farout.smooth(pl.DataFrame({"y": PRICES}), bins=bins)


def test_an_empty_bin_gives_its_middle_to_new_data():
    bins = farout.smooth(pl.DataFrame({"x": [0, 1, 29, 30]}), bins=3).bins
    assert smoothed([12], bins=bins) == [15]


def test_earlier_bins_follow_their_groups_and_leave_a_new_group_alone():
    old = pl.DataFrame({"shop": list("aabb"), "x": [1, 3, 100, 300]})
    new = pl.DataFrame({"x": [5, 5, 5], "shop": list("bca")})
    result = farout.smooth(new, bins=farout.smooth(old, by="shop", bins=1).bins)
    assert result.data["x"].to_list() == [200, 5, 2]
    assert any("1 value with no bins" in note for note in result.notes)


@pytest.mark.parametrize("option", [{"to": "mode"}, {"binning": "widht"}, {"bin": 3}])
def test_unknown_options_are_refused(option):
    with pytest.raises(farout.OptionError):
        farout.smooth(PRICES, **option)


@pytest.mark.parametrize("binning", ["width", "count", "optimal"])
def test_a_streamed_folder_is_smoothed_like_the_table_in_memory(tmp_path, monkeypatch, binning):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"shop": rng.choice(list("abc"), 90_000), "x": rng.lognormal(size=90_000)})
    for at, part in enumerate(frame.iter_slices(25_000)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    options = {"by": "shop", "bins": 4, "binning": binning}
    whole = farout.smooth(frame, **options)
    monkeypatch.setenv("FAROUT_MEMORY", "1")
    monkeypatch.setattr("farout.treatment.binning.fitting.SAMPLE_CELLS", 3000)
    streamed = farout.smooth(tmp_path, **options)
    if binning == "optimal":
        assert any("sample of 3,000 rows" in note for note in streamed.notes)
        assert streamed.data["x"].mean() == pytest.approx(frame["x"].mean())
    else:
        assert streamed.data.equals(whole.data)
    with pytest.raises(farout.OptionError, match="hold no medians"):
        farout.smooth(frame, bins=streamed.bins, to="median")


def test_a_lone_column_is_smoothed_even_if_it_looks_like_a_flag():
    assert farout.smooth([1, 1, 1, 5, 5, 5], bins=1).data == [3] * 6
