from datetime import timedelta
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import farout

VALUES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 90]
CLIPPED = [*VALUES[:-1], 15]  # Q1 is 3 and Q3 is 8, so the fence is 15.5.


def cleaned(table, treat="clip"):
    return farout.scan(table, "iqr").clean(treat).data


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10),
        pd.Index(list("aabbccddee"), name="key"),
        pd.date_range("2020", periods=10),
        pd.MultiIndex.from_product([[2, 1], list("vwxyz")]),
    ],
)
def test_pandas_keeps_index_labels_and_types(index):
    kinds = ["int64", "Int32", "uint8", "int64[pyarrow]"]
    table = pd.DataFrame({kind: pd.array(VALUES, kind) for kind in kinds}).astype(
        {"int64": "int64"}
    )
    table[7] = pd.Categorical(list("abcabcabca"), list("cba"), ordered=True)
    table["when"] = pd.date_range("2021", periods=10, tz="Europe/Paris")
    table["things"] = [{}, [], *"abcdefg", None]
    table.index = index
    before = table.copy()
    expected = table.copy()
    expected.iloc[9, :4] = 15
    result = farout.scan(table, "iqr")
    assert isinstance(result.findings, pd.DataFrame) and set(result.findings["row"]) == {9}
    pd.testing.assert_frame_equal(result.clean("clip").data, expected)
    pd.testing.assert_frame_equal(result.clean("drop").data, table.iloc[:9], check_freq=False)
    flagged = result.clean("flag").data
    assert flagged["outlier"].tolist() == [False] * 9 + [True] and flagged.index.equals(index)
    pd.testing.assert_frame_equal(table, before)


def test_pandas_blanks_keep_integers_whole_and_exact():
    table = pd.DataFrame({"x": VALUES, "n": pd.array([None, *VALUES[1:]], "Int16"), "f": VALUES})
    blanked = cleaned(table.astype({"f": "float32"}), "blank")
    assert blanked.dtypes.astype(str).tolist() == ["Int64", "Int16", "float32"]
    assert blanked.iloc[9].isna().all() and blanked["x"][:9].tolist() == VALUES[:9]


def test_pandas_columns_may_share_a_name():
    table = pd.DataFrame([[v, 10 - v % 9] for v in VALUES], columns=["x", "x"])
    assert cleaned(table).iloc[9].tolist() == [15, 10]
    assert cleaned(table).columns.tolist() == ["x", "x"]


def test_a_stray_word_in_a_pandas_column_is_reported_and_kept():
    result = farout.scan(pd.DataFrame({"x": [*VALUES, "oops"]}), "iqr")
    assert "row 10" in result.notes[0]
    assert result.clean("clip").data["x"].tolist() == [*CLIPPED, "oops"]


def test_series_come_back_as_series():
    index = list("abcdefghij")
    pd.testing.assert_series_equal(cleaned(pd.Series(VALUES, index)), pd.Series(CLIPPED, index))
    assert cleaned(pl.Series("s", VALUES)).equals(pl.Series("s", CLIPPED), check_names=True)


def test_polars_keeps_its_types():
    schema = {"i": pl.Int8, "f": pl.Float32, "d": pl.Decimal(6, 2)}
    table = pl.DataFrame(dict.fromkeys(schema, VALUES)).cast(schema)
    before = table.clone()
    assert cleaned(table).schema == table.schema
    assert cleaned(table).row(9) == (15, 15.5, Decimal("15.50"))
    assert_frame_equal(cleaned(table.lazy()), cleaned(table).lazy())
    assert table.rows() == before.rows() and table["i"][9] == 90


def test_arrow_keeps_its_schema_and_metadata():
    table = pa.table(
        {"x": pa.array(VALUES, pa.int32()), "s": pa.array(list("aabbccddee")).dictionary_encode()},
        metadata={"origin": "test"},
    )
    assert cleaned(table).schema.equals(table.schema, check_metadata=True)
    assert cleaned(table)["x"].to_pylist() == CLIPPED
    assert cleaned(table.to_batches()[0], "drop").equals(table.slice(0, 9).to_batches()[0])
    assert cleaned(pa.array(VALUES)).equals(pa.array(CLIPPED))


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_numpy_keeps_shape_and_type(dtype, order):
    matrix = np.array([VALUES, VALUES[::-1]], dtype).T.copy(order)
    treated = cleaned(matrix)
    assert treated.dtype == dtype and treated.shape == (10, 2)
    assert treated[9, 0] == treated[0, 1] == dtype(15.5)
    assert cleaned(matrix[:, 0], "drop").tolist() == VALUES[:9]
    assert np.isnan(cleaned(matrix, "blank")).sum() == 2


def test_masked_cells_are_missing():
    assert not farout.scan(np.ma.masked_equal(VALUES, 90), "iqr").flagged.any()


def test_plain_python_comes_back_as_it_came():
    assert cleaned(VALUES) == CLIPPED
    assert cleaned((None, *VALUES)) == (None, *CLIPPED)
    assert cleaned({"x": VALUES}) == {"x": CLIPPED}
    assert cleaned([[v, "a"] for v in VALUES]) == [[v, "a"] for v in CLIPPED]
    assert cleaned([{"x": v} for v in VALUES], "drop") == [{"x": v} for v in VALUES[:9]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([], "no rows"),
        (pd.DataFrame({"x": []}), "no rows"),
        (np.zeros((2, 2, 2)), "two dimensions"),
        (np.array(["a", "b"]), "must hold numbers"),
        ([[1, 2], [3]], "length"),
        ([1, 2, "x"], "mixes numbers with text"),
        (["a", "b", "c"], "no measure"),
        (7, "Cannot read"),
        (pd.DataFrame({"x": VALUES}).groupby("x"), "Cannot read"),
        (np.array(VALUES, "datetime64[D]"), "real numbers"),
    ],
)
def test_bad_tables_get_a_typed_error(table, message):
    with pytest.raises(farout.InputError, match=message):
        farout.scan(table, "iqr")


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.DataFrame, pl.Series])
def test_an_edit_after_the_scan_does_not_reach_the_result(kind):
    table = kind(VALUES)
    result = farout.scan(table, "iqr")
    table[0] = -500
    assert np.ravel(result.clean("clip").data).tolist() == CLIPPED


def test_a_blank_in_a_column_of_objects_leaves_its_words():
    column = pd.Series([*VALUES, "n/a"], dtype=object)
    assert cleaned(column, "blank").tolist() == [*VALUES[:9], None, "n/a"]


def test_decimals_in_pandas_stay_decimals():
    column = pd.Series([Decimal(value) / 10 for value in VALUES])
    assert cleaned(column).sum() == Decimal("6.05")


@pytest.mark.parametrize("dtype", [pd.SparseDtype(float, 1.0), np.longdouble, np.float16])
def test_pandas_keeps_rarer_kinds_of_float(dtype):
    expected = pd.Series([*VALUES[:9], 15.5]).astype(dtype)
    pd.testing.assert_series_equal(cleaned(pd.Series(VALUES).astype(dtype)), expected)


@pytest.mark.parametrize("cell", [b"\xff", "\ud800"], ids=["bytes", "surrogate"])
def test_cells_that_are_no_text_do_not_stop_the_rest(cell):
    table = pd.DataFrame({"x": VALUES, "odd": pd.Series([cell] * 10, dtype=object)})
    assert cleaned(table).to_dict("list") == {"x": CLIPPED, "odd": [cell] * 10}


def test_marks_fit_under_column_labels_of_two_levels():
    table = pd.DataFrame({("a", "x"): VALUES})
    assert cleaned(table, "flag")["outlier", ""].tolist() == [False] * 9 + [True]


def test_a_list_may_hold_pandas_blanks_and_vast_integers():
    assert cleaned([pd.NA, *VALUES])[1:] == CLIPPED
    assert cleaned([*VALUES[:9], 10**40])[-1] == 15.5


def test_a_column_may_be_named_by_a_numpy_integer():
    result = farout.scan(np.column_stack([VALUES, VALUES]), "iqr", columns=np.int64(1))
    assert result.findings["column"].to_list() == ["1"]


def test_durations_make_groups_and_lists_do_not():
    table = pl.DataFrame({"x": VALUES, "span": [timedelta(days=1)] * 10, "tags": [[1]] * 10})
    assert farout.scan(table, "iqr", by="span").limits["group"].to_list() == ["1d"]
    with pytest.raises(farout.ColumnError, match="Cannot group"):
        farout.scan(table, "iqr", by="tags")


def test_groups_that_read_alike_are_treated_apart():
    values = [*VALUES, *(100 + value for value in VALUES)]
    table = pl.DataFrame({"x": values, "g": ["(missing)"] * 10 + [None] * 10})
    changes = farout.scan(table, "iqr", by="g").clean("median").changes
    assert changes.select("row", "new").rows() == [(9, 5), (19, 105)]


@pytest.mark.parametrize(("name", "written"), [("key", "key"), (None, "index"), ("x", "x_2")])
def test_an_index_of_keys_is_written_to_a_file(tmp_path, name, written):
    table = pd.DataFrame({"x": VALUES}, pd.Index(list("abcdefghij"), name=name))
    farout.scan(table, "iqr").clean("clip").write(tmp_path / "out.csv")
    back = pl.read_csv(tmp_path / "out.csv").to_dict(as_series=False)
    assert back == {written: list("abcdefghij"), "x": CLIPPED}


def test_a_dask_series_keeps_its_kind_divisions_and_index(tmp_path):
    index = pd.Index(range(10, 20), name="key")
    series = dd.from_pandas(pd.Series(VALUES, index, name="x"), npartitions=3)
    clipped = farout.scan(series, "iqr").clean("clip")
    assert clipped.data.divisions == series.divisions
    pd.testing.assert_series_equal(clipped.data.compute(), pd.Series(CLIPPED, index, name="x"))
    clipped.write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").rows() == list(zip(index, CLIPPED, strict=True))


@pytest.mark.parametrize("step", ["merge", "set_index", "shuffle"])
def test_a_shuffled_dask_frame_is_treated_in_the_right_cells(step):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"key": rng.integers(0, 20, 200), "x": rng.uniform(0, 1, 200)})
    table.loc[::25, "x"] += 1000
    frame, keys = dd.from_pandas(table, 5), dd.from_pandas(pd.DataFrame({"key": range(20)}), 3)
    arguments = {"merge": (keys,), "set_index": ("key",), "shuffle": ("key",)}
    blanked = farout.scan(getattr(frame, step)(*arguments[step]), "iqr", columns="x").clean("blank")
    assert sorted(blanked.data.compute()["x"].dropna()) == sorted(table["x"][table["x"] < 1])


def test_a_dask_frame_that_changes_between_passes_is_refused():
    rng = np.random.default_rng(0)
    frame = dd.from_pandas(pd.DataFrame({"x": VALUES}), 1)
    with pytest.raises(farout.InputError, match="persist"):
        farout.scan(frame.map_partitions(lambda rows: rows.iloc[rng.permutation(len(rows))]), "iqr")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, dict, "dask"])
def test_numeric_strings_are_judged_as_in_a_csv_and_stay_strings(kind):
    texts = [*(f"${value},000.00" for value in VALUES), "lost"]
    table = {"pay": texts, "zip": [f"0{value:04}" for value in [*VALUES, 1]]}
    given = dd.from_pandas(pd.DataFrame(table), 3) if kind == "dask" else kind(table)
    result = farout.scan(given, "iqr")
    assert list(result.findings["value"]) == [90_000]
    assert any('"lost" on row 10' in note for note in result.notes)
    treated = result.clean("clip").data
    treated = pl.DataFrame(treated.compute() if kind == "dask" else treated)
    assert treated.to_dict(as_series=False) == table | {"pay": [*texts[:9], "$15,500.00", "lost"]}


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_comes_back_as_one(kind):
    treated = cleaned(kind(np.array([VALUES, [0] * 10]).T))
    assert type(treated) is kind and treated.toarray().T.tolist() == [CLIPPED, [0] * 10]
    with pytest.raises(farout.InputError, match="toarray"):
        cleaned(kind((10**6, 10**6)))


@pytest.mark.parametrize("kind", [">f8", ">i4"])
@pytest.mark.parametrize("wrap", [np.array, pd.Series, lambda x: np.rec.fromarrays([x])])
def test_big_endian_numbers_are_treated(kind, wrap):
    assert len(cleaned(wrap(np.array(VALUES, kind)), "drop")) == 9


@pytest.mark.parametrize(
    ("kind", "limit"), [("m8[s]", 15), ("m8[ns]", 15.5), ("duration[ms][pyarrow]", 15.5)]
)
def test_durations_stay_durations_of_their_unit(kind, limit):
    given, expected = (
        pd.Series(pd.to_timedelta(each, "s")).astype(kind)
        for each in (VALUES, [*VALUES[:9], limit])
    )
    pd.testing.assert_series_equal(cleaned(given), expected)
    assert farout.scan(given, "iqr").clean("clip").changes[["old", "new"]].values.tolist() == [
        pytest.approx([90, limit])
    ]


def test_a_clipped_decimal_has_no_binary_rounding():
    table = pl.DataFrame({"x": [Decimal(value) / 10 for value in VALUES]}).cast(pl.Decimal(38, 18))
    assert cleaned(table)["x"][9] == Decimal("1.55")


def test_a_column_that_turns_to_floats_rounds_no_cell_unrecorded():
    table = pl.DataFrame({"x": [1, 2, 2**60 + 1]})
    assert farout.smooth(table, bins=2).changes["row"].to_list() == [0, 1, 2]
    decisions = farout.Decisions()
    decisions.add([farout.Decision({"x": 2}, "x", "set", 1.5)])
    with pytest.raises(farout.OutputError, match="cannot hold 1152921504606846977"):
        _ = farout.scan(table, "zscore", decisions=decisions).clean().data


def test_an_impossible_day_among_many_string_dates_gets_a_note():
    days = [f"2024-{1 + at % 12:02}-{1 + at % 28:02}" for at in range(3000)]
    days[2500], days[2600] = "2024-02-31", ""
    result = farout.scan({"day": days, "x": np.random.default_rng(0).normal(size=3000)})
    assert (
        'Column "day" holds dates, so 1 cell read as missing, such as "2024-02-31".' in result.notes
    )
