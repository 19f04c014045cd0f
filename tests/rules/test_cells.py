"""Rules and keys read a cell as its owner wrote it."""

from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pytest

import farout
from farout.errors import FormatError


@pytest.fixture
def csv(tmp_path):
    def write(**columns):
        pl.DataFrame(columns).with_columns(y=1.5).write_csv(tmp_path / "t.csv")
        return tmp_path / "t.csv"

    return write


def found(table, cause, keep=None, **rules):
    findings = farout.scan(table, "iqr", rules=rules, time=False, keep=keep).findings
    findings = findings if isinstance(findings, pl.DataFrame) else pl.from_pandas(findings)
    return findings.filter(cause=cause).sort("row")


def broken(table, holds, **more):
    return found(table, "check", checks=[{"holds": holds, **more}])["row"].to_list()


# Half past two comes twice in Berlin on this night.
LEFT = ["2023-10-28 23:30:00+02:00", "2023-10-29 00:30:00+02:00", "2023-10-29 02:30:00+02:00"]
CAME = ["2023-10-28 23:00:00+02:00", "2023-10-29 02:30:00+01:00", "2023-10-29 02:10:00+01:00"]


@pytest.fixture(params=["csv", "strings", "parquet", "pandas", "objects"])
def trips(request, csv, tmp_path):
    frame = pl.DataFrame({"dep": LEFT, "arr": CAME, "y": 1.5})
    if request.param in ("csv", "strings"):
        return csv(dep=LEFT, arr=CAME) if request.param == "csv" else frame
    if request.param == "objects":
        times = {n: [*map(datetime.fromisoformat, frame[n])] for n in ("dep", "arr")}
        return pd.DataFrame({**times, "y": 1.5}, dtype=object)
    zoned = frame.with_columns(pl.col("dep", "arr").str.to_datetime(time_zone="Europe/Berlin"))
    zoned.write_parquet(tmp_path / "t.parquet")
    return tmp_path / "t.parquet" if request.param == "parquet" else zoned.to_pandas()


def test_a_zoned_time_has_a_local_clock_and_an_instant(trips):
    expected = {
        "extract(hour from dep) < 3": [0],
        "dep >= '2023-10-29'": [0],
        "dep::date = arr::date AND cast(dep AS date) = '2023-10-29'": [0],
        "arr > dep": [0],
        "arr - dep < INTERVAL '150 minutes' AND extract(hour from arr) = 2": [0, 1],
        "extract(epoch from arr) > extract(epoch from dep)": [0],
        "arr <= now() AND dep BETWEEN '2023-10-29' AND now()": [0],
        "arr > '2023-10-29T01:20:00Z'": [0, 2],
    }
    rows = found(trips, "check", checks=[{"holds": each, "name": each} for each in expected])
    for holds, failing in expected.items():
        own = rows.filter(pl.col("reason").str.contains(f'"{holds}"', literal=True))
        assert own["row"].to_list() == failing, holds


def test_keys_and_reasons_show_a_time_as_written(trips):
    rows = found(trips, "check", checks=[{"holds": "dep > arr"}], unique=["dep"])
    assert rows["key"].to_list() == LEFT[1:]
    assert f"dep is {LEFT[1]} and arr is {CAME[1]}" in rows["reason"][0]


@pytest.mark.parametrize("hours", [-9.5, 0, 13])
def test_now_is_an_instant_beside_a_zoned_time(tmp_path, hours):
    now = datetime.now(UTC).astimezone(timezone(timedelta(hours=hours)))
    table = pd.DataFrame({"shipped": [now + timedelta(minutes=m) for m in (-20, 20)], "y": 1.5})
    table.to_parquet(tmp_path / "t.parquet")
    holds = f"shipped <= now() AND extract(hour from shipped) = {table.shipped[0].hour}"
    assert broken(table, holds) == broken(tmp_path / "t.parquet", holds) == [1]


@pytest.mark.parametrize(
    ("ending", "offset"),
    [(" +0530", "+05:30"), ("-08", "-08:00"), (" UTC", "+00:00"), ("Z", "+00:00")],
)
def test_an_offset_may_be_written_in_any_usual_way(csv, ending, offset):
    table = csv(at=[f"2024-01-31 23:30:00{ending}"] * 2)
    assert found(table, "duplicate", unique=["at"])["key"][0] == f"2024-01-31 23:30:00{offset}"


def test_the_repeated_autumn_hour_is_no_duplicate():
    hours = pd.date_range("2023-10-29", periods=5, freq="h", tz="Europe/Berlin")
    table = pd.DataFrame({"at": [*hours, hours[3]], "y": 1.5})
    [reason] = found(table, "duplicate", unique=["at"])["reason"]
    assert reason.endswith("of position 3: at is 2023-10-29 02:00:00+01:00.")


def test_a_version_is_its_text(csv):
    table = csv(version=["1.1", "1.10", "2.0", "1.10", "2.0"])
    rows = found(table, "duplicate", keep="version", unique=["version"])
    assert rows.select("row", "key", "version").rows() == [(3, "1.10", "1.10"), (4, "2.0", "2.0")]
    assert broken(table, "version <> '1.10'") == [1, 3]


def test_a_kept_amount_stays_a_number_and_a_kept_clause_its_text(csv):
    table = csv(price=["1.10", "2.25"], clause=["1.10", "1.9"])
    rows = found(table, "check", keep=["price", "clause"], checks=[{"holds": "price > 2"}])
    assert rows.select("price", "clause").rows() == [(1.1, "1.10")]


def test_stamps_nanoseconds_apart_differ(csv):
    stamps = [f"2024-01-31 10:00:00.000000{ns}" for ns in (100, 400, 700, 400)]
    for table in (csv(at=stamps), pd.DataFrame({"at": pd.to_datetime(stamps), "y": 1.5})):
        assert found(table, "duplicate", unique=["at"])["key"].to_list() == [stamps[3]]
        assert broken(table, "at < '9999-12-31'") == []


def test_a_long_frames_dates_are_read_as_a_files(csv):
    days = [f"{datetime(2020, 1, 1) + timedelta(n):%m/%d/%Y}" for n in range(1500)]
    days[1100], days[1200] = "02/31/2024", days[3]
    rules = {"unique": ["day"], "checks": [{"holds": "day IS NOT NULL"}]}
    for table in (csv(day=days), pl.DataFrame({"day": days, "y": 1.5})):
        assert found(table, "duplicate", **rules)["row", "key"].rows() == [(1200, "2020-01-04")]
        assert found(table, "check", **rules)["row", "key"].rows() == [(1100, "02/31/2024")]


def test_a_far_year_outlasts_nanoseconds(csv):
    table = csv(at=["2024-01-31 10:00:00.1234567", "9999-12-31 23:59:59.9999999"])
    assert broken(table, "at < '2100-01-01'") == [1]


@pytest.mark.parametrize("ends", [["16:30", "9:00", "24:00"], ["4:30 PM", "9:00 am", "11:59 pm"]])
def test_times_of_day_are_compared_as_times(csv, ends):
    table = csv(start=["8:30", "10:00", "9:15"], end=ends, opens=["8:00", "9:00", "10:00"])
    assert broken(table, '"end" > start') == [1]
    assert broken(table, "start >= '9:00'") == [0]
    assert broken(table, "\"end\" - start <= INTERVAL '8 hours'") == [2]
    assert broken(table, "start >= opens AND start < '10:00'") == [1, 2]
    assert broken(table, "start LIKE '%:_0'") == [2]


@pytest.mark.parametrize(
    ("holds", "rows"),
    [
        ("conc IS NOT NULL", [3]),
        ("conc < 100", [1]),
        ("conc >= 0.05", [0]),
        ("conc >= 0", []),
        ("conc <= 12", [1]),
        ("conc < 12", [1, 2]),
        ("conc > 6000 AND conc < 7000", [0, 4, 5, 6]),
        ("conc = y", [0, 1, 2, 4, 5, 6]),
    ],
)
def test_a_bound_breaks_a_check_that_no_value_beyond_it_meets(csv, holds, rows):
    assert broken(csv(conc=["<0.05", ">5000", "12+", None, "1", "2", "3"]), holds) == rows


def test_a_bound_is_quoted_and_held_to_the_limits_of_its_column(csv):
    table = csv(conc=["<0.05", ">5000", "1", "2", "3"])
    [(row, reason)] = found(table, "check", columns={"conc": {"min": 0, "max": 100}})[
        "row", "reason"
    ].rows()
    assert (row, reason.endswith("conc is >5000.")) == (1, True)
    assert broken(table, "y < 0", where="conc > 100") == [1]


def test_namibia_is_no_blank_and_a_birth_is_past(csv):
    table = csv(country=["NA", "ZA", None], born=["1/15/62", "3/20/38", "7/4/01"])
    assert broken(table, "country IS NOT NULL AND born < now()") == [2]


@pytest.mark.parametrize(
    "text",
    [
        "repeat(s, 2000000000)",
        "repeat(repeat(s, 900), 900)",
        "lpad(s, 2 * 1000000000, 'x')",
        "repeat(s, y::int)",
        "replace(replace(replace(s, 'a', s), 'a', s), 'a', s)",
        "array_to_string(range(2000000000), s)",
    ],
)
def test_a_check_cannot_fill_the_memory(csv, text):
    with pytest.raises(FormatError, match="could build more than memory holds"):
        broken(csv(s=["a", "b"]), f"length({text}) > 0")


def test_short_padding_and_replacing_are_allowed(csv):
    holds = "lpad(replace(s, 'a', 'street'), 7, '0') = concat(repeat('0', 1), 'street')"
    assert broken(csv(s=["a", "b"]), holds) == [1]
