import polars as pl
import pytest

import farout

TABLE = pl.DataFrame(
    {
        "x": [*range(1, 10), 90, *range(101, 110), 190],
        "year": [2023] * 10 + [2024] * 10,
        "site": ["a/b"] * 10 + [None] * 10,
    }
)
FOLDERS = ["year=2023/site=a%2Fb", "year=2024/site=__HIVE_DEFAULT_PARTITION__"]


@pytest.fixture(params=["parquet", "csv"])
def hive(request, tmp_path):
    for name, rows in zip(FOLDERS, TABLE.select("x").iter_slices(10), strict=True):
        (folder := tmp_path / "hive" / name).mkdir(parents=True)
        getattr(rows, f"write_{request.param}")(folder / f"part.{request.param}")
    return tmp_path / "hive"


def test_folder_names_are_columns_that_group_and_are_never_judged(hive, read_path):
    assert read_path(hive).frame.equals(TABLE)
    findings = farout.scan(hive, "iqr", columns=["x", "year"], by="year").findings
    assert sorted(findings.select("row", "column").rows()) == [(9, "x"), (19, "x")]


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_one_file_gets_the_columns_and_a_folder_keeps_them_in_its_names(
    tmp_path, hive, read_path, ending
):
    cleaned, read = farout.scan(hive, "iqr", by="year").clean("drop"), getattr(pl, f"read_{ending}")
    expected = TABLE.filter(pl.col("x") % 100 != 90)
    joined = cleaned.write(tmp_path / f"all.{ending}").path
    assert read(joined).equals(expected)
    assert read(farout.undo(joined, tmp_path / f"back.{ending}")).equals(TABLE)
    folder = cleaned.write(tmp_path / "out").path
    assert read_path(folder).frame.equals(expected)
    assert read_path(folder / FOLDERS[0]).frame.columns == ["x"]
    assert read_path(farout.undo(folder, tmp_path / "back")).frame.equals(TABLE)


def test_linked_partitions_are_read_once(tmp_path, hive, read_path):
    (hive / "year=2024").symlink_to((hive / "year=2024").rename(tmp_path / "elsewhere"))
    (hive / "latest").symlink_to(hive / "year=2023")
    (hive / "year=2023" / "loop").symlink_to(hive)
    assert read_path(hive).frame.equals(TABLE)


@pytest.mark.parametrize("pattern", ["", "year=2023", "**/part.*"])
@pytest.mark.parametrize(
    ("sign", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_with_a_history_is_refused_by_name(hive, sign, kind, pattern):
    (hive / sign).parent.mkdir()
    (hive / sign).write_text("{}")
    with pytest.raises(farout.InputError, match=f"{kind} table"):
        farout.scan(hive / pattern)
