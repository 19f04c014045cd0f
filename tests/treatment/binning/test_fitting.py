import math

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from farout.engine import quantiles
from farout.engine.data import Data, Loaded
from farout.errors import FormatError, OptionError
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout
from farout.treatment.binning import Bins, fit_bins
from farout.treatment.binning.bins import ARRAYS

BINNINGS = ["width", "count", "hierarchical", "optimal"]
LAYOUT = Layout((Column("x", "measure"),))


def data_of(values, groups=None, parts=1):
    batch = Batch(LAYOUT, [np.asarray(values, float)], 0, groups)
    pieces = [Loaded(batch.take(rows)) for rows in np.array_split(np.arange(len(batch)), parts)]
    labels = None if groups is None else [str(group) for group in range(groups.max() + 1)]
    return Data(LAYOUT, pieces, parts == 1, labels)


def binned(values, bins, binning="width", **how):
    return fit_bins(data_of(values, **how), bins, binning)["x"]


def test_width_matches_numpys_histogram():
    values = np.random.default_rng(0).lognormal(size=500)
    counts, edges = np.histogram(values, 12)
    bins = binned(values, 12)
    assert bins.count[0].tolist() == counts.tolist()
    np.testing.assert_allclose(bins.low[0], edges[:-1])


def test_a_decimal_on_an_edge_starts_its_bin():
    bins = binned(np.arange(11) / 10, 10)
    assert bins.count[0].tolist() == [1] * 9 + [2]
    assert bins.labels[3] == "[0.3, 0.4)"


@pytest.mark.parametrize(("rows", "bins"), [(100, 10), (103, 7), (5, 5), (3, 8)])
def test_counts_differ_by_one_at_most(rows, bins):
    found = binned(np.random.default_rng(1).normal(size=rows), bins, "count")
    counts = found.count[found.real]
    assert len(counts) == min(rows, bins)
    assert np.ptp(counts) <= 1


@pytest.mark.parametrize("binning", BINNINGS)
@pytest.mark.parametrize("offset", [0, 1e12])
def test_statistics_and_labels_describe_each_bins_values(binning, offset):
    values = offset + np.random.default_rng(2).exponential(3, 400).round(1)
    bins = binned(values, 7, binning)
    places = bins.locate(values)
    for at in np.unique(places):
        own = values[places == at]
        assert bins.count[0, at] == len(own)
        assert bins.mean[0, at] == pytest.approx(math.fsum(own) / len(own), rel=1e-15)
        assert bins.median[0, at] == np.median(own)
        label = bins.labels[int(at)]
        low, high = map(float, label[1:-1].split(", "))
        assert low <= own.min() <= own.max() <= high
        assert own.max() < high or label.endswith("]")


@pytest.mark.parametrize("binning", BINNINGS)
@pytest.mark.parametrize(
    "values", [[5.0] * 4, [1.0, 1 + 2**-52, 1 + 2**-51], [-1.7e308, 0, 1, 2, 1.7e308], [np.nan] * 2]
)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_extreme_columns_stay_within_their_range(binning, values, count):
    values = np.array(values)
    bins = binned(values, count, binning)
    for to in ("mean", "median", "edge"):
        smoothed = bins.smooth(values, to)
        assert (np.isnan(smoothed) == np.isnan(values)).all()
        assert not ((smoothed < values.min()) | (smoothed > values.max())).any()
    assert bins.label(values).null_count() == np.isnan(values).sum()


@pytest.mark.parametrize("binning", BINNINGS)
def test_each_group_gets_the_bins_it_would_alone(binning):
    rng = np.random.default_rng(3)
    groups = rng.geometric(0.25, 400) - 1
    values = rng.normal(10 * groups, 2).round()
    values[groups == 2] = np.nan
    together = binned(values, 5, binning, groups=groups).smooth(values, "median", groups)
    for group in np.unique(groups):
        own = values[groups == group]
        alone = binned(own, 5, binning).smooth(own, "median")
        np.testing.assert_array_equal(together[groups == group], alone)


@pytest.mark.parametrize("binning", ["width", "count"])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_streamed_table_gives_the_same_bits(binning, grouped, monkeypatch):
    rng = np.random.default_rng(4)
    values = np.where(rng.random(5000) < 0.3, 1, rng.lognormal(size=5000))
    values[::97], values[5] = np.nan, np.inf
    groups = rng.integers(0, 6, 5000) if grouped else None
    whole = binned(values, 8, binning, groups=groups)
    monkeypatch.setattr(quantiles, "SORTED_ROWS", 100)
    split = binned(values, 8, binning, groups=groups, parts=7)
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(split, name), getattr(whole, name))


@pytest.mark.parametrize(
    "bins", [0, -1, 2.5, True, None, 10**9, [1], [1, 1], [3, 2], [0, np.nan], ["a", "b"], [[1, 2]]]
)
def test_bad_bins_are_refused(bins):
    with pytest.raises(OptionError):
        binned([1, 2, 3], bins)


def test_saved_bins_load_as_they_were(tmp_path):
    bins = fit_bins(data_of([1, 2, 30, 0.1]), [-np.inf, 2, 10, 20, np.inf])
    bins.save(tmp_path / "bins.json")
    assert_frame_equal(Bins.load(tmp_path / "bins.json").frame(), bins.frame(), check_exact=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer"),
        ('"low": [[1.0', '"low": [[9.0', "damaged"),
        ('"count": [[', '"count": [[7, ', "damaged"),
        ("}}}", "", "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, message):
    path = tmp_path / "bins.json"
    fit_bins(data_of([1, 2, 3]), 2).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(FormatError, match=message):
        Bins.load(path)
