"""Keys that become a baseline with no options."""

import numpy as np
import polars as pl

import farout


def sales(rows=6000, products=1200):
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(0, products, rows), np.rint(rng.lognormal(4, 1.2, rows)) + 1
    price = rng.lognormal(2, 1.2, products)[product] * rng.lognormal(0, 0.06, rows)
    value = (quantity * price).round(2)
    frauds = np.flatnonzero(np.bincount(product)[product] > 5)[::150]
    value[frauds] *= 4
    return pl.DataFrame(
        {"item": [f"p{at}" for at in product], "units": quantity, "paid": value}
    ), frauds


def test_a_sale_that_is_odd_for_its_product_and_quantity_is_listed_and_ranks_first():
    table, frauds = sales()
    result = farout.scan(table)
    assert set(np.argsort(-result.scores)[: len(frauds)]) == set(frauds)
    assert result.flagged[frauds].mean() > 0.8
    assert result.flagged.sum() <= len(frauds) + 3
    by_item = farout.scan(table, by="item").scores
    assert set(np.argsort(-by_item)[: len(frauds)]) == set(frauds)
    assert not farout.scan(table, ignore="item").flagged[frauds].any()


def indicators():
    rng = np.random.default_rng(1)
    sizes = {"people": 5e6, "growth": 2.0, "life": 70.0}
    values = np.concatenate([size * rng.lognormal(0, 0.1, 80) for size in sizes.values()])
    return pl.DataFrame({"kind": np.repeat([*sizes], 80), "value": values.round(2)})


def test_each_indicator_of_a_long_table_is_judged_on_its_own():
    table = indicators()
    table[100, "value"] = 70
    assert farout.scan(table).findings.select("row", "group").rows() == [(100, "growth")]
    assert "group" not in farout.scan(table, by=[]).findings.columns
    assert farout.fit(table).grouping is None


def test_a_value_that_its_key_fixes_is_restored_from_the_other_rows():
    depth = np.random.default_rng(2).integers(12, 400, 30).repeat(8)
    table = pl.DataFrame({"site": [f"s{at // 8}" for at in range(240)], "depth": depth})
    table[50, "depth"] //= 10
    found = farout.scan(table).findings.filter(pl.col("assessment") != "extreme")
    assert found.select("row", "suggestion").rows() == [(50, depth[50])]


def test_a_count_is_predicted_from_the_other_counts_of_its_precinct():
    rng = np.random.default_rng(3)
    size, lean = rng.uniform(300, 900, (60, 1)), rng.uniform(0.1, 0.9, (60, 1))
    votes = np.rint(size * np.tile([0, 1], 4) + size * lean * np.tile([1, -1], 4))
    votes += rng.integers(0, 6, votes.shape)
    votes[lean.argmax(), 2] //= 2
    precinct, candidate = np.indices(votes.shape).reshape(2, -1)
    table = {
        "precinct": [f"P{at}" for at in precinct],
        "candidate": [f"C{at}" for at in candidate],
        "votes": votes.ravel(),
    }
    found = farout.scan(table).findings.filter(pl.col("assessment") != "extreme")
    assert found["row"].to_list() == [8 * lean.argmax() + 2]


def test_a_saved_model_by_product_ranks_a_new_sale_by_its_unit_price(tmp_path):
    table, frauds = sales(3000, 150)
    farout.fit(table[:2000], by="item").save(tmp_path / "m.farout")
    new = pl.concat([table[2000:], table[:1].with_columns(item=pl.lit("unseen"))])
    scores, frauds = farout.load(tmp_path / "m.farout").score(new), frauds[frauds >= 2000] - 2000
    assert set(np.argsort(-scores)[: len(frauds)]) == set(frauds)


def test_a_small_count_out_of_proportion_is_listed_with_the_digit_that_it_lost():
    rng = np.random.default_rng(4)
    votes = rng.poisson(np.outer(rng.uniform(0.1, 1, 30), [600, 500, 400, 90, 60, 30, 9, 3]))
    row = votes[:, 0].argmax()
    votes[row, 5] = 3
    precinct, candidate = np.indices(votes.shape).reshape(2, -1)
    keys = {"precinct": [f"P{at}" for at in precinct], "party": [f"C{at}" for at in candidate]}
    (found,) = farout.scan(keys | {"votes": votes.ravel()}).findings.iter_rows(named=True)
    assert found["row"] == 8 * row + 5
    assert {23, 30, 31, 32, 33} & {found["suggestion"], *(found["alternatives"] or [])}


def test_a_value_far_from_its_keys_is_given_a_range():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 40, 8000)
    weight = (rng.lognormal(4, 1, 40)[kind] * rng.lognormal(0, 0.1, 8000)).round(1)
    weight[::100] = (weight[::100] / 4).round(1)
    table = pl.DataFrame({"kind": [f"k{at}" for at in kind], "weight": weight})
    found = farout.scan(table).findings.filter(pl.col("reason").str.contains("given its kind"))
    assert len(found) and (found["low"] < 4 * found["value"]).mean() > 0.9
    assert (found["high"] > 4 * found["value"]).mean() > 0.9


def test_an_amount_is_not_mended_to_fit_a_quantity_that_is_in_doubt():
    rng = np.random.default_rng(10)
    item, prices = rng.integers(0, 150, 3000), rng.lognormal(2, 1, 150).round(2)
    units = rng.integers(1, 12, 3000).astype(float)
    paid = (units * prices[item]).round(2)
    units[385] = 0.01
    table = pl.DataFrame({"item": [f"p{at}" for at in item], "units": units, "paid": paid})
    assert farout.scan(table).clean("expected").changes["column"].to_list() == ["units"]
