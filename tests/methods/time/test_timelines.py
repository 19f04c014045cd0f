"""Finding a table's time and series, and following them in chunks."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sensors import changed, sensors

import farout
from farout.methods.time import chunks, clocks, sequences

SPIKED = changed(sensors(), 523, lambda value: value + 10)


def panel(**time):
    rng = np.random.default_rng(0)
    count = len(next(iter(time.values())))
    output = rng.uniform(100, 900, (8, 1)) + rng.normal(2, 2, (8, count)).cumsum(axis=1)
    output[3, 20] += 60
    columns = {name: np.tile(values, 8) for name, values in time.items()}
    return pl.DataFrame(
        {
            "plant": np.repeat(np.arange(8) * 7 + 3, count),
            **columns,
            "output": output.ravel().round(1),
        }
    )


MONTHS = np.arange(48)
NAMES = np.array("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())


@pytest.mark.parametrize(
    "time",
    [
        {"year": 1970 + MONTHS},
        {"year": 2000 + MONTHS // 12, "month": 1 + MONTHS % 12},
        {"Year": 2000 + MONTHS // 12, "Month": NAMES[MONTHS % 12]},
        {"year": 2000 + MONTHS // 4, "quarter": 1 + MONTHS % 4},
        {"time": 2000 + MONTHS / 12},
        {"period": [f"{2000 + each // 12}-{1 + each % 12:02}" for each in MONTHS]},
        {"年": 2000 + MONTHS // 12, "月": 1 + MONTHS % 12},
        {"t": MONTHS},
        {"timestamp": 1_700_000_000 + 60 * MONTHS},
    ],
    ids=lambda time: "+".join(time),
)
def test_time_is_found_however_it_is_written(time):
    result = farout.scan(panel(**time))
    assert result.timeline.columns == ["plant", *time]
    assert result.findings.select("row", "cause").rows() == [(3 * 48 + 20, "spike")]


def test_a_datetime_index_is_time():
    frame = SPIKED.to_pandas().set_index(["sensor", "at"])
    assert farout.scan(frame).findings["row"].tolist() == [523]
    assert farout.scan(frame.loc["s1", "temp"]).findings["row"].tolist() == [123]


def test_series_that_take_turns_are_told_apart():
    offsets = pl.duration(minutes=pl.col("sensor").str.slice(1).cast(int) * 20)
    result = farout.scan(SPIKED.with_columns(pl.col("at") + offsets))
    assert (result.timeline.columns, result.findings["row"].to_list()) == (["sensor", "at"], [523])


@pytest.mark.parametrize("as_text", [False, True])
def test_a_time_with_a_zone_is_given_as_it_was_written(as_text):
    at = pl.col("at").dt.replace_time_zone("Asia/Tokyo")
    at = at.dt.to_string("%Y-%m-%dT%H:%M:%S%:z") if as_text else at
    stuck = changed(sensors(), slice(523, 560), lambda values: values[0])
    (reason,) = set(farout.scan(stuck.with_columns(at)).findings["reason"])
    assert "2025-03-06 03:00:00+09:00" in reason


def test_the_clocks_going_back_raise_nothing():
    table = sensors(1)
    local = pd.date_range("2025-10-20", periods=400, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert not farout.scan(table.with_columns(at=local.to_numpy())).flagged.any()


def test_options_overrule_what_is_found():
    table = SPIKED.with_columns(n=np.tile(np.arange(400), 3)).drop("at")
    assert farout.scan(table).timeline is None
    assert farout.scan(table, time="n", series="sensor").findings["row"].to_list() == [523]
    assert farout.scan(table.drop("n"), series="sensor").findings["row"].to_list() == [523]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "sensor"}, "holds no dates or numbers"),
        ({"time": "att"}, 'Did you mean "at"'),
        ({"time": "at", "method": "iqr"}, "takes no account of time"),
        ({"time": False, "series": "sensor"}, "ordered by time"),
    ],
)
def test_a_wrong_option_says_why(options, message):
    with pytest.raises(farout.OptionError, match=message):
        farout.scan(SPIKED, **options)


def test_a_large_table_is_studied_alike_in_any_order(monkeypatch):
    monkeypatch.setattr(clocks, "STUDIED_ROWS", 700)
    table = changed(sensors(3, 900), [30, 1450, 2000], lambda value: value + 10)
    by_sensor, by_time = (
        farout.scan(table.sort(*by)) for by in (("sensor", "at"), ("at", "sensor"))
    )
    assert by_sensor.notes == by_time.notes
    assert sorted(by_sensor.findings["reason"]) == sorted(by_time.findings["reason"])
    assert len(by_time.findings) == 3


def test_series_that_are_followed_in_pieces_give_the_same_findings(monkeypatch):
    table = changed(sensors(6, 400), [30, 1450, 2399], lambda value: value + 10)
    whole = farout.scan(table).findings.select("row", "cause").sort("row")
    monkeypatch.setattr(sequences, "PIECE_ROWS", 700)
    assert farout.scan(table).findings.select("row", "cause").sort("row").equals(whole)
    assert whole["row"].to_list() == [30, 1450, 2399]


@pytest.mark.parametrize("order", ["at", "sensor", "temp"])
def test_a_streamed_table_in_any_order_gives_the_answer_in_memory(order, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1000)
    monkeypatch.setattr(chunks, "BAND_SERIES", 2)
    table = changed(sensors(4, 900), [30, 450, 2000], lambda value: value + 10)
    table = changed(table, slice(1000, 1030), lambda values: values[0]).sort(
        order, maintain_order=True
    )
    whole = farout.scan(table)
    assert sorted(whole.events["cause"]) == ["spike"] * 3 + ["stuck"]
    parts = farout.scan(dd.from_pandas(table.to_pandas(), npartitions=5))
    assert not parts.data.held
    assert parts.findings["reason"].tolist() == whole.findings["reason"].to_list()
    np.testing.assert_allclose(parts.scores, whole.scores)
    assert parts.clean("drop").counts == whole.clean("drop").counts
