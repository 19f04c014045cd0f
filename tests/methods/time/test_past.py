"""A model with time judges each reading from the earlier ones alone."""

import numpy as np
import polars as pl
import pytest
from sensors import START, changed, sensors

import farout
from farout.engine.table import Table
from farout.models.stream import Stream

EVERY = sensors(2, 700).sort("at", maintain_order=True)
OLD, NEW = EVERY[:1200], EVERY[1200:]
SPIKED = changed(NEW, [0, 61], lambda value: value + 8)
MODEL = farout.fit(OLD, time="at")


def test_a_spike_is_found_even_in_the_first_new_row_and_the_next_is_not_blamed():
    assert not MODEL.scan(NEW).flagged.any()
    found = MODEL.scan(SPIKED).findings
    assert sorted(found.select("row", "cause").rows()) == [(0, "spike"), (61, "spike")]


@pytest.mark.parametrize("options", [{}, {"normal": True}, {"method": "hampel"}], ids=str)
def test_later_rows_change_nothing_and_a_pipe_agrees_with_a_file(options, tmp_path):
    farout.fit(OLD, time="at", **options).save(tmp_path / "model")
    model = farout.load(tmp_path / "model")
    whole = model.scan(SPIKED)
    assert whole.flagged[61]
    np.testing.assert_allclose(model.score(SPIKED[:62]), whole.scores[:62])
    stream = Stream(model)
    pieces = [
        stream.scan(Table.open(SPIKED[a:b])) for a, b in [(0, 1), (1, 60), (60, 62), (62, 200)]
    ]
    np.testing.assert_allclose(np.concatenate([each.scores for each in pieces]), whole.scores)
    assert np.array_equal(np.concatenate([each.flagged for each in pieces]), whole.flagged)


def test_a_stuck_sensor_is_flagged_for_as_long_as_it_is_stuck():
    stuck = changed(NEW, slice(20, 120, 2), lambda values: values[0])
    found = MODEL.scan(stuck).findings.filter(cause="stuck")
    assert (found["row"].to_list(), found["event"].n_unique()) == (list(range(30, 120, 2)), 1)


def test_labels_can_go_with_time():
    rows = np.arange(40, 1200, 60)
    labelled = changed(OLD, rows, lambda v: v + 8).with_columns(bad=np.isin(np.arange(1200), rows))
    model = farout.fit(labelled, labels="bad", time="at")
    assert (model.score(SPIKED) > model.score(NEW))[[0, 61]].all()
    assert model.scan(SPIKED).flagged[0]


def test_without_time_a_row_is_judged_alone():
    model = farout.fit(OLD)
    assert model.score(SPIKED)[61] == model.score(SPIKED[61:62])[0]


def test_a_new_series_is_judged_without_context():
    stranger = pl.DataFrame({"at": [START], "sensor": ["s9"], "temp": [15.0]})
    assert not MODEL.scan(stranger).flagged.any()
