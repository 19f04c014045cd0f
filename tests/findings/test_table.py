"""From what a method gives to a frame of findings."""

from functools import partial

import numpy as np
import polars as pl

from farout.findings.found import Choice, Event, Found
from farout.findings.table import as_frame, with_reasons

found = partial(Found, kind="value", score=1.0, far=False, reason="{column} is odd.")


def sharing(*frames):
    """For each finding, the first with the same event; None for one that is alone."""
    keys = pl.concat(frames)["event_key"].to_list()
    return [key and keys.index(key) for key in keys]


def test_an_event_spans_columns_and_batches():
    event = Event(Choice(["run", "run", None], np.arange(3)), np.array([5, 6, 5]))
    first = as_frame([found(row=np.arange(3), column="a", event=event), found(row=np.arange(1))])
    second = as_frame([found(row=np.arange(1), column="b", event=Event("run", 6.0))], start=50)
    assert sharing(first, second) == [0, 1, None, None, 1]


def test_an_event_can_keep_within_a_row_or_a_group():
    swaps = [found(row=np.array([0, 0, 1]), event=Event("swap", within="row"))]
    assert sharing(as_frame(swaps), as_frame(swaps, start=9)) == [0, 0, 2, 3, 3, 5]
    blocks = [found(row=np.arange(4), event=Event("block", within="group"))]
    assert sharing(as_frame(blocks, 0, lambda rows: rows % 2)) == [0, 1, 0, 1]


def test_alternatives_are_listed_without_their_padding():
    values = np.array([[71.1, 71], [np.nan, np.nan], [82, np.nan]])
    some = found(row=np.arange(3), alternatives=values, reason="It may be {alternatives}.")
    frame = with_reasons(as_frame([found(row=np.arange(1)), some.take(np.ones(3, np.bool_))]))
    assert frame["alternatives"].to_list() == [None, [71.1, 71], None, [82]]
    assert frame["reason"][1] == "It may be 71.1 or 71."
