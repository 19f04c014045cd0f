import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout
from farout.methods.answers.process import ANCHOR_NOISE, NOISE
from farout.queueing import candidates


def payments(rows=600, seed=0):
    """Harmless rows that are far out in `a`, and anomalies that are mildly out in `b` and `c`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    truth = np.arange(rows) % 20 == 7
    X[np.arange(rows) % 20 == 3, 0] *= 8
    X[truth, 1:3] = rng.normal([2.6, -2.6], 0.25, (truth.sum(), 2))
    X[5, 3] = 500
    return pl.DataFrame(X.round(3), list("abcd")), truth


TABLE, TRUTH = payments()


@pytest.fixture(scope="module")
def result():
    return farout.scan(TABLE)


def ask(queue, count, truth=TRUTH):
    for _ in range(count // 5):
        for row in queue.next(5):
            queue.answer(row, truth[row])
    return queue


def test_it_starts_with_the_findings_and_goes_on_into_the_highest_scores(result):
    order = result.queue().next(10**6)
    flagged = result.findings["row"].unique(maintain_order=True).to_list()
    assert flagged and order[: len(flagged)] == flagged
    assert (np.diff(result.scores[order[len(flagged) :]]) <= 0).all()
    assert sorted(order) == list(range(len(TABLE)))


def test_answers_find_more_than_the_ranking_does(result):
    found = sum(ask(result.queue(), 50).answers.values())
    assert found >= 0.9 * TRUTH.sum()
    assert found > 1.3 * TRUTH[result.queue().next(50)].sum()


def test_every_unanswered_row_is_offered_once_and_a_shorter_list_is_its_start(result):
    queue = ask(result.queue(), 20)
    order = queue.next(10**6)
    assert sorted(order + list(queue.answers)) == list(range(len(TABLE)))
    assert all(queue.next(n) == order[:n] for n in (0, 1, 7, 40))


def test_the_order_of_answers_and_of_rows_has_no_say(result):
    queue, shuffled = ask(result.queue(), 25), np.random.default_rng(1).permutation(len(TABLE))
    again, moved = result.queue(), farout.scan(TABLE[shuffled]).queue()
    again.answer(0, True)
    for row, anomalous in reversed(queue.answers.items()):
        again.answer(row, anomalous)
        moved.answer(int(np.flatnonzero(shuffled == row)[0]), anomalous)
    again.answer(0, queue.answers.get(0))
    assert again.next(30) == queue.next(30) == shuffled[moved.next(30)].tolist()


@pytest.mark.parametrize("answers", [0, 10])
def test_it_can_be_held_to_some_rows(result, answers, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_CELLS", 0)
    monkeypatch.setattr(candidates, "LEAST_ROWS", 200)
    queue, among = ask(result.queue(), answers), range(0, 600, 7)
    assert sorted(queue.next(600, among)) == sorted(set(among) - set(queue.answers))
    assert queue.next(5, []) == []
    assert queue.next(9, set(range(600))) == queue.next(9)


def test_a_restart_resumes_from_the_decisions_file(result, tmp_path):
    queue = ask(result.queue(tmp_path / "d.jsonl"), 25)
    rescanned = farout.scan(TABLE, decisions=tmp_path / "d.jsonl")
    assert len(rescanned.findings) < len(result.findings)
    for resumed in (rescanned.queue(), result.queue(tmp_path / "d.jsonl")):
        assert resumed.answers == queue.answers
        assert resumed.next(20) == queue.next(20)
    assert rescanned.clean().data.equals(TABLE)


def test_a_correction_counts_as_yes_and_outlasts_the_same_answer(result):
    decisions = farout.Decisions()
    decisions.decide(result, 5, "d", "set", 0.5)
    decisions.decide(result, 9, None, "keep")
    queue = result.queue(decisions)
    assert queue.answers == {5: True, 9: False}
    queue.answer(5, True)
    assert [each.action for each in decisions] == ["set", "keep"]
    queue.answer(5, False)
    queue.answer(9, None)
    assert result.queue(decisions).answers == {5: False}


def test_it_says_why_a_row_came_up(result):
    queue, (first, second, third, other) = result.queue(), np.flatnonzero(TRUTH)[:4].tolist()
    assert queue.why(other) == "Next in the scan's ranking."
    for row in (0, 1, 2, 3, 4, first, second, third):
        queue.answer(row, TRUTH[row])
    like = queue.like(other)
    assert like.keys() <= {first, second, third}
    assert queue.why(other) == f"Like {len(like)} rows that you confirmed."
    assert queue.why(5).startswith("Unlike the rows answered")


def test_several_like_answers_offer_the_rest_of_their_kind(result):
    queue = result.queue()
    queue.answer(7, True)
    assert queue.rest_like(7) == []
    answers = ask(queue, 20).answers
    rest = {row for each in answers if answers[each] for row in queue.rest_like(each)}
    assert len(rest) >= 0.8 * (TRUTH.sum() - sum(answers.values())) > 0
    assert TRUTH[list(rest)].all()
    assert rest.isdisjoint(answers)


def test_rows_beyond_those_that_it_reorders_can_be_answered_and_still_follow(result, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_CELLS", 0)
    monkeypatch.setattr(candidates, "LEAST_ROWS", 200)
    queue = ask(result.queue(), 10)
    queue.answer(int(result.scores.argmin()), False)
    assert sorted(queue.next(10**6) + list(queue.answers)) == list(range(len(TABLE)))


@pytest.mark.parametrize(
    "options", [{"method": "iqr"}, {"method": "knn"}, {"by": "shop"}, {"time": "day"}]
)
def test_any_scan_has_a_queue(options):
    rows = np.arange(len(TABLE))
    table = TABLE.with_columns(
        pl.col("a").replace(TABLE["a"][1], None).replace(TABLE["a"][2], np.inf),
        shop=pl.Series(np.array(["x", "y", "z"])[rows % 3]),
        day=pl.Series(np.datetime64("2024-01-01") + rows),
        same=1.0,
    )
    rules = {"columns": {"d": {"max": 100}}}
    queue = ask(farout.scan(table, rules=rules, **options).queue(), 100)
    assert sum(queue.answers.values()) >= 0.7 * TRUTH.sum()


def test_an_answer_left_out_is_predicted_as_by_solving_without_it(result):
    process = ask(result.queue(), 30)._learn().process
    among = process.covariance(process.answered, process.priors, process.answered, process.priors)
    noise = np.diag([NOISE] * 29 + [ANCHOR_NOISE] * (len(among) - 30))
    pulls = np.linalg.solve(among[1:, 1:] + noise, process.surprises[1:])
    assert process.left_out()[0] == pytest.approx(process.priors[0] + among[0, 1:] @ pulls)


@pytest.mark.parametrize(
    ("row", "answer"), [(-1, True), (600, True), (None, True), (3, "no"), (3, pd.NA)]
)
def test_a_bad_answer_is_refused(result, row, answer):
    with pytest.raises(farout.OptionError):
        result.queue().answer(row, answer)
