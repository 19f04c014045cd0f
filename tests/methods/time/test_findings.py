"""Spikes, shifts and stuck sensors, found with no options."""

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout

CLEAN = sensors()
NIGHT = 400 + 5 * 24 + 3
SPIKED = changed(CLEAN, NIGHT, lambda value: value + 10)


def found(table, **options):
    """Each event, by its first row. A code for missing counts in each of its rows."""
    findings = farout.scan(table, **options).findings.sort("row")
    findings = findings.filter(
        pl.col("event").is_first_distinct() | (pl.col("cause") == "missing-code")
    )
    return sorted(findings.select("row", "cause", "assessment").rows())


@pytest.mark.parametrize("seed", range(4))
def test_clean_series_have_no_findings(seed):
    assert found(sensors(seed=seed)) == []


def test_an_afternoon_value_at_night_is_a_spike_that_expected_mends():
    result = farout.scan(SPIKED)
    (finding,) = result.findings.to_dicts()
    assert (finding["row"], finding["kind"], finding["cause"]) == (NIGHT, "time", "spike")
    assert (finding["assessment"], finding["key"]) == ("suspect", "s1, 2025-03-06 03:00:00")
    assert result.clean("correct").changes.is_empty()
    assert result.clean("expected").data["temp"][NIGHT] == pytest.approx(
        CLEAN["temp"][NIGHT], abs=1
    )
    assert result.scores.argmax() == NIGHT
    assert any("at, with a step of 1 hour, in 3 series by sensor" in n for n in result.notes)


def test_no_time_turns_it_off():
    result = farout.scan(SPIKED, time=False)
    assert not result.flagged.any()
    assert not any(note.startswith("Time") for note in result.notes)


def test_the_order_of_the_rows_does_not_matter():
    order = np.random.default_rng(1).permutation(len(SPIKED))
    whole, shuffled = farout.scan(SPIKED), farout.scan(SPIKED[order])
    assert shuffled.findings.drop("row").equals(whole.findings.drop("row"))
    np.testing.assert_allclose(shuffled.scores, whole.scores[order])


def test_gaps_uneven_steps_and_repeated_stamps_raise_nothing_else():
    rng = np.random.default_rng(2)
    kept = rng.random(len(SPIKED)) < 0.8
    kept[100:160], kept[NIGHT - 1 : NIGHT + 2] = False, True
    table = pl.concat([SPIKED.filter(kept), changed(SPIKED[[20, 700]], [0, 1], lambda v: v + 0.2)])
    table = table.with_columns(
        pl.col("at") + pl.duration(seconds=pl.Series(rng.integers(0, 2, len(table)) * 90))
    )
    assert farout.scan(table).findings["value"].to_list() == [SPIKED["temp"][NIGHT]]


@pytest.mark.parametrize("rows", [[0], [399], [200, 201], [200, 202]])
def test_spikes_at_the_ends_and_side_by_side_do_not_blame_their_neighbours(rows):
    findings = farout.scan(changed(CLEAN, rows, lambda value: value + 12)).findings
    assert sorted(findings["row"]) == rows


def test_a_jump_that_other_series_share_is_an_event():
    table = changed(CLEAN, [100, 500, 900], lambda value: value + 10)
    assert found(table) == [(row, "spike", "extreme") for row in (100, 500, 900)]


def test_a_jump_that_another_column_shares_is_an_event():
    table = CLEAN.with_columns(flow=sensors(seed=5)["temp"] * 3)
    table = changed(changed(table, NIGHT, lambda v: v + 10), NIGHT, lambda v: v + 30, "flow")
    assert found(table) == [(NIGHT, "spike", "extreme")]
    assert len(farout.scan(table).findings) == 2


def test_time_names_a_slip_but_never_calls_it_wrong():
    (finding,) = farout.scan(changed(CLEAN, NIGHT, lambda value: value * 10)).findings.to_dicts()
    assert (finding["cause"], finding["assessment"]) == ("decimal-slip", "suspect")
    assert finding["suggestion"] == CLEAN["temp"][NIGHT]


def test_time_tells_which_part_of_a_broken_sum_is_at_fault():
    table = CLEAN.with_columns(other=sensors(seed=6)["temp"])
    table = table.with_columns(total=(pl.col("temp") + pl.col("other")).round(2))
    (finding,) = farout.scan(changed(table, NIGHT, lambda v: v + 7.31)).findings.to_dicts()
    assert (finding["column"], finding["suggestion"]) == ("temp", CLEAN["temp"][NIGHT])


@pytest.mark.parametrize(("run", "last"), [(slice(500, 560), 559), (slice(700, 800), 799)])
def test_a_level_shift_is_one_event_that_covers_its_rows_if_it_comes_back(run, last):
    table = changed(CLEAN, run, lambda value: value + 9)
    result = farout.scan(table)
    finding, comes_back = result.findings.row(0, named=True), last < 799
    assert len(result.events) == 1
    assert (finding["row"], finding["cause"]) == (run.start, "level-shift")
    assert all(
        str(table["at"][row]).removesuffix(" 00:00:00") in finding["reason"]
        for row in (run.start, last)[: 1 + comes_back]
    )
    assert (
        result.clean("blank").changes["row"].to_list() == [*range(run.start, last + 1)] * comes_back
    )


def test_a_stuck_sensor_is_one_finding():
    table = changed(CLEAN, slice(100, 140), lambda values: values[0])
    assert found(table) == [(100, "stuck", "suspect")]
    assert farout.scan(table).clean("drop").counts.dropped == 40


def test_a_value_at_which_a_series_rests_is_not_stuck():
    solar = CLEAN.with_columns((pl.col("temp") - 19).clip(0))
    assert "stuck" not in farout.scan(solar).findings["cause"].to_list()


def test_events_are_found_in_a_series_that_is_only_noise():
    table = sensors(1).with_columns(temp=np.random.default_rng(3).normal(50, 1, 400).round(2))
    table = changed(changed(table, slice(50, 70), lambda v: v[0]), slice(300, 330), lambda v: v + 8)
    assert [(row, cause) for row, cause, _ in found(table)] == [(50, "stuck"), (300, "level-shift")]


def test_a_run_of_missing_codes_is_not_also_an_event():
    table = changed(CLEAN, slice(100, 120), lambda _: -999)
    assert found(table) == [(row, "missing-code", "wrong") for row in range(100, 120)]


def test_a_rule_can_call_a_stuck_value_fine():
    table = changed(CLEAN, slice(100, 140), lambda _: 12)
    assert found(table, rules={"columns": {"temp": {"fine": [12, 12]}}}) == []


def test_unrelated_payments_gain_nothing_from_their_dates():
    rng = np.random.default_rng(4)
    seconds = np.sort(rng.integers(0, 90 * 86_400, 3000))
    table = pl.DataFrame(
        {
            "paid": pl.from_epoch(pl.Series(1_700_000_000 + seconds)),
            "shop": rng.choice(list("abcdefgh"), 3000),
            "amount": rng.lognormal(3, 1, 3000).round(2),
        }
    )
    result = farout.scan(table)
    assert result.timeline is None
    assert result.findings.equals(farout.scan(table, time=False).findings)


def test_the_series_around_a_finding_comes_with_a_band_that_holds_about_99_in_100():
    strays = []
    for seed in range(10):
        result = farout.scan(changed(sensors(seed=seed), NIGHT, lambda value: value + 10))
        (near,) = result.series_around(result.found.top())
        assert near["row"].to_list() == list(range(NIGHT - 48, NIGHT + 49))
        outside = near.filter(~pl.col("value").is_between("low", "high"))["row"].to_list()
        assert NIGHT in outside
        strays.append((len(outside) - 1) / 96)
    assert 0.002 < np.mean(strays) < 0.02


@pytest.mark.parametrize("offset", [0, -5])
def test_a_spike_expects_nothing_below_zero_of_a_measure_that_never_is(offset):
    depth = np.abs(np.random.default_rng(0).normal(0, 6, 200).cumsum()).round() + offset
    depth[depth[20:-20].argmin() + 20] = 1243
    table = pl.DataFrame({"day": np.datetime64("2025-01-01") + np.arange(200), "depth": depth})
    low = farout.scan(table).findings.filter(cause="spike")["low"].item()
    assert low < 0 if offset else low == 0
