"""Many small groups borrow strength from each other."""

import numpy as np
import polars as pl
import pytest

import farout

GROUPS, ROWS = 120, 40


def shops(seed=0):
    rng = np.random.default_rng(seed)
    shop, trade = np.repeat(np.arange(GROUPS), ROWS), rng.normal(size=GROUPS * ROWS)
    sales = rng.uniform(100, 900, GROUPS)[shop] + rng.uniform(3, 6, GROUPS)[shop] * trade
    visits = rng.uniform(300, 900, GROUPS)[shop] + 20 * trade + rng.normal(0, 1, len(shop))
    return {"shop": [f"s{at}" for at in shop], "sales": sales.round(1), "visits": visits.round(1)}


@pytest.mark.parametrize("seed", range(3))
def test_clean_groups_have_no_findings_however_far_apart_they_lie(seed):
    table = shops(seed)
    table["sales"][:ROWS] += 50_000
    result = farout.scan(table, by="shop")
    assert not result.flagged.any()
    assert any("120 groups share one model" in note for note in result.notes)


def test_a_value_that_is_ordinary_in_the_table_stands_out_in_its_group():
    table = shops()
    del table["visits"]
    table["sales"][45] += 60
    result = farout.scan(table, by="shop")
    (finding,) = result.findings.to_dicts()
    assert (finding["row"], finding["group"], finding["assessment"]) == (45, "s1", "extreme")
    assert finding["reason"].endswith("is usual in its group.")
    limits = result.limits.filter(group="s1").row(0, named=True)
    assert limits["low"] < table["sales"][44] < limits["high"] < table["sales"][45]
    assert result.scores.argmax() == 45


def test_a_relation_within_groups_is_learned_from_all_of_them():
    table = shops()
    row = int(np.argmax(table["sales"][:ROWS]))
    table["visits"][row] = table["visits"][:ROWS].min()
    assert farout.scan(table, by="shop").findings["row"].to_list() == [row]


def test_refunds_are_one_kind_of_record_across_the_groups():
    rng = np.random.default_rng(1)
    item = np.repeat(np.arange(200), 30)
    quantity = rng.choice([6, 12, 12, 24, 48], 6000) * np.where(rng.random(6000) < 0.015, -1, 1)
    quantity[rng.random(6000) < 0.004] = -1
    result = farout.scan({"item": [f"i{at}" for at in item], "quantity": quantity}, by="item")
    assert result.clean("correct").changes.is_empty()
    assert not result.flagged[quantity < -1].any()


def test_a_pooled_model_is_saved_and_passes_over_a_group_that_it_has_not_seen(tmp_path):
    farout.fit(shops(), by="shop").save(tmp_path / "model")
    usual = {name: values[0] for name, values in shops().items()}
    new = pl.DataFrame([usual, usual | {"sales": usual["sales"] + 90}, usual | {"shop": "new"}])
    assert farout.load(tmp_path / "model").scan(new).flagged.tolist() == [False, True, False]


def test_the_long_tails_of_other_groups_do_not_hide_a_gross_value():
    rng = np.random.default_rng(2)
    item = np.repeat(np.arange(150), 30)
    price = 6 * np.exp(np.clip(0.2 * rng.standard_cauchy(4500), -4, 9) * (item > 0))
    price[:30] = rng.uniform(5, 11, 30)
    model = farout.fit({"item": [f"i{at}" for at in item], "price": price.round(2)}, by="item")
    assert model.scan({"item": ["i0"] * 2, "price": [9.5, 6495]}).flagged.tolist() == [False, True]


def test_every_value_outside_the_limits_of_its_group_is_listed():
    rng, group = np.random.default_rng(0), np.arange(2000).repeat(60)
    values = rng.uniform(100, 500, 2000)[group] + rng.normal(0, 5, len(group))
    values[::2000] += np.linspace(25, 70, 60)
    table = pl.DataFrame({"shop": [f"s{at}" for at in group], "sales": values.round(2)})
    result = farout.scan(table, by="shop")
    beside = table.join(result.limits, left_on="shop", right_on="group", maintain_order="left")
    outside = ~beside["sales"].is_between(beside["low"], beside["high"]).to_numpy()
    assert outside.sum() >= 10
    assert result.flagged[outside].all()
