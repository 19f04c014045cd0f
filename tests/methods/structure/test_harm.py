"""Tables that `correct` must leave, or mend to the last digit; and orders that mean nothing."""

import numpy as np
import polars as pl
import pytest

import farout


def written(table):
    return farout.scan(table).clean("correct").changes.select("row", "column", "new").rows()


def sales(products, noise=0.0):
    rng = np.random.default_rng(0)
    product, units = rng.integers(0, products, 12 * products), rng.integers(1, 40, 12 * products)
    price = rng.lognormal(2, 1.2, products).round(2)[product]
    price = (price * rng.lognormal(0, noise, len(price))).round(2)
    table = pl.DataFrame({"item": [f"p{at}" for at in product], "units": units, "price": price})
    return table.with_columns(paid=(pl.col("units") * pl.col("price")).round(2))


@pytest.mark.parametrize(("products", "noise"), [(60, 0), (300, 0), (300, 0.02)])
@pytest.mark.parametrize(("odd", "dropped"), [("price", "paid"), ("paid", "price")])
def test_refunds_and_packs_of_ten_are_not_rewritten(products, noise, odd, dropped):
    table = sales(products, noise).drop(dropped)
    table[100, odd] *= -1
    table[200, odd] *= 10
    assert written(table) == []
    assert farout.scan(table).flagged[200]


def meter(seed, decimals, rows=16):
    used = np.random.default_rng(seed).uniform(20, 60, rows)
    return pl.DataFrame({"reading": (5000 + used.cumsum()).round(decimals), "used": used.round()})


@pytest.mark.parametrize("decimals", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_rounded_steps_give_no_last_digit(seed, decimals):
    table = meter(seed, decimals)
    table[8, "reading"] += 900
    assert written(table) == []


def test_a_reading_that_is_finer_than_its_steps_keeps_its_decimal():
    table = meter(0, 0, 40).with_columns(reading=5000.4 + pl.col("used").cum_sum())
    true = table[20, "reading"]
    table[20, "reading"] += 900
    found = farout.scan(table).findings.filter(row=20, column="reading")
    assert found["suggestion"].to_list() == [pytest.approx(true)]


def counts(rows=60):
    new = np.random.default_rng(0).poisson(200, rows)
    return pl.DataFrame({"cases": 5000 + new.cumsum(), "new": new})


def test_a_backlog_in_the_newest_total_is_not_rewritten():
    table = counts()
    table[59, "cases"] += 3000
    assert written(table) == []


@pytest.mark.parametrize("beside", [29, 31])
def test_a_balance_that_is_printed_for_two_entries_is_not_rewritten(beside):
    table = counts()
    table[30, "cases"] = table[beside, "cases"]
    assert written(table) == []


def budget(seed, groups, rounded=True):
    """Each figure is rounded on its own, or the totals are sums of the rounded ones."""
    rng = np.random.default_rng(seed)
    cells = rng.uniform(200, 260, (groups, 6, 3))
    cells = cells if rounded else cells.round()
    cells = np.concatenate([cells, cells.sum(axis=1, keepdims=True)], axis=1).round()
    keys = {"office": np.repeat([f"O{at}" for at in range(groups)], 7)}
    keys["item"] = np.tile([*"abcdef", "Total"], groups)
    return pl.DataFrame(keys | dict(zip(("plan", "spent", "due"), cells.reshape(-1, 3).T)))  # noqa: B905


@pytest.mark.parametrize("groups", [1, 8])
@pytest.mark.parametrize("seed", range(6))
def test_a_total_of_rounded_rows_gives_no_last_digit(seed, groups):
    table = budget(seed, groups)
    true = table[2, "spent"]
    table[2, "spent"] = 10 * true + 1
    assert all(float(new) == true for *_, new in written(table))


def test_totals_that_all_add_up_do_give_it():
    table = budget(0, 12, rounded=False)
    true = table[2, "spent"]
    table[2, "spent"] = true + 2000
    assert [(row, float(new)) for row, _, new in written(table)] == [(2, true)]


def doubted(table):
    return farout.scan(table).findings.filter(pl.col("assessment") != "extreme")


def test_totals_that_often_hold_more_than_their_rows_are_listed_but_not_doubted():
    unknown = ((pl.col("item") == "Total") & (pl.int_range(pl.len()) % 4 == 0)) * 37
    table = budget(0, 24, rounded=False).with_columns(pl.col("spent") + unknown)
    assert doubted(table).is_empty()
    assert set(table[farout.scan(table).findings["row"], "item"]) == {"Total"}


def test_a_census_may_round_every_figure_to_five():
    table = budget(0, 30).with_columns((pl.col("plan", "spent", "due") / 5).round() * 5)
    assert doubted(table).is_empty()


def test_steps_begin_afresh_with_another_account():
    table = pl.concat(counts().with_columns(account=pl.lit(name)) for name in "ab")
    assert doubted(table).is_empty()


def bounded(rng):
    whole = rng.integers(200, 2000, 400)
    part = np.rint(whole * np.minimum(rng.uniform(0.5, 1.1, 400), 1))
    part[100:108] = np.rint(1.1 * whole[100:108])
    return pl.DataFrame({"seats": whole, "sold": part})


def sorted_by_gap(rng):
    whole, share = rng.integers(2000, 20000, 900), np.sort(rng.uniform(0.2, 1, 900))
    share[-1] = 1.3
    return pl.DataFrame({"seats": whole, "sold": np.rint(whole * share)})


def shares(rng):
    cells = (100 * rng.dirichlet([30, 25, 9, 8, 7, 6, 5, 5, 4], 300)).round(1)
    cells = cells[cells[:, 0].argsort()]
    cells[40, 0] += 10
    cells[90, 3] += 6
    return pl.DataFrame(cells, [f"party {name}" for name in "abcdefghi"], orient="row")


def totalled(rng):
    table = budget(0, 12, rounded=False)
    table[2, "spent"] += rng.integers(30, 60)
    return table


def keyed(rng):
    table = sales(150, 0.05).drop("price")
    table[int(rng.integers(100)), "paid"] *= 6
    return table


@pytest.mark.parametrize("make", [bounded, sorted_by_gap, shares, totalled, keyed])
def test_findings_do_not_depend_on_the_order_of_rows_or_columns(make):
    rng = np.random.default_rng(1)
    table = make(rng)

    def found(rows, columns):
        findings = farout.scan(table[rows, columns]).findings
        said = findings.select("column", "assessment", "suggestion", pl.col("score").round(4))
        return set(zip(rows[findings["row"].to_numpy()], said.rows(), strict=True))

    given = found(np.arange(len(table)), table.columns)
    assert given
    assert found(rng.permutation(len(table)), table.columns) == given
    assert found(np.arange(len(table)), rng.permutation(table.columns).tolist()) == given
