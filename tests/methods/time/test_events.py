"""Events that look like one another, and clocks that come in parts."""

import numpy as np
import pandas as pd
import pytest

import farout

HOURS = pd.date_range("2023-01-02", periods=5000, freq="h")


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def series(values, at=HOURS):
    return pd.DataFrame({"at": at[: len(values)], "value": np.round(values, 2)})


def daily(rows=720, seed=0):
    return series(20 + 5 * np.sin(np.arange(rows) * np.pi / 12) + noise(rows, seed) / 2)


def panel(values):
    return pd.concat(
        [series(each).assign(machine=f"m{at}") for at, each in enumerate(values)], ignore_index=True
    )


def found(table, **options):
    """The first row, the cause and the assessment of each event, in each column."""
    findings = farout.scan(table, **options).findings.sort_values("row")
    series = table["machine"].to_numpy()[findings["row"]] if "machine" in table else 0
    firsts = findings.assign(series=series).drop_duplicates(["event", "column", "series"])
    return list(zip(firsts["row"], firsts["cause"], firsts["assessment"], strict=True))


@pytest.mark.parametrize("rows", [3, 4, 5, 6])
@pytest.mark.parametrize("seed", range(4))
def test_the_end_of_a_burst_is_no_shift(rows, seed):
    table = daily(seed=seed)
    table.loc[300 : 299 + rows, "value"] += 10
    dropped = set(table.index) - set(farout.scan(table).clean("drop").data.index)
    assert dropped
    assert dropped <= set(range(299, 301 + rows))


def test_a_shift_in_mere_noise_is_one_event():
    values = 50 + noise(3000)
    values[1000:1100] += 12
    assert found(series(values)) == [(1000, "level-shift", "extreme")]


def test_a_shift_that_fades_ends_where_the_series_is_back():
    values = 50 + noise(1000)
    values[300:400] += np.linspace(20, 0, 100)
    result = farout.scan(series(values))
    assert len(result.events) == 1
    dropped = set(range(1000)) - set(result.clean("drop").data.index)
    assert set(range(300, 360)) <= dropped <= set(range(300, 400))


def test_many_machines_can_shift():
    values = np.linspace(20, 80, 20)[:, None] + noise((20, 200))
    for at in range(8):
        values[at, 60 + 10 * at :] += 12
    assert [row for row, *_ in found(panel(values))] == [60 + 210 * at for at in range(8)]


@pytest.mark.parametrize("count", [2, 5, 12])
def test_a_jump_that_all_series_share_is_only_extreme(count):
    values = np.geomspace(50, 900, count)[:, None] * np.exp(noise((count, 200)).cumsum(1) / 100)
    values[:, 100] *= 0.7
    assert found(panel(values)) == [(100 + 200 * at, "spike", "extreme") for at in range(count)]


def test_a_column_in_another_unit_does_not_vouch_for_a_spike():
    table = daily()
    table.loc[306, "value"] += 9
    assert set(found(table.assign(other=(table["value"] * 1.8 + 32).round(2)))) == {
        (306, "spike", "suspect")
    }


def test_a_nightly_peak_is_not_listed():
    assert found(series(np.where(HOURS.hour == 2, 100, 20) + noise(5000))) == []


def test_a_week_of_working_days_is_a_season():
    days = pd.bdate_range("2023-01-02", periods=200)
    values = np.array([100, 119, 112, 88, 81])[days.day_of_week] + noise(200)
    values[101] -= 15
    assert found(series(values, days)) == [(101, "spike", "suspect")]


def test_a_long_calm_series_shows_a_smaller_spike():
    table = daily(5000)
    table.loc[306, "value"] = 15 + 5.5
    assert found(table) == [(306, "spike", "suspect")]


@pytest.mark.parametrize("firsts", [[0], [20, 80, 140]])
def test_a_sensor_can_be_stuck_from_the_start_or_again_and_again(firsts):
    table = daily(200)
    for first in firsts:
        table.loc[first : first + 15, "value"] = table["value"][first]
    assert found(table) == [(first, "stuck", "suspect") for first in firsts]


@pytest.mark.parametrize("time", [None, False])
def test_the_zeros_of_a_pump_that_is_off_are_kept(time):
    table = series(60 + 2 * noise(500)).assign(pressure=(6 + noise(500, 1) / 5).round(2))
    table.loc[200:206, ["value", "pressure"]] = 0
    result = farout.scan(table, time=time)
    assert result.flagged[200]
    assert result.clean("correct").changes.empty


def test_a_model_follows_a_trend_out_of_its_fitted_range():
    table = series(100 + np.arange(1000) / 2 + noise(1000))
    table.loc[800, "value"] += 30
    findings = farout.fit(table[:300], time="at").scan(table[300:]).findings
    assert findings["row"].tolist() == [500]


def test_a_model_does_not_blame_the_recovery_from_a_burst():
    table = daily(1000)
    table.loc[750:752, "value"] += 9
    findings = farout.fit(table[:700], time="at").scan(table[700:]).findings
    assert findings["row"].tolist() == [50]


AT, STEPS = HOURS[:720], np.arange(720)
CLOCKS = {
    "Date and Time": {"Date": AT.strftime("%Y-%m-%d"), "Time": AT.strftime("%I:%M %p")},
    "date and hour": {"date": AT.normalize(), "hour": AT.hour},
    "year and week": {"year": 2000 + STEPS // 52, "week": STEPS % 52 + 1},
    "Time (s)": {"Time (s)": STEPS / 2},
    "elapsed": {"elapsed": AT - AT[0]},
    "time": {"time": [f"{step // 60:02}:{step % 60:02}:00" for step in STEPS]},
    "timestamp": {"timestamp": (1_672_617_600 + STEPS * 3600) * 10**9},
}


@pytest.mark.parametrize("name", CLOCKS)
def test_clocks_as_people_keep_them(name):
    table = daily().drop(columns="at").assign(**CLOCKS[name])
    table.loc[306, "value"] = 24.5
    result = farout.scan(table)
    assert result.findings["row"].tolist() == [306]
    assert any(note.startswith(f"Time: {name}, ") for note in result.notes)


@pytest.mark.parametrize("slowness", [15, 25])
def test_a_leap_to_one_value_that_is_held_is_a_stuck_sensor(slowness):
    values = (60 + 10 * np.sin(np.arange(3000) / slowness) + noise(3000) / 2.5).round()
    values[1008:1032] = 20
    (finding,) = farout.scan(series(values)).events.itertuples()
    assert (finding.rows, finding.cause, finding.assessment) == (24, "stuck", "suspect")
    assert "from 2023-02-13 00:00:00 to 2023-02-13 23:00:00" in finding.reason
