"""Faults that last, and what a departure is measured against."""

import numpy as np
import pandas as pd
import pytest

import farout

HOURS = pd.date_range("2023-01-02", periods=6000, freq="h")
DAYS = pd.date_range("2019-01-01", periods=1461)


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def series(values, at=HOURS, **others):
    return pd.DataFrame({"value": values, **others}).round(2).assign(at=at[: len(values)])


def daily(rows=1000, seed=0):
    return 20 + 5 * np.sin(np.arange(rows) * np.pi / 12) + noise(rows, seed) / 4


def doubted(result, cause=None):
    found = result.findings.query("assessment != 'extreme'")
    return (found if cause is None else found[found["cause"] == cause]).sort_values("row")


def prices(rows=120):
    close = 700 * np.exp(noise(rows).cumsum() / 100)
    return series(close, DAYS, high=close * 1.01 + np.abs(noise(rows, 1)))


@pytest.mark.parametrize("rows", [range(117, 120), range(40, 52), range(5)])
def test_a_block_in_another_unit_is_one_event_with_each_cell_repaired(rows):
    table, true = prices(), prices()
    table.loc[rows, ["value", "high"]] /= 100
    result = farout.scan(table)
    found = doubted(result, "scale")
    assert (len(result.events), len(found)) == (1, 2 * len(rows))
    np.testing.assert_allclose(
        found["suggestion"],
        [true.loc[cell] for cell in zip(found["row"], found["column"], strict=True)],
    )


def test_a_price_that_stands_still_may_still_change_its_unit():
    table = series(np.repeat([0.1455, 14.55, 0.1455], [4, 9, 10]) * 100, DAYS)
    table["value"] /= 100
    assert farout.scan(table).events["cause"].tolist() == ["scale"]


def test_where_either_unit_may_be_right_both_are_offered_and_nothing_is_changed():
    table = prices(40)
    table.loc[:14, "value"] *= 100
    result = farout.scan(table)
    found = doubted(result, "scale").set_index("row")
    assert found["suggestion"].isna().all()
    assert found["alternatives"][0][0] == pytest.approx(table["value"][0] / 100)
    assert found["alternatives"][39][0] == pytest.approx(table["value"][39] * 100)
    assert "cannot tell" in result.events["reason"][0]
    assert result.clean("blank").changes.empty


@pytest.mark.parametrize(("rows", "factor"), [(2, 0.1), (30, 0.1), (30, 1000), (370, 0.1)])
def test_a_change_of_unit_for_good_may_be_a_stock_split_so_nothing_is_changed(rows, factor):
    table = prices(400)
    table.loc[400 - rows :, ["value", "high"]] *= factor
    result = farout.scan(table)
    (event,) = result.events.itertuples()
    assert (event.cause, event.rows) == ("scale", 400)
    assert "cannot tell" in event.reason
    offered = result.findings.query("column == 'value'").set_index("row")["alternatives"]
    assert offered[0][0] == pytest.approx(table["value"][0] * factor)
    assert offered[399][0] == pytest.approx(table["value"][399] / factor)
    for treatment in ("correct", "blank", "expected", "drop"):
        assert result.clean(treatment, only="suspect").changes.empty


@pytest.mark.parametrize("splits", [{370: 20}, {370: 1 / 3}, {300: 0.1, 370: 0.1}, {20: 0.05}])
def test_no_treatment_changes_a_price_after_any_split(splits):
    close = 700 * np.exp(noise(400).cumsum() / 100)
    for row, factor in splits.items():
        close[row:] *= factor
    result = farout.scan(series(close, DAYS))
    assert len(result.events) == 1
    assert result.clean("blank").changes.empty


def test_a_spike_is_still_found_in_a_series_of_two_units():
    table = prices(400)
    table.loc[340:, "value"] /= 10
    table.loc[370, "value"] *= 1.4
    assert farout.scan(table[["at", "value"]]).clean("blank").changes["row"].tolist() == [370]


@pytest.mark.parametrize("factor", [2.54, 60, 3.7, 1.609344, 1024])
def test_the_digits_of_a_block_prove_any_factor(factor):
    true = (70 + noise(500).cumsum() / 5).round(2)
    values = true.copy()
    values[200:240] *= factor
    found = doubted(farout.scan(series(values)))
    assert (found["row"].tolist(), set(found["cause"])) == (list(range(200, 240)), {"scale"})
    assert found["suggestion"].tolist() == true[200:240].tolist()


@pytest.mark.parametrize("factor", [1 / 2.54, 1 / 100, 3.14159])
def test_a_block_that_has_lost_its_digits_is_only_estimated(factor):
    true = 700 + 2 * noise(500).cumsum()
    values = true.copy()
    values[200:240] *= factor
    found = doubted(farout.scan(series(values)))
    assert (found["row"].tolist(), set(found["cause"])) == (list(range(200, 240)), {"scale"})
    assert found["suggestion"].isna().all()
    np.testing.assert_allclose(found["expected"], true[200:240], rtol=0.01)


@pytest.mark.parametrize("false", [lambda true: true + 900, lambda _: 1001.5])
def test_a_block_that_was_moved_or_held_is_in_no_other_unit(false):
    values = 100 + noise(500)
    values[200:240] = false(values[200:240])
    found = doubted(farout.scan(series(values)))
    assert found["row"].tolist() == list(range(200, 240))
    assert "scale" not in found["cause"].tolist()


@pytest.mark.parametrize("row", range(500, 524, 3))
def test_the_readings_at_the_edge_of_a_step_are_sound(row):
    values = daily()
    values[row:] += 40
    assert farout.scan(series(values)).clean("blank").changes.empty


@pytest.mark.parametrize("rows", [range(300, 400), range(900, 1000), range(60)])
@pytest.mark.parametrize("level", [7999, 1e8 + noise(100)])
def test_a_run_off_the_scale_is_doubted_and_is_no_context(rows, level):
    values = daily()
    values[rows] = np.broadcast_to(level, 100)[: len(rows)]
    result = farout.scan(series(values))
    assert doubted(result)["row"].tolist() == list(rows)
    mended = result.clean("expected")
    assert set(mended.changes["row"]) <= set(rows)
    assert mended.data["value"].max() < 30


def test_a_sound_reading_between_two_bad_runs_is_left_alone():
    values = daily()
    values[[297, 298, 299, *range(301, 400)]] += 1e8
    result = farout.scan(series(values))
    assert doubted(result)["row"].tolist() == [297, 298, 299, *range(301, 400)]
    assert result.clean("expected").data["value"].max() < 30


@pytest.mark.parametrize(
    "rows", [np.arange(600, 1000), np.arange(1000).reshape(-1, 100)[:, 5:15].ravel()]
)
def test_a_vast_run_is_doubted_however_long_or_frequent(rows):
    values = daily()
    values[rows] += 1e8
    assert doubted(farout.scan(series(values)))["row"].tolist() == rows.tolist()


def test_a_hyperinflation_is_no_run_off_the_scale():
    prices = np.exp((np.linspace(0, 1, 300) ** 3 / 2 + noise(300) / 50).cumsum())
    months = pd.date_range("1970-01-01", periods=300, freq="MS")
    assert doubted(farout.scan(series(prices, months)), "level-shift").empty


def test_a_flood_is_not_doubted():
    values = 5 + noise(3000) / 10
    values[1000:1200] += 300 * np.linspace(0, 5, 200) ** 3 * np.exp(-np.linspace(0, 15, 200)) * 20
    assert doubted(farout.scan(series(values))).empty


def test_a_small_jump_does_not_matter_where_storms_bring_larger_ones():
    rng = np.random.default_rng(0)
    stormy = np.sin(np.arange(6000) / 100) > 0.98
    values = 50 + noise(6000).cumsum() / 50 + stormy * rng.normal(0, 3, 6000)
    values[[1000, 3500]] += [0.5, 200]
    assert doubted(farout.scan(series(values)))["row"].tolist() == [3500]


def test_a_busy_hour_has_a_spread_of_its_own():
    values = daily(2000) + (HOURS[:2000].hour == 9) * noise(2000, 1) * 3
    values[24 * 40 + 3] += 6
    assert farout.scan(series(values)).findings["row"].tolist() == [24 * 40 + 3]


def test_a_stormy_month_has_a_spread_of_its_own():
    weeks = pd.date_range("2005-01-03", periods=1000, freq="7D")
    values = 50 + noise(1000).cumsum() / 5 + noise(1000, 1) * np.where(weeks.month == 9, 4, 0.4)
    values[calm := weeks.get_loc("2015-03-02")] += 6
    assert doubted(farout.scan(series(values, weeks)))["row"].tolist() == [calm]


def test_sensors_that_fail_together_are_one_event():
    table = series(daily(), flow=3 * daily(seed=1), depth=100 + noise(1000, 2).cumsum() / 5)
    table.loc[500:501, ["value", "flow", "depth"]] = [1.1, 2.2, 13.5]
    (event,) = farout.scan(table).events.itertuples()
    assert (event.assessment, event.rows, len(event.columns)) == ("suspect", 2, 3)


def test_a_sensor_that_is_jolted_as_another_drops_out_is_doubted_too():
    table = series(100 + noise(1000).cumsum() / 5, ph=8 + noise(1000, 1).cumsum() / 50)
    table.loc[500, "value"] = 13.5
    table.loc[500:, "ph"] += 0.08
    assert doubted(farout.scan(table)).groupby("row")["column"].agg(set).to_dict() == {
        500: {"value", "ph"}
    }


@pytest.mark.parametrize(("shops", "assessment"), [(1, "suspect"), (3, "extreme")])
def test_a_deep_dip_is_a_fault_unless_the_other_series_share_it(shops, assessment):
    values = 100 + noise((3, 400))
    values[:shops, 200:230] -= 70
    table = pd.concat([series(each).assign(shop=f"s{at}") for at, each in enumerate(values)])
    (event,) = farout.scan(table.reset_index(drop=True)).events.itertuples()
    assert (event.assessment, event.rows) == (assessment, 30 * shops)


@pytest.mark.parametrize(("factor", "stop"), [(0.05, 1000), (0.05, 700), (12, 700)])
def test_noise_that_collapses_or_bursts_is_one_event(factor, stop):
    values = 10 * noise(1000)
    values[600:stop] *= factor
    result = farout.scan(series(100 + values))
    rows = doubted(result, "noise")["row"]
    assert len(result.events) == 1
    assert (rows.min(), rows.max()) == (pytest.approx(600, abs=6), pytest.approx(stop, abs=6))


def test_a_sensor_that_goes_quiet_loses_its_cycle_too():
    values = daily(seed=3)
    values[600:800] = 20 + (values[600:800] - 20) / 20
    rows = doubted(farout.scan(series(values)), "noise")["row"]
    assert (rows.min(), rows.max()) == (pytest.approx(600, abs=8), pytest.approx(800, abs=8))


def test_noise_that_grows_with_the_level_is_no_fault():
    level = np.where(np.arange(1000) < 700, 10, 100)
    causes = farout.scan(series(level * (1 + noise(1000) / 20))).findings["cause"]
    assert "noise" not in causes.tolist()


@pytest.mark.parametrize("ramps", [[(300, 700)], [(0, 330), (330, 660)]])
def test_a_creep_that_snaps_back_gets_the_straight_line_correction(ramps):
    true = daily()
    values = true.copy()
    for start, stop in ramps:
        values[start:stop] += np.linspace(0, 4, stop - start)
    result = farout.scan(series(values))
    found = doubted(result, "drift")
    assert len(result.events) == len(ramps)
    assert found["row"].max() == ramps[-1][1] - 1
    assert len(found) > 0.9 * sum(stop - start for start, stop in ramps)
    assert np.abs(found["suggestion"] - true[found["row"]]).max() < 0.3


def test_a_steep_creep_in_mere_noise_is_one_drift():
    values = 50 + noise(1500)
    values[550:850] += np.linspace(0, 30, 300)
    (event,) = farout.scan(series(values)).events.itertuples()
    assert (event.cause, event.rows) == ("drift", pytest.approx(300, abs=30))


def test_a_tank_that_is_refilled_does_not_drift():
    values = 100 - 0.15 * (np.arange(2000) % 450) + noise(2000) / 5
    assert doubted(farout.scan(series(values))).empty


def test_a_measure_may_leave_what_two_companions_predict_together():
    load, air = noise((2, 1500))
    heat = 50 + 3 * load + 2 * air + noise(1500, 1) / 3
    heat[900:] += np.linspace(0, 6, 600)
    (event,) = farout.scan(series(heat, load=10 + load, air=20 + air)).events.itertuples()
    assert (event.cause, list(event.columns)) == ("drift", ["value"])


@pytest.mark.parametrize("layout", ["columns", "series"])
def test_a_sensor_that_leaves_its_companions_drifts(layout):
    weather = daily() + noise(1000, 9).cumsum() / 3
    sensors = {name: weather + noise(1000, at + 1) / 5 for at, name in enumerate("abc")}
    sensors["b"] = sensors["b"] + np.maximum(np.arange(1000) - 500, 0) / 100
    table = pd.DataFrame(sensors).round(2).assign(at=HOURS[:1000])
    found = farout.scan(table if layout == "columns" else table.melt("at")).findings
    assert set(found["cause"]) == {"drift"}
    assert set(found["column"] if layout == "columns" else found["key"].str[0]) == {"b"}
    assert len(found) == pytest.approx(500, abs=40)


@pytest.mark.parametrize("seed", range(3))
def test_series_that_wander_together_do_not_drift(seed):
    shared = noise(1000, seed).cumsum()
    walks = {name: shared + noise(1000, [seed, at]).cumsum() / 3 for at, name in enumerate("abc")}
    assert farout.scan(pd.DataFrame(walks).round(2).assign(at=HOURS[:1000])).findings.empty


def test_snow_in_july_is_out_of_season():
    rng = np.random.default_rng(0)
    snow = DAYS.month.isin([12, 1, 2, 3]) * rng.exponential(8, 1461) * (rng.random(1461) < 0.5)
    snow[july := DAYS.get_loc("2021-07-14")] = 9
    found = doubted(farout.scan(series(snow, DAYS)))
    assert "another season" in found.set_index("row")["reason"][july]


def test_rare_events_are_never_stuck():
    table = prices(300).assign(dividend=0.0)
    table.loc[[100, 220], "dividend"] = 1.25
    assert "stuck" not in farout.scan(table).findings["cause"].tolist()


@pytest.mark.parametrize("days", [DAYS[:540], pd.bdate_range("2021-01-01", periods=540)])
def test_month_ends_and_starts_are_a_calendar_effect(days):
    turn = np.diff(days.month, prepend=0, append=0) != 0
    loads = 5000 * (1 + 2 * (turn[1:] | turn[:-1])) * np.exp(noise(540) / 30)
    loads[-1], loads[409] = loads[-2], 900
    assert farout.scan(series(loads.round(), days)).findings["row"].tolist() == [409]


def test_gaps_in_a_regular_record_get_a_note():
    notes = farout.scan(series(daily()).drop([*range(100, 112), 500])).notes
    assert any("2 gaps, where 13 readings are missing" in note for note in notes)
    assert any("from 2023-01-06 03:00:00 to 2023-01-06 16:00:00" in note for note in notes)
    weekdays = series(daily(200), pd.bdate_range("2021-01-01", periods=200))
    assert not any("gap" in note for note in farout.scan(weekdays).notes)


def test_a_daily_cycle_follows_the_local_clock():
    at = pd.date_range("2023-02-01", periods=2400, freq="h", tz="Europe/Berlin")
    assert farout.scan(series(20 + 80 * (at.hour == 8) + noise(2400), at)).findings.empty


def test_a_spike_with_one_edge_of_a_thousandfold_makes_no_second_unit():
    level = (2500 * np.exp(noise(200).cumsum() / 40)).round()
    level[140], level[141:] = level[140] * 1000, (level[141:] * 0.7).round()
    level[185] = round(level[185] / 1000, 1)
    result = farout.scan(series(level, DAYS))
    assert doubted(result)["row"].tolist() == [140, 185]


def test_a_swap_in_a_series_is_one_event_and_is_undone():
    size = (3000 * np.exp(noise(400).cumsum() / 60)).round(1)
    table = series(size, DAYS, worth=(size * 4e4 * np.exp(noise(400, 1) / 50)).round())
    broken = table.copy()
    broken.loc[150, ["value", "worth"]] = table.loc[150, ["worth", "value"]].to_numpy()
    result = farout.scan(broken)
    assert result.events[["cause", "rows"]].to_numpy().tolist() == [["swap", 1]]
    assert result.clean("correct").data.equals(table)


def test_a_price_that_stands_at_another_figure_for_a_while_is_in_no_other_unit():
    values = np.repeat([19.99, 14.99, 19.99, 19.99, 9.99, 19.99, 19.99, 19.99], 30)
    assert "scale" not in set(farout.scan(series(values)).findings["cause"])


def test_a_series_that_begins_on_a_curve_has_no_spike_there():
    values = 10 + 2 * np.sin(np.arange(200) / 30) + 0.02 * noise(200)
    values[:4] -= [1.8, 0.55, 0.17, 0.05]
    assert doubted(farout.scan(series(values)), "spike").empty
