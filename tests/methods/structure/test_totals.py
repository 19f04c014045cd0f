"""Total rows against the rows that they add up."""

import numpy as np
import polars as pl
import pytest

import farout

NAMES = ("north", "south", "east")


def wards(rows=30):
    rng = np.random.default_rng(0)
    size = rng.uniform(60, 200, rows)
    return pl.DataFrame(
        {"ward": [f"Ward {at}" for at in range(rows)]}
        | {name: rng.poisson(size * share) for name, share in zip(NAMES, (1, 2, 0.5), strict=True)}
    )


def with_total(table, short=()):
    """The total of each column in `short` leaves out the first two rows."""
    sums = {name: table[name][2 * (name in short) :].sum() for name in NAMES}
    return pl.concat([table, pl.DataFrame({"ward": "Total", **sums})])


def saved(table, path):
    table.write_excel(path) if path.suffix == ".xlsx" else table.write_csv(path)
    return path


def test_a_total_that_adds_up_stays_out_of_the_table(tmp_path):
    result = farout.scan(saved(with_total(wards()), tmp_path / "t.csv"))
    assert (result.rows, len(result.findings)) == (30, 0)


@pytest.mark.parametrize("short", [[], ["south", "east"]])
@pytest.mark.parametrize("first", [False, True])
def test_a_total_that_adds_up_is_no_finding_where_every_row_is_read(short, first):
    table = with_total(wards(), short)
    result = farout.scan(table.reverse() if first else table)
    assert set(result.findings["column"]) == set(short)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", None])
def test_a_wrong_total_at_the_foot_is_one_event_with_the_true_sums(tmp_path, name):
    table = with_total(wards(), short=["south", "east"])
    result = farout.scan(saved(table, tmp_path / name) if name else table)
    assert set(result.findings.select("row", "line", "column", "suggestion").rows()) == {
        (30, 32 if name else None, each, wards()[each].sum()) for each in ("south", "east")
    }
    assert len(result.events) == 1


def test_only_its_sum_may_take_the_place_of_a_total(tmp_path):
    result = farout.scan(saved(with_total(wards(), ["south", "east"]), tmp_path / "t.csv"))
    for treat in ("correct", "median", "mean", "blank", "drop"):
        assert result.clean(treat).changes.is_empty()
    result.clean("correct", only="total").write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(with_total(wards()))
    farout.undo(tmp_path / "out.csv", tmp_path / "back.csv")
    assert (tmp_path / "back.csv").read_bytes() == (tmp_path / "t.csv").read_bytes()


def test_a_pipe_gives_the_same_as_a_file(run):
    text = with_total(wards(), ["south", "east"]).write_csv()
    assert f"add up to {wards()['east'].sum()}" in " ".join(
        run("scan -", input=text).output.split()
    )


def test_the_row_with_a_slipped_digit_is_blamed_rather_than_the_total():
    table = with_total(wards())
    true = table[7, "south"]
    table[7, "south"] = 10 * true + 1
    assert farout.scan(table).findings.select("row", "column", "suggestion").rows() == [
        (7, "south", true)
    ]


@pytest.mark.parametrize("total", ["mean", "rounded", "of more rows"])
def test_a_total_that_is_not_meant_as_an_exact_sum_is_left(tmp_path, total):
    sums = wards().drop("ward").sum()
    foot = {"mean": sums / 30, "rounded": sums + 2, "of more rows": sums * 3}[total]
    table = pl.concat([wards(), foot.with_columns(ward=pl.lit("Total"))], how="diagonal_relaxed")
    assert farout.scan(saved(table, tmp_path / "t.csv")).findings.is_empty()


def counties(label):
    return pl.concat(
        with_total(wards(48)[at : at + 6]).with_columns(
            pl.col("ward").replace("Total", label), county=pl.lit(f"C{at}")
        )
        for at in range(0, 48, 6)
    )


@pytest.mark.parametrize("shuffled", [False, True])
def test_totals_within_groups_find_their_rows_by_their_keys(shuffled):
    table = counties("Total")
    true = table[9, "north"]
    table[9, "north"] = true + 700
    table = table.sample(fraction=1, shuffle=shuffled, seed=1)
    doubted = farout.scan(table).findings.filter(pl.col("assessment") != "extreme")
    assert doubted.select("value", "suggestion").rows() == [(true + 700, true)]


def test_a_subtotal_that_the_reader_set_aside_is_checked_and_can_be_repaired(tmp_path):
    table = counties("Subtotal")
    table[13, "south"] *= 10
    result = farout.scan(saved(table, tmp_path / "t.csv"))
    assert result.findings.select("line", "column", "cause").rows() == [(15, "south", "total")]
    result.clean("correct", only="total").write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(counties("Subtotal"))


@pytest.mark.parametrize("label", [None, "Whole county"])
def test_totals_with_any_label_or_none_are_known_by_adding_up(label):
    table = counties("Total").with_columns(
        ward=pl.when(pl.col("ward") == "Total").then(pl.lit(label, pl.String)).otherwise("ward")
    )
    assert farout.scan(table).findings.is_empty()
    true = table[9, "north"]
    table[9, "north"] = true + 700
    assert farout.scan(table).findings.select("row", "suggestion").rows() == [(9, true)]


def test_a_record_that_is_merely_as_large_as_all_the_others_is_no_total():
    table = with_total(wards(), short=NAMES).with_columns(pl.col("ward").replace("Total", "City"))
    assert "total" not in farout.scan(table).findings["cause"]


def test_subtotals_in_a_frame_are_neither_learned_from_nor_dropped():
    counts = np.random.default_rng(0).poisson(100, (4, 8, 2))
    counts[1, 2, 0] = 9000
    counts = np.concatenate([counts, counts.sum(axis=1, keepdims=True)], axis=1)
    table = pl.DataFrame(counts.reshape(-1, 2), ["cash", "card"]).with_columns(
        region=np.repeat([*"abcd"], 9),
        shop=pl.Series([f"{r}{at}" if at < 8 else "Subtotal" for r in "abcd" for at in range(9)]),
    )
    result = farout.scan(table)
    assert result.clean("drop").changes["row"].to_list() == [11]
    assert result.scores.argmax() == 11
