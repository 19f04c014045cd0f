"""The list follows the answers."""

from threading import Event, Thread

import numpy as np
import polars as pl
import pytest

import farout
from farout.review.desk import Desk
from farout.review.listing import Filter

ALL = Filter()


@pytest.fixture(scope="module")
def result():
    """Sixty harmless outliers in a outrank twelve frauds in b."""
    values = np.random.default_rng(0).uniform(0, 1, (600, 3))
    values[:60] = [9, 0.5, 0.5] + values[:60] / 50
    values[60:72, 1] += 4
    return farout.scan(pl.DataFrame(values, ["a", "b", "c"]), "iqr")


def current(view):
    return next(line for line in view["lines"] if line["at"] == view["at"])


def answered(desk, count):
    view, rows = desk.view(ALL), []
    for _ in range(count):
        rows.append(current(view)["row"])
        above = [line["at"] for line in view["lines"]][: len(rows)]
        view = desk.decide(ALL, view["at"], "confirm" if 60 <= rows[-1] < 72 else "keep")
        assert [line["at"] for line in view["lines"]][: len(rows)] == above
    return view, rows


def test_answers_bring_up_the_kind_that_is_confirmed_and_move_nothing_already_read(result):
    view, rows = answered(Desk(result, farout.Decisions()), 30)
    frauds = [60 <= row < 72 for row in rows]
    assert sum(frauds) >= 10
    assert view["recent"] == frauds


def test_a_restart_resumes_at_the_same_entry(result):
    view, _ = answered(Desk(result, decisions := farout.Decisions()), 8)
    resumed = Desk(result, decisions).view(ALL)
    assert (current(resumed)["row"], resumed["why"]) == (current(view)["row"], view["why"])


def test_the_rest_of_a_kind_is_offered_at_once(result):
    desk = Desk(result, farout.Decisions())
    for _ in range(8):
        view = desk.decide(ALL, desk.view(Filter(column="a"))["at"], "keep")
    assert view["alike"]["anomalous"] is False
    desk.decide(Filter(state="alike"), None, "keep")
    kept = desk.listing.rows[desk.listing.decided]
    assert len(kept) == 8 + view["alike"]["count"] and kept.max() < 60


def test_findings_are_reordered_even_when_other_rows_would_come_before_them(result):
    desk = Desk(result, farout.Decisions())
    view = desk.view(ALL)
    for row in (60, 61, 62, 63, 64, 65):
        view = desk.decide(ALL, desk.listing.named(f"{row} event b"), "keep")
    for _ in range(10):
        view = desk.decide(ALL, view["at"], "keep")
    queue, listing = desk.learning.queue(), desk.listing
    assert not result.flagged[queue.next(10)].any()
    picks = queue.next(10, listing.rows[listing.undecided])
    lines = [line["row"] for line in view["lines"]]
    assert lines[lines.index(current(view)["row"]) :][:10] == picks


def test_an_answer_does_not_wait_for_the_scores_and_is_learned_from_later(result, monkeypatch):
    begun, release, queue = Event(), Event(), result.queue()
    monkeypatch.setattr(type(result), "queue", lambda _: (begun.set(), release.wait(5), queue)[-1])
    desk = Desk(result, farout.Decisions())
    (scoring := Thread(target=desk.learning.queue)).start()
    begun.wait()
    view = desk.decide(ALL, desk.view(ALL)["at"], "keep")
    assert (view["at"], view["decided"], view["reordered"]) == (1, 1, False)
    release.set()
    scoring.join()
    assert desk.decide(ALL, view["at"], "keep")["reordered"]
    assert list(queue.answers.values()) == [False, False]
