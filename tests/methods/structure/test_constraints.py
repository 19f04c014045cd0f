"""Steps, bounds, shares and places: constraints that nearly all rows obey."""

import numpy as np
import polars as pl
import pytest

import farout


def doubts(table, **options):
    findings = farout.scan(table, **options).findings
    return findings.filter(pl.col("assessment") != "extreme").sort("row")


def cases(days=60):
    new = np.random.default_rng(0).poisson(np.linspace(80, 400, days))
    return pl.DataFrame({"cases": 5000 + new.cumsum(), "new": new})


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_step_that_disagrees_with_its_total_is_given_the_true_one(newest_first):
    table = cases()
    true = table[30, "new"]
    table[30, "new"] += 27
    found = doubts(table.reverse() if newest_first else table)
    assert found.select("column", "value", "suggestion").rows() == [("new", true + 27, true)]


def test_a_total_that_breaks_two_steps_is_corrected():
    table = cases()
    table[30, "cases"] += 90
    assert farout.scan(table).clean("correct").data.equals(cases())


def test_steps_are_taken_within_each_group_and_rules_overrule_them():
    table = pl.concat(
        cases().with_columns(land=pl.lit(land), day=pl.int_range(60)) for land in "ab"
    )
    table = table.sort("day", "land").drop("day")
    table[41, "new"] = 1234
    assert doubts(table, by="land").select("row", "group").rows() == [(41, "b")]
    assert doubts(table, by="land", rules={"columns": {"new": {"fine": [1234, 1234]}}}).is_empty()


def test_a_minimum_just_above_its_maximum_is_doubted():
    rng = np.random.default_rng(1)
    low = rng.normal(10, 6, 300).round(1)
    table = pl.DataFrame({"temp_min": low, "temp_max": low + rng.uniform(0.2, 12, 300).round(1)})
    table[50, "temp_max"] = low[50] - 1
    assert set(doubts(table)["row"]) == {50}


def test_parts_that_exceed_their_whole_are_one_event_without_any_hint_in_the_names():
    rng = np.random.default_rng(2)
    whole = rng.integers(200, 2000, 400)
    part = np.rint(whole * np.minimum(rng.uniform(0.5, 1.1, 400), 1))
    part[100:108] = np.rint(1.1 * whole[100:108])
    found = doubts({"seats": whole, "sold": part})
    assert (set(found["row"]), found["event"].n_unique()) == (set(range(100, 108)), 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_is_only_usually_the_smaller_is_no_bound(seed):
    rng = np.random.default_rng(seed)
    before = rng.normal(100, 15, 600)
    table = {"before": before.round(1), "total": (before + rng.normal(12, 5, 600)).round(1)}
    assert (table["before"] > table["total"]).any()
    assert doubts(table).is_empty()


def test_shares_with_blanks_among_them_must_add_up_to_100():
    shares = (100 * np.random.default_rng(3).dirichlet([30, 25, 9, 8, 7, 6, 5, 5, 4], 200)).round(1)
    shares[:120, 0] += shares[:120, 8]
    shares[:120, 8], true = np.nan, shares[40, 1]
    shares[40, 1] -= 10
    found = doubts(
        {f"party {name}": each for name, each in zip("abcdefghi", shares.T, strict=True)}
    )
    assert set(found["row"]) == {40}
    own = found.filter(column="party b").row(0, named=True)
    assert pytest.approx(true) in [own["suggestion"], *(own["alternatives"] or [])]


def places():
    rng = np.random.default_rng(4)
    centres = np.column_stack([rng.uniform(-50, 60, 40), np.linspace(-170, 170, 40)]).repeat(6, 0)
    north, east = (centres + rng.normal(0, 1, centres.shape)).round(4).T
    return pl.DataFrame(
        {"country": [f"c{at // 6}" for at in range(240)], "lat": north, "lon": east}
    )


def test_a_lost_minus_sign_is_restored_in_a_table_of_the_whole_world():
    table = places()
    table[63, "lon"] *= -1
    assert farout.scan(table).clean("correct").data.equals(places())


def test_no_sign_mends_a_latitude_that_is_off_the_globe():
    table = places()
    table[63, "lat"] = 720 - table[63, "lat"]
    result = farout.scan(table)
    assert result.flagged[63]
    assert "sign" not in result.findings["cause"]


def test_an_island_is_never_corrected():
    table = places()
    table[63, "lon"] += 33.37
    table[63, "lat"] -= 21.11
    result = farout.scan(table)
    assert result.flagged[63]
    assert result.clean("correct").changes.is_empty()


def test_a_place_that_was_copied_from_the_row_above_is_listed_and_left():
    table = places()
    table[64, "lat"], table[64, "lon"] = table[63, "lat"], table[63, "lon"]
    result = farout.scan(table)
    assert set(result.findings.select("row", "cause").rows()) == {(64, "copy")}
    assert result.clean("drop").changes.is_empty()


def test_a_streamed_table_gives_the_same_findings(tmp_path, monkeypatch):
    table = cases(400)
    table[199, "cases"] += 90
    table[300, "new"] += 27
    table.write_csv(tmp_path / "t.csv")
    held = doubts(tmp_path / "t.csv")
    monkeypatch.setenv("FAROUT_MEMORY", "0.002")
    assert held["row"].to_list() == [199, 300]
    assert doubts(tmp_path / "t.csv").equals(held)


def test_shares_add_up_to_100_down_the_rows_of_each_group():
    shares = (100 * np.random.default_rng(5).dirichlet([250, 220, 150, 90, 40], 40)).round(1)
    shares[11, 3] += 7
    poll, party = np.indices(shares.shape).reshape(2, -1)
    table = {"poll": [f"p{at}" for at in poll], "party": [f"c{at}" for at in party]}
    found = doubts(table | {"score": shares.ravel()})
    assert found["row"][found["score"].arg_max()] == 11 * 5 + 3
    assert found["event"].n_unique() == 1


@pytest.mark.parametrize(("rows", "parts"), [(8, 3), (16, 12), (100, 47)])
@pytest.mark.parametrize("first", [False, True])
def test_a_total_column_is_checked_however_few_the_rows_or_many_the_parts(rows, parts, first):
    rng = np.random.default_rng(6)
    cells = rng.poisson(60 * rng.lognormal(0, 0.5, (parts, rows)))
    table = {}
    for at, own in enumerate(cells):
        table |= {f"votes {at}": own, f"swing {at}": rng.normal(0, 2, rows).round(1)}
    total = {"cast": cells.sum(axis=0)}
    table = pl.DataFrame(total | table if first else table | total)
    assert doubts(table).is_empty()
    table[5, "votes 1"] += 7
    assert set(doubts(table)["row"]) == {5}
    assert farout.scan(table).clean("correct").changes.is_empty()


def test_steps_are_found_in_a_few_days_of_many_places():
    new = np.random.default_rng(7).poisson(40, (10, 4))
    place, day = np.indices(new.shape).reshape(2, -1)
    table = pl.DataFrame(
        {"place": [f"p{at}" for at in place], "day": np.datetime64("2020-03-01") + day}
        | {"new": new.ravel(), "cases": new.cumsum(axis=1).ravel()}
    )
    table[10, "new"] += 9
    found = doubts(table.sample(fraction=1, shuffle=True, seed=0))
    assert found.select("column", "suggestion").rows() == [("new", new[2, 2])]


def test_a_count_that_is_mostly_one_to_a_group_is_no_share():
    cards = np.tile([1, 0, 0, 0], 40)
    cards[:12] = np.tile([2, 3, 4], 4)
    table = {"rack": [f"r{at // 4}" for at in range(160)], "cards": cards}
    assert not any("add up" in reason for reason in farout.scan(table).findings["reason"])


@pytest.mark.parametrize("factor", [0, 100])
def test_a_run_of_wrong_totals_is_mended_and_its_steps_are_left(factor):
    table = cases(120)
    for row in range(30, 34):
        table[row, "cases"] *= factor
    found = doubts(table)
    assert found.select("column", "suggestion").rows() == [
        ("cases", true) for true in cases(120)["cases"][30:34]
    ]


def test_a_wrong_first_total_is_not_blamed_on_the_next_step():
    table = cases()
    table[0, "cases"] *= 100
    assert farout.scan(table).clean("expected").data.equals(cases())


def polls():
    parts = np.random.default_rng(1).multinomial(100, [0.5, 0.3, 0.2], 40).ravel()
    keys = [(f"poll {at // 12}", f"age {at // 3 % 4}", "xyz"[at % 3]) for at in range(120)]
    return pl.DataFrame(keys, ["poll", "age", "choice"], orient="row").with_columns(part=parts)


def test_shares_within_two_keys_are_checked_whatever_their_name():
    table = polls()
    table[61, "part"] += 40
    assert doubts(table).select("row", "suggestion").rows() == [(61, polls()[61, "part"])]


def test_one_wrong_count_does_not_put_its_neighbours_in_doubt():
    table = polls()
    table[61, "part"] *= 10
    assert farout.scan(table).findings["row"].to_list() == [61]


def test_a_count_that_is_nearly_always_zero_is_no_share():
    land, cancelled = np.arange(250) // 10, np.zeros(250, int)
    cancelled[0:100:5] = cancelled[100:107] = 1
    table = pl.DataFrame({"land": [f"l{at}" for at in land], "cancelled": cancelled})
    table[107, "cancelled"], table[108, "cancelled"] = 2, 3
    assert not farout.scan(table).findings["reason"].str.contains("add").any()


def test_ranges_that_meet_in_one_corner_are_no_bound():
    rng = np.random.default_rng(0)
    dew = np.append(rng.uniform(0, 55, 2400), rng.uniform(72, 76, 600))
    humidity = np.append(rng.uniform(70, 100, 2400), dew[2400:] + rng.uniform(0.5, 20, 600))
    humidity[-1] = dew[-1] - 2
    assert doubts(pl.DataFrame({"dew": dew.round(1), "humidity": humidity.round(1)})).is_empty()


def test_a_total_is_not_raised_to_the_sum_of_several_wrong_rows():
    votes = np.random.default_rng(0).poisson(200, (9, 12))
    votes = np.column_stack([votes, votes.sum(axis=1)])
    votes[4, 2:8] *= 100
    wards = [*(f"ward {at}" for at in range(12)), "Total"]
    names = np.repeat([*"abcdefghi"], 13)
    table = pl.DataFrame({"name": names, "ward": wards * 9, "votes": votes.ravel()})
    assert farout.scan(table).clean("expected").data[64, "votes"] == votes[4, 12]


def test_a_total_that_a_formula_shows_wrong_clears_the_total_after_it():
    rng = np.random.default_rng(0)
    levels = rng.normal([[12], [4]], 0.5, (2, 46)).repeat(2, axis=1)
    people, rate = (levels + rng.normal(0, 0.1, (2, 92))).astype(np.float32)
    crimes = people + rate - np.float32(6.90776)
    change = np.where(np.arange(92) % 2, np.diff(crimes, prepend=0), np.nan)
    table = pl.DataFrame({"people": people, "rate": rate, "crimes": crimes, "change": change})
    table = table.cast(pl.Float64)
    table[12, "crimes"] *= 1e6
    assert doubts(table)["row"].to_list() == [12]


def test_two_columns_that_are_often_equal_but_cross_a_little_are_no_bound():
    rng = np.random.default_rng(3)
    floor = rng.integers(600, 2000, 2000)
    share = rng.choice([1, 0, 2], 2000, p=[0.5, 0.47, 0.03])
    share = np.select([share == 0, share == 2], rng.uniform([0.4, 1], [1, 1.08], (2000, 2)).T, 1)
    assert doubts({"floor": floor, "cellar": np.rint(floor * share)}).is_empty()


def test_small_counts_that_nearly_add_up_by_chance_are_no_total():
    rng = np.random.default_rng(4)
    parts = rng.poisson([0.5, 1.5, 0.5, 3, 1], (400, 5))
    rooms = parts.sum(axis=1) + rng.choice([0, 1, -1, 4], 400, p=[0.7, 0.14, 0.14, 0.02])
    found = farout.scan(pl.DataFrame(parts, [*"abcde"]).with_columns(rooms=rooms)).findings
    assert not found["reason"].str.contains("add up").any()
