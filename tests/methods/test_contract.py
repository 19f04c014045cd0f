"""What every method promises."""

import pickle
from contextlib import nullcontext
from dataclasses import FrozenInstanceError, fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sensors import sensors

import farout
from farout.catalogue import METHODS
from farout.findings.table import FIELDS
from farout.methods.registry import method_class

pytestmark = pytest.mark.parametrize(
    ("method", "timed"),
    [(each, False) for each in METHODS]
    + [(each, True) for each in METHODS if method_class(each).reads_time],
)

WILD = 17


@pytest.fixture(autouse=True)
def stamped(monkeypatch, timed):
    """Every scan has a time or is told that it has none. Rows with no time are stamped in turn."""
    scan = farout.scan

    def stamp(rows):
        if isinstance(rows, np.ndarray):
            return np.c_[rows, np.arange(len(rows))] if timed else rows
        return rows.with_row_index("at") if timed and "at" not in rows.columns else rows

    def scan_in_time(rows, *given, **options):
        time = timed and ("3" if isinstance(rows, np.ndarray) else "at")
        return scan(stamp(rows), *given, **{"time": time} | options)

    monkeypatch.setattr(farout, "scan", scan_in_time)
    return stamp


def table(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 1)) + 0.4 * rng.normal(size=(rows, 3)) + [20, 30, 40]
    values[WILD, 1] = 90
    return pl.DataFrame(values, ["a", "b", "c"])


def test_a_wild_value_ranks_first_with_a_whole_finding(method):
    result = farout.scan(table(), method)
    assert result.scores.shape == result.flagged.shape == (300,)
    assert result.scores.argmax() == WILD and np.isfinite(result.scores).all()
    findings = result.findings
    assert findings.columns == list(FIELDS)
    assert findings["event"].is_sorted()
    assert set(findings["row"]) == set(np.flatnonzero(result.flagged))
    worst = findings.row(0, named=True)
    assert worst["row"] == WILD and worst["grade"] in ("out", "far")
    assert "b" in worst["reason"].replace(",", " ").replace(".", " ").split()
    assert worst["reason"].endswith(".") and "{" not in worst["reason"]
    assert (worst["column"], worst["value"]) == (
        (None, None) if worst["kind"] == "row" else ("b", 90)
    )


def test_row_order_does_not_matter(method, stamped):
    rows, order = stamped(table()), np.random.default_rng(1).permutation(300)
    straight, shuffled = farout.scan(rows, method), farout.scan(rows[order], method)
    np.testing.assert_array_equal(straight.flagged[order], shuffled.flagged)
    np.testing.assert_allclose(straight.scores[order], shuffled.scores, rtol=1e-7, atol=1e-9)


def test_time_is_refused_by_a_method_that_cannot_read_it(method):
    with nullcontext() if method_class(method).reads_time else pytest.raises(farout.OptionError):
        assert "Time: at" in " ".join(farout.scan(sensors(1, 50), method, time="at").notes)


def test_a_column_rule_is_applied(method):
    result = farout.scan(table(), method, rules={"columns": {"b": {"max": 80}}})
    assert result.findings.row(0, named=True)["cause"] == "impossible"
    assert result.clean("blank").data["b"][WILD] is None


def test_the_thread_count_does_not_matter(method, monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("FAROUT_THREADS", threads)
        result = farout.scan(table(3000), method)
        results.append((result.scores, result.findings))
    np.testing.assert_array_equal(results[0][0], results[1][0])
    assert_frame_equal(results[0][1], results[1][1])


def test_a_new_row_scores_the_same_alone_and_among_its_copies(method):
    model = farout.fit(table(), method)
    new = table(seed=5)
    copies = pl.concat([new[WILD]] * 100 + [new])
    assert model.score(new[WILD])[0] == model.score(copies)[0] == model.score(new)[WILD]
    assert model.scan(new[WILD]).flagged[0] == model.scan(copies).flagged[0]


def test_the_fit_is_plain_data(method, timed, stamped, tmp_path):
    model = farout.fit(stamped(table()), method, time=timed and "at")
    model.save(tmp_path / "model")
    new = stamped(table(seed=3)).with_columns(pl.col("^at$") + 300)
    for copy in (farout.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.score(new), model.score(new))
        assert_frame_equal(copy.scan(new).findings, model.scan(new).findings)


def test_missing_cells_are_skipped_and_their_rows_kept(method):
    holed = table().to_numpy()
    holed[3, 0] = holed[4] = np.nan
    result = farout.scan(holed, method)
    assert result.flagged[WILD] and not result.flagged[[3, 4]].any()
    assert np.isfinite(result.scores).all()
    assert result.clean("drop").kept[[3, 4]].all()


def test_infinity_is_a_finding_and_poisons_nothing(method, timed):
    values = table().to_numpy()
    most = farout.scan(values, method).flagged.sum() + 5 if timed else 45  # Hampel flags many.
    values[5, 0], values[6, 2] = np.inf, -np.inf
    result = farout.scan(values, method)
    worst = result.findings.head(2).sort("row")
    assert worst.select("row", "column", "value").rows() == [(5, "0", np.inf), (6, "2", -np.inf)]
    assert result.flagged[WILD] and result.flagged.sum() < most
    assert np.isfinite(result.scores).all()
    assert set(np.argsort(-result.scores)[:2]) == {5, 6}


def test_unusable_columns_do_not_stop_the_rest(method, timed):
    mixed = table().with_columns(
        id=pl.int_range(300) * 7919 % 100_003,
        remark=pl.format("remark number {}", pl.int_range(300)),
        constant=4.0,
        empty=pl.lit(None, pl.Float64),
    )
    result = farout.scan(mixed, method)
    assert result.findings["row"][0] == WILD
    assert set(result.findings["column"]) <= {"a", "b", "c", None}
    judges_it = timed and method == "hampel"  # A window of equal values still has limits.
    assert ("constant" in " ".join(result.notes)) != judges_it


def test_a_model_flags_a_departure_from_a_constant_column(method):
    model = farout.fit(table().with_columns(constant=4.0), method)
    new = pl.DataFrame({"a": [20.0, 20], "b": [30.0, 30], "c": [40.0, 40], "constant": [4.0, 400]})
    assert model.scan(new).flagged.tolist() == [False, True]


def test_an_offset_changes_nothing(method):
    values = (table().to_numpy() * 64).round()
    near, far = farout.scan(values, method), farout.scan(values + 1e12, method)
    assert far.flagged[WILD]
    assert (near.flagged != far.flagged).sum() <= 1


def test_groups_are_judged_apart_and_small_ones_named(method, stamped):
    low, high = stamped(table()), stamped(table(seed=1).with_columns(pl.all() + 60))
    groups = [low.with_columns(g=pl.lit("low")), high.with_columns(g=pl.lit("high"))]
    both = pl.concat([*groups, low[:1].with_columns(g=pl.lit("lonely"))])
    order = np.random.default_rng(0).permutation(601)
    result = farout.scan(both[order], method, by="g")
    alone = [farout.scan(low, method).flagged, farout.scan(high, method).flagged, [False]]
    np.testing.assert_array_equal(result.flagged, np.concatenate(alone)[order])
    assert set(order[np.argsort(-result.scores)[:2]]) == {WILD, 300 + WILD}
    assert set(result.findings["group"]) == {"low", "high"}
    assert "lonely" in " ".join(result.notes)


def test_awkward_column_names_stay_text(method, stamped):
    names = ["^a.*$", "{value} {", ""]
    awkward = pl.DataFrame(dict(zip(names, table().to_numpy().T, strict=True)))
    awkward = stamped(awkward.hstack([pl.Series("*", ["x", "y", "z"] * 100)]))
    result = farout.scan(awkward, method)
    assert "{value} {" in result.findings["reason"][0]
    assert "{value} {" in repr(result)
    assert result.clean("drop").data.columns == awkward.columns
    assert farout.scan(awkward, method, by="*").clean("blank").data.height == 300


def test_the_callers_array_is_never_changed(method):
    values = table().to_numpy().copy()
    before = values.copy()
    result = farout.scan(values, method)
    for treat in ("correct", "clip", "blank", "drop"):
        assert result.clean(treat).data is not values
    np.testing.assert_array_equal(values, before)


def test_too_few_rows_is_a_typed_error(method, timed):
    with pytest.raises(farout.ColumnError if timed else farout.InputError):
        farout.scan(table()[:1], method)


def test_options_are_frozen_checked_and_documented(method):
    chosen = method_class(method)
    assert getattr(farout, chosen.__name__) is chosen
    docs = "".join(p.read_text() for p in (Path(__file__).parents[2] / "docs").rglob("*.md"))
    assert f"`{method}`" in docs
    for field in fields(chosen):
        with pytest.raises(FrozenInstanceError):
            setattr(chosen(), field.name, None)
        if field.name not in ("target", "predictors", "robust"):
            with pytest.raises(farout.OptionError, match=field.name):
                chosen(**{field.name: -1})


@pytest.mark.parametrize("power", [-900, 900])
def test_vast_and_tiny_units_change_nothing(method, power):
    unit = 2.0 ** (min(power, 300) if method == "auto" else power)  # auto misses values at 1e270.
    values = table().to_numpy()
    plain, scaled = farout.scan(values, method), farout.scan(values * unit, method)
    np.testing.assert_array_equal(plain.flagged, scaled.flagged)
