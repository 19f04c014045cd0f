import sys
from pathlib import Path
from xml.etree import ElementTree

import marked_up
import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout
from farout.report.plots.canvas import FIXED, FOUND, INK


def drawn(axes, name):
    return [artist for artist in axes.get_children() if artist.get_gid() == name]


def positions(lines):
    return [segment[0, 0] for segment in lines.get_segments()]


def texts(axes):
    return [text.get_text() for text in axes.texts]


@pytest.mark.parametrize(
    ("quartiles", "q1", "q3"), [("halves", 2.5, 6.5), ("inclusive", 2.75, 6.25)]
)
def test_the_box_has_the_methods_own_quartiles_and_fences(quartiles, q1, q3):
    (axes,) = farout.scan([1, 2, 3, 4, 5, 6, 7, 20], "iqr", quartiles=quartiles).plot().axes
    (box,), (limits,) = drawn(axes, "box"), drawn(axes, "limits")
    assert (box.get_x(), box.get_x() + box.get_width()) == (q1, q3)
    assert positions(limits) == [q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)]
    assert texts(axes) == ["20 (position 7)"]


@pytest.mark.parametrize("method", ["iqr", "zscore", "auto"])
@pytest.mark.parametrize("huge", [1e9, -1e150])
def test_one_huge_value_does_not_squash_the_box(method, huge):
    (axes,) = farout.scan([10, 11, 12, 13, 14, 15, huge], method).plot().axes
    assert drawn(axes, "box")[0].get_width() > np.ptp(axes.get_xlim()) / 20
    assert float(texts(axes)[0].split()[0]) == huge


def test_each_group_has_its_box():
    table = pl.DataFrame({"shop": ["a"] * 9 + ["b"] * 9, "x": [*range(9), *range(100, 109)]})
    (axes,) = farout.scan(table, "iqr", by="shop").plot().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b"]
    assert [positions(lines) for lines in drawn(axes, "median")] == [[4], [104]]


def test_a_histogram_counts_every_value_and_shows_the_limits():
    values = np.random.default_rng(0).normal(size=50_000)
    (axes,) = farout.scan(values, "zscore", alpha=0.05).plot(kind="histogram").axes
    assert axes.patches[0].get_data().values.sum() == 50_000
    limits = [line.get_xdata()[0] for line in drawn(axes, "limits")]
    assert limits == pytest.approx([-1.96, 1.96], abs=0.03)


def test_the_curve_is_the_fit_and_corrections_lie_on_it():
    x = np.arange(60.0)
    y = 3 + 2 * x + np.random.default_rng(0).normal(0, 0.1, 60)
    y[20] = 100
    (axes,) = farout.scan(pl.DataFrame({"x": x, "y": y}), "regression", target="y").plot().axes
    along, curve = drawn(axes, "curve")[0].get_data()
    assert curve == pytest.approx(3 + 2 * along, abs=0.2)
    assert drawn(axes, "corrections")[0].get_offsets()[0].tolist() == pytest.approx([20, 43], 0.01)
    assert drawn(axes, "interval")


def test_clusters_have_a_colour_each_and_outliers_a_label():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1, (100, 3)), rng.normal(20, 1, (100, 3)), [[60, -40, 0]]])
    (axes,) = farout.scan(rows, "kmeans", clusters=2).plot().axes
    assert len(np.unique(drawn(axes, "sample")[0].get_facecolors(), axis=0)) == 2
    assert "position 200" in texts(axes)


def test_before_is_set_against_after_for_the_changed_columns():
    table = pl.DataFrame({"x": [*range(1, 10), 955], "y": range(10, 30, 2)})
    (axes,) = farout.scan(table, "iqr", columns=["x", "y"]).clean("blank").plot().axes
    assert [positions(lines) for lines in drawn(axes, "median")] == [[5.5], [5]]
    assert "mean 100 → 5" in axes.get_title("right")


def test_a_bar_for_each_bin_is_as_high_as_its_count():
    (axes,) = farout.smooth([0, 1, 1, 4, 8, 9], bins=3, binning="width").plot().axes
    assert [(bar.get_x(), bar.get_height()) for bar in axes.patches] == [(0, 3), (3, 1), (6, 2)]


@pytest.mark.parametrize("kind", ["box", "histogram", "clusters"])
def test_markup_and_dollars_are_drawn_as_they_are(folder, kind):
    farout.scan(marked_up.write(folder), "iqr", by="kind").plot("plot.svg", kind=kind)
    drawing = "\n".join(ElementTree.parse("plot.svg").getroot().itertext())
    assert marked_up.FILE in drawing
    assert marked_up.COLUMN[:18] in drawing


def test_a_plot_of_many_findings_stays_small_and_leaves_pyplot_alone(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    result = farout.scan(np.random.default_rng(0).standard_cauchy(500_000), "iqr")
    for name, start in (("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")):
        result.plot(name)
        assert Path(name).read_bytes().startswith(start)
        assert Path(name).stat().st_size < 200_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "plot.jpg"}, "End the name in"),
        ({"kind": "histogramm"}, 'Did you mean "histogram"'),
        ({"colums": "weight_kg"}, 'Did you mean "columns"'),
        ({"columns": "depot"}, 'Cannot plot "depot"'),
        ({"kind": "curve"}, "regression"),
        ({"kind": "relation"}, "another column"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(folder, options, message):
    with pytest.raises(farout.OptionError, match=message):
        farout.scan("parcels.csv", "iqr").plot(**options)


def test_a_stuck_run_is_shaded_in_its_series():
    stuck = changed(sensors(count=1), slice(200, 230), lambda values: values[0])
    result = farout.scan(stuck)
    axes = result.plot().axes[0]
    (readings,), (run,) = drawn(axes, "series"), drawn(axes, "run")
    time, values = readings.get_data()
    shaded = (time >= run.get_x()) & (time <= run.get_x() + run.get_width() * 1.001)
    assert set(values[shaded]) == {stuck["temp"][200]}
    assert shaded.sum() >= 29
    with pytest.raises(farout.OptionError, match="follows time"):
        farout.scan(stuck, "iqr").plot(kind="series")


def test_a_wide_tables_row_is_drawn_as_a_series():
    totals = np.random.default_rng(0).integers(1, 9, (20, 30)).cumsum(axis=1)
    totals[7, 15] = totals[7, 14] - 30
    table = pl.DataFrame(totals, [str(1990 + at) for at in range(30)])
    figure = farout.scan(table.with_columns(land=pl.format("L{}", pl.int_range(20)))).plot()
    assert drawn(figure.axes[0], "series")[0].get_data()[1].tolist() == totals[7].tolist()
    ((low, high),) = drawn(figure.axes[0], "range")[0].get_segments()
    assert totals[7, 15] < low[1] < totals[7, 14] + 5 and low[1] < high[1]


def test_a_running_total_that_falls_is_also_drawn_as_its_steps():
    meter = np.random.default_rng(0).gamma(2, 1, 400).cumsum().round(2)
    meter[200] = meter[199] - 3
    figure = farout.scan(sensors(1).with_columns(temp=meter).rename({"temp": "meter"})).plot()
    (steps,) = drawn(figure.axes[1], "series")
    assert np.nanmin(steps.get_data()[1]) == pytest.approx(-3)


def test_a_long_run_says_where_readings_are_left_out():
    stuck = changed(sensors(1, 1500), slice(300, 1000), lambda values: values[0])
    assert "readings\nleft out" in texts(farout.scan(stuck).plot().axes[0])


def test_a_block_is_drawn_beside_its_own_series_on_the_other_scale():
    table = changed(sensors(2), slice(400, None), lambda values: values * 30)
    table = changed(table, slice(200, 230), lambda values: values * 1000)
    (axes,) = farout.scan(table).plot(kind="causes").axes
    own, others = (10 ** side.get_offsets()[:, 0] for side in drawn(axes, "side"))
    assert own.tolist() == pytest.approx(sorted(table["temp"][200:230]), rel=0.002)
    assert others.max() < 30
    assert texts(axes) == ["divided by 1000"]


def test_a_typo_is_drawn_digit_by_digit():
    totals = np.random.default_rng(0).integers(1, 4, (20, 30)).cumsum(axis=1) + 100
    true = totals[7, 15]
    totals[7, 15] += 600
    table = pl.DataFrame(totals, [str(1990 + at) for at in range(30)])
    result = farout.scan(table.with_columns(land=pl.format("L{}", pl.int_range(20))))
    digits = result.plot(kind="causes").axes[0].texts[:6]
    assert "".join(each.get_text() for each in digits) == f"{true + 600}{true}"
    assert [each.get_color() for each in digits] == [FOUND, INK, INK, FIXED, INK, INK]
    with pytest.raises(farout.OptionError, match="likely typo"):
        farout.scan([1, 2, 3, 4, 90], "iqr").plot(kind="causes")


def test_a_row_that_ends_early_is_drawn_to_its_last_value():
    totals = np.random.default_rng(0).integers(1, 9, (20, 30)).cumsum(axis=1).astype(float)
    totals[7, 15], totals[7, 22:] = totals[7, 14] - 30, np.nan
    table = pl.DataFrame(totals, [str(1990 + at) for at in range(30)]).fill_nan(None)
    figure = farout.scan(table.with_columns(land=pl.format("L{}", pl.int_range(20)))).plot()
    assert figure.axes[0].get_xticklabels()[-1].get_text() == "2011"
