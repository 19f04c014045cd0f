"""Equal input gives equal output, whatever the order of its rows and columns, or the threads."""

import numpy as np
import polars as pl
import pytest

import farout

ROWS = 600


def plant(seed):
    """Three machines with twin columns, companions, two clocks, repeated stamps and many faults."""
    rng, hours = np.random.default_rng(seed), np.arange(ROWS)
    heat = 60 + 5 * np.sin(hours * np.pi / 12) + rng.normal(0, 0.3, (3, ROWS)).cumsum(axis=1)
    a, b, c, d = heat + rng.normal(0, 0.2, (4, 3, ROWS))
    flow = 300 + rng.normal(0, 1, (3, ROWS)).cumsum(axis=1)
    used = 1000 + rng.uniform(1, 3, (3, ROWS)).cumsum(axis=1)
    a[0, 100] += 15
    b[1, 300:] += np.linspace(0, 12, 300)
    c[2, 200:240] = c[2, 200]
    d[0, 400:480] += rng.normal(0, 9, 80)
    flow[0, 150:190] = flow[0, 150:190].round(2) * 100
    flow[1, 80], a[1, 80] = 2, a[1, 80] + 5
    flow[2, 450:] += 40
    used[1, 222] -= 30
    columns = {"a": a, "b": b, "c": c, "d": d, "twin": 1.8 * a + 32, "flow": flow, "meter": used}
    seconds = pl.Series(np.tile(1_700_000_000 + 3600 * hours, 3))
    table = pl.DataFrame({name: each.ravel().round(2) for name, each in columns.items()})
    table = table.with_columns(
        machine=np.repeat([*"xyz"], ROWS),
        start=pl.from_epoch(seconds),
        end=pl.from_epoch(seconds + 60),
    )
    return pl.concat([table, table[[40, 700]].with_columns(pl.col("d") + 0.5)])


def told(table, rows):
    """What time finds, with each finding's row in the first order, and its event's first row."""
    result = farout.scan(table)
    findings = result.findings.filter(kind="time")
    findings = findings.with_columns(row=rows[findings["row"].to_numpy()])
    findings = findings.with_columns(event=pl.min("row").over("event"))
    fields = "row", "column", "cause", "assessment", "event", "expected", "suggestion"
    return result.timeline.note(), findings.select(fields).sort("row", "column").rows()


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_columns_and_the_threads_do_not_matter(seed, monkeypatch):
    table, rng = plant(seed), np.random.default_rng(seed)
    rows = np.arange(len(table))
    first = told(table, rows)
    causes = {"spike", "drift", "stuck", "noise", "scale", "level-shift", "decrease"}
    assert {cause for _, _, cause, *_ in first[1]} >= causes
    monkeypatch.setenv("FAROUT_THREADS", "1")
    assert told(table.select(reversed(table.columns)), rows) == first
    rows = rng.permutation(rows)
    assert told(table[rows].select(rng.permutation(table.columns).tolist()), rows) == first
