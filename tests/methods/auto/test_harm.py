"""True values that look like slips, and slips that have lost digits: `correct` leaves both."""

import numpy as np
import polars as pl
import pytest

import farout


def with_cells(table, column, values):
    return table.with_columns(table[column].clone().scatter([*values], [*values.values()]))


def written(table):
    changes = farout.scan(table).clean("correct").changes.drop_nulls("new")
    return {(row, name): float(new) for row, name, new in changes["row", "column", "new"].rows()}


def invoices(rows=500):
    rng = np.random.default_rng(0)
    count, price = rng.integers(1, 9, rows), rng.lognormal(3, 0.4, rows).round(2)
    return pl.DataFrame({"count": count, "price": price, "amount": (count * price).round(2)})


@pytest.mark.parametrize("coded", [[7], [7, 90, 200, 201]])
def test_a_code_is_not_read_as_0_in_a_sum_whose_blanks_are(coded):
    rng = np.random.default_rng(0)
    parts = rng.poisson([300, 200, 40], (400, 3)).astype(float)
    parts[1::4, 2] = np.nan
    table = pl.DataFrame(parts, ["a", "b", "c"]).with_columns(total=np.nansum(parts, axis=1))
    coded = [row for row in coded if row % 4 != 1]
    broken = with_cells(table.fill_nan(None), "c", dict.fromkeys(coded, -999))
    assert written(broken) == {(row, "c"): parts[row, 2] for row in coded}


@pytest.mark.parametrize("factor", [10, 1000])
def test_a_value_that_was_rounded_after_its_slip_is_doubted_but_not_rewritten(factor):
    rng = np.random.default_rng(1)
    length = rng.uniform(200, 400, 500).round(2)
    table = pl.DataFrame(
        {"length": length, "span": (1.7 * length + rng.normal(0, 3, 500)).round(2)}
    )
    broken = with_cells(table, "length", {5: round(length[5] / factor, 2)})
    assert farout.scan(broken).findings["row", "assessment"].rows() == [(5, "suspect")]
    assert written(with_cells(table, "length", {5: length[5] / factor})) == {
        (5, "length"): length[5]
    }


def test_a_sum_of_money_may_miss_by_a_cent_but_not_by_more():
    rng = np.random.default_rng(2)
    net, freight = rng.lognormal([4.5, 2], 0.5, (600, 2)).round(2).T
    total = net + freight
    total[[10, 200, 410, 500]] += [0.01, -0.01, 0.01, 0.5]
    table = pl.DataFrame({"net": net, "freight": freight, "total": total.round(2)})
    assert set(farout.scan(table).findings["row"]) == {500}


@pytest.mark.parametrize("factor", [-1, 0])
def test_an_amount_that_may_be_refunded_or_waived_is_doubted_but_not_rewritten(factor):
    table = invoices()
    broken = with_cells(table, "amount", {9: factor * table["amount"][9]})
    assert farout.scan(broken).findings.filter(row=9)["assessment"][0] == "suspect"
    assert written(broken) == {}


def test_a_whole_number_that_ends_in_0_is_not_cut_to_a_tenth_on_a_loose_relation():
    rng = np.random.default_rng(3)
    points = rng.integers(80, 260, 2000)
    minutes = (0.62 * points * rng.lognormal(0, 0.08, 2000)).round()
    table = pl.DataFrame({"points": points, "minutes": minutes})
    broken = with_cells(with_cells(table, "points", {4: 130}), "minutes", {4: 740})
    assert farout.scan(broken).findings["row", "assessment"].rows() == [(4, "suspect")]


def test_an_ordinary_total_is_not_rewritten_from_parts_that_were_pasted_in():
    rng = np.random.default_rng(4)
    parts = (rng.lognormal(4, 1.3, (300, 1)) * rng.lognormal(0, 0.2, (300, 2))).round()
    total = parts.sum(axis=1)
    parts[8], total[8] = [654, 553], 36
    table = pl.DataFrame(parts, ["early", "late"]).with_columns(votes=total)
    assert farout.scan(table).flagged[8]
    assert written(table) == {}
