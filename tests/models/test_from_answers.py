import numpy as np
import polars as pl
import pytest

import farout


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
