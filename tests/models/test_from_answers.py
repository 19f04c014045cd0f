import numpy as np
import polars as pl
import pytest

import farout
from farout.treatment.matching import identify


def sales(seed, rows=3000):
    """Frauds are cheap for their product. Dear deliveries stand out more, and are harmless."""
    rng = np.random.default_rng(seed)
    product, fraud = rng.integers(120, size=rows), rng.random(rows) < 0.04
    price = np.random.default_rng(0).lognormal(3, 1, 120)[product]
    table = pl.DataFrame(
        {
            "product": [f"p{each}" for each in product],
            "price": (price * rng.lognormal(-0.45 * fraud, 0.1)).round(2),
            "delivery": rng.lognormal(2 + 2 * (rng.random(rows) < 0.03), 0.3).round(2),
        }
    )
    return table, fraud


TABLE, FRAUD = sales(1)


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    path = tmp_path_factory.mktemp("answers") / "d.jsonl"
    queue = farout.scan(TABLE, by="product").queue(path)
    for _ in range(12):
        for row in queue.next(5):
            queue.answer(row, FRAUD[row])
    return path, queue.answers


@pytest.fixture(scope="module")
def model(answered):
    return farout.fit(TABLE, by="product", labels=answered[0])


def test_a_model_from_answers_beats_the_scan_that_it_came_from(model):
    new, fraud = sales(2)
    ours, scan = (
        fraud[np.argsort(-each.score(new))[:100]].sum()
        for each in (model, farout.fit(TABLE, by="product"))
    )
    assert ours > max(85, scan)
    flagged = model.scan(new).flagged
    assert flagged[fraud].mean() > 0.6
    assert fraud[flagged].mean() > 0.6


def test_the_same_answers_as_labels_give_the_same_model(answered, model):
    labels = [answered[1].get(row) for row in range(len(TABLE))]
    assert np.array_equal(
        farout.fit(TABLE, by="product", labels=labels).score(TABLE), model.score(TABLE)
    )


def test_it_is_saved_whole_and_scores_a_row_alike_in_any_batch(model, tmp_path):
    model.save(tmp_path / "m.farout")
    loaded, scores = farout.load(tmp_path / "m.farout"), model.score(TABLE)
    assert np.array_equal(loaded.score(TABLE), scores)
    assert loaded.score(TABLE[7:9]) == pytest.approx(scores[7:9], abs=1e-6)


def test_the_command_learns_from_a_decisions_file(answered, model, folder, run):
    TABLE.write_csv("sales.csv")
    run(f"fit sales.csv --by product --labels {answered[0]} -o m.farout")
    assert farout.load("m.farout").score(TABLE) == pytest.approx(model.score(TABLE))
    with pytest.raises(farout.FormatError, match="No decisions file"):
        farout.fit(TABLE, labels="absent.jsonl")


def decided(table, rows, truth):
    decisions = farout.Decisions()
    decisions.add(
        farout.Decision(cells, None, "confirm" if truth[row] else "keep", copy=copy)
        for row, (cells, copy) in zip(rows, identify(farout.scan(table).table, rows), strict=True)
    )
    return decisions


def test_decisions_that_find_no_row_are_counted_and_never_quoted(answered):
    path, answers = answered
    gone = TABLE.filter(pl.int_range(len(TABLE)) != next(iter(answers)))
    notes = farout.fit(gone, by="product", labels=path).notes
    assert "1 decision not used, because the row has changed or is not in this table." in notes
    with pytest.raises(farout.InputError, match=r"drop 0 rows .* decisions not used"):
        farout.fit(sales(2)[0].head(200), labels=path)
    with pytest.raises(farout.OptionError, match="leave abnormal out"):
        farout.fit(TABLE, labels=path, abnormal=0)


def test_the_false_alarm_rate_holds_though_the_kept_rows_were_the_highest():
    old, new = (np.random.default_rng(seed).normal(size=(seed, 8)) for seed in (1000, 10_000))
    rows = farout.scan(old).queue().next(100)
    model = farout.fit(old, labels=decided(old, rows, old[:, 0] > 2), false_alarm_rate=0.05)
    assert 0.02 < model.scan(new[new[:, 0] <= 2]).flagged.mean() < 0.06


def test_a_table_answered_in_full_gets_the_threshold_that_suits_it():
    old, new = np.random.default_rng(0).normal(size=(2, 6000, 3))
    model = farout.fit(old, labels=decided(old, range(6000), old[:, 0] + old[:, 1] > 2.5))
    assert (new[:, 0] + new[:, 1] > 2.5)[model.scan(new).flagged].mean() > 0.85
    assert "Unknown rows" not in model.summary
