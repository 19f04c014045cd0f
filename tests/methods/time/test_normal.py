"""A model of normal readings sees a machine that stays wrong."""

import numpy as np
import polars as pl
import pytest

import farout
from farout.engine.table import Table
from farout.models.stream import Stream


def pump(seed=0, rows=1200):
    noise = np.random.default_rng(seed).normal(size=(4, rows))
    lagging = np.convolve(noise[1], 0.7 ** np.arange(30))[:rows]
    columns = {"flow": 32 + noise[0], "shake": 9 + lagging, "volts": 230 + 5 * noise[2]}
    table = pl.DataFrame({**columns, "heat": 70 + noise[3].cumsum() / 5})
    return table.select(pl.all().round(2), at=pl.from_epoch(1_700_000_000 + pl.int_range(rows)))


def test_a_small_shift_is_flagged_while_it_lasts_and_its_sensor_is_named(tmp_path):
    table = pump().with_columns(pl.col("flow") - 3 * pl.int_range(1200).is_between(700, 899))
    farout.fit(table[:400], normal=True, time="at").save(tmp_path / "model")
    model = farout.load(tmp_path / "model")
    result = model.scan(table[400:])
    assert result.flagged[310:500].mean() > 0.95
    assert result.flagged[:300].sum() + result.flagged[510:].sum() <= 6
    assert result.findings["column"].drop_nulls().mode().item() == "flow"
    assert np.array_equal(result.scores > model.threshold, result.flagged)

    stream = Stream(model)
    cuts = [(400, 705), (705, 706), (706, 810), (810, 1200)]
    pieces = [stream.scan(Table.open(table[start:stop])) for start, stop in cuts]
    np.testing.assert_allclose(np.concatenate([each.scores for each in pieces]), result.scores)
    assert np.array_equal(np.concatenate([each.flagged for each in pieces]), result.flagged)


def test_a_measure_that_wanders_is_flagged_from_its_jump_until_it_is_back():
    table = pump(3, 3000).with_columns(
        pl.col("heat") + 25 * pl.int_range(3000).is_between(2600, 2659)
    )
    model = farout.fit(table[:400], normal=True, time="at")
    flagged = model.scan(table[400:]).flagged
    assert flagged[2210:2260].all()
    assert flagged[2272:].sum() <= 3
    stream, pieces = Stream(model), [table[400:2640], table[2640:]]
    assert np.array_equal(
        np.concatenate([stream.scan(Table.open(each)).flagged for each in pieces]), flagged
    )


def test_the_rate_holds_though_readings_lag_and_wander():
    tables = [pump(seed) for seed in range(1, 6)]
    models = [farout.fit(t[:400], normal=True, time="at", false_alarm_rate=0.01) for t in tables]
    assert np.mean([m.scan(t[400:]).flagged for m, t in zip(models, tables, strict=True)]) < 0.02


def test_without_time_a_measure_that_wanders_is_only_kept_within_wide_limits():
    table = pump(2)
    model = farout.fit(table[:400], normal=True, false_alarm_rate=0.01)
    assert any("wanders over time: heat." in note for note in model.notes)
    assert model.scan(table[400:]).flagged.mean() < 0.02
    for name in ("heat", "flow"):
        assert model.scan(table[400:401].with_columns(pl.col(name) + 50)).flagged.all()


@pytest.mark.parametrize("seed", range(3))
def test_two_random_walks_may_go_where_they_will(seed):
    walks = np.random.default_rng(seed).normal(size=(2, 1200)).cumsum(axis=1).round(2)
    table = pump().select("at", a=100 + walks[0], b=50 + walks[1])
    assert farout.fit(table[:1000], time="at").scan(table[1000:]).flagged.sum() <= 1


def test_time_is_found_if_it_is_asked_for():
    assert any(note.startswith("Time: at") for note in farout.fit(pump(), time=True).notes)
    with pytest.raises(farout.InputError, match="orders its rows"):
        farout.fit(pump().drop("at"), time=True)
