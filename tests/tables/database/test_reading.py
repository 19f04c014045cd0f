import datetime as dt
import sys
import traceback
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pytest
import servers
from polars.testing import assert_frame_equal

import farout
from farout import Database, InputError, OptionError
from farout.tables.database import connecting, fetched
from farout.tables.database.reading import open_database

on = pytest.mark.on
FIELDS = ["row", "key", "column", "value", "assessment", "cause", "suggestion", "reason"]


def frame_of(database):
    return pl.concat([part.read() for part in open_database(database).parts])


def load(db, name, frame, types):
    def literal(cell):
        plain = isinstance(cell, int | float)
        return (
            "NULL" if cell is None else cell if plain else "'" + str(cell).replace("'", "''") + "'"
        )

    rows = ", ".join(f"({', '.join(str(literal(c)) for c in row)})" for row in frame.rows())
    columns = ", ".join(f'"{n}" {t}' for n, t in zip(frame.columns, types, strict=True))
    db.run(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {rows}")


@pytest.mark.parametrize("memory", ["1024", "0.02"])
def test_a_table_gives_the_findings_of_its_csv(db, monkeypatch, memory):
    frame = pl.read_csv("parcels.csv", try_parse_dates=True)
    names = {pl.Int64: "INTEGER", pl.Float64: "DOUBLE PRECISION", pl.Date: "DATE"}
    types = [names.get(dtype, "VARCHAR(40)") for dtype in frame.dtypes]
    types[0] += " PRIMARY KEY"
    types[frame.columns.index("total_fee")] = "DECIMAL(10, 2)"
    types[frame.columns.index("weight_kg")] = "FLOAT4"
    load(db, "parcels", frame.reverse(), types)
    expected = farout.scan("parcels.csv").findings.select(FIELDS)
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    monkeypatch.setattr("farout.tables.database.session.CELLS_AT_ONCE", 1000)
    result = farout.scan(db.url)
    assert result.table.source.held == (memory == "1024")
    assert expected.height > 5
    assert_frame_equal(result.findings.select(FIELDS), expected)


def test_the_commands_read_a_table_or_a_query(db, run):
    db.parcels()
    db.run("CREATE TABLE depots (id INTEGER)")
    assert '"depots" and "parcels". Choose one with --table' in run(f"scan {db.url}", 2).output
    assert 'Did you mean "parcels"?' in run(f"scan {db.url} --table parcel", 2).output
    scanned = run(f"scan {db.url} --table PARCELS --method iqr").output
    assert "900.5" in scanned
    assert "--table PARCELS" in scanned
    assert "-o clean.csv" in scanned
    query = "--query \"SELECT * FROM parcels WHERE id > 105 AND 'a%' <> ':b'; -- late\""
    run(f"clean {db.url} {query} --key id --method iqr --treat drop -o out.csv")
    assert pl.read_csv("out.csv")["id"].to_list() == [106, 107, 108, 109, 111, 112]
    run(f"fit {db.url} --table parcels --method iqr -o model.farout")
    assert "2 flagged" in run(f"score {db.url} --table parcels --model model.farout").output
    run(f"smooth {db.url} --table parcels --bins 2 -o smooth.parquet")


def test_a_query_keeps_its_order_and_cannot_write(db):
    db.parcels()
    ordered = Database(db.url, query="SELECT id FROM parcels ORDER BY weight DESC")
    assert frame_of(ordered)["id"].gather([0, -1]).to_list() == [105, 110]
    before = db.rows()
    for query in (
        "DELETE FROM parcels",
        "DROP TABLE parcels",
        "SELECT 1; DELETE FROM parcels",
        "SELECT 1) one; COMMIT; DELETE FROM parcels; COMMIT; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM parcels RETURNING *) SELECT * FROM gone",
    ):
        with pytest.raises(InputError, match="Cannot read"):
            farout.scan(Database(db.url, query=query))
    assert db.rows() == before


@on("postgresql")
def test_a_function_that_writes_is_stopped(db):
    db.parcels()
    db.run("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM parcels RETURNING 1' LANGUAGE sql")
    for url in (db.url, db.engine(isolation_level="AUTOCOMMIT")):
        with pytest.raises(InputError, match="read-only"):
            farout.scan(Database(url, query="SELECT wipe()"))


def test_keys_name_the_findings_and_are_never_measures(db):
    db.run(
        "CREATE TABLE depots (zone INTEGER PRIMARY KEY)",
        "INSERT INTO depots VALUES " + ", ".join(f"({n * n})" for n in [*range(30), 1000]),
        "CREATE TABLE loads (site VARCHAR(9), depth DOUBLE PRECISION, reach INTEGER, kg REAL, "
        "PRIMARY KEY (site, depth), FOREIGN KEY (reach) REFERENCES depots (zone))",
        "INSERT INTO loads VALUES ('b', 1e6, 1000000, 5), ('b', 2.5, 4, 900), "
        + ", ".join(f"('a', {n * 1.25}, {n * n}, {4 + n % 3})" for n in range(30)),
    )
    for columns in (None, ["depth", "reach", "kg"]):
        found = farout.scan(Database(db.url, table="loads"), "iqr", columns=columns).findings
        assert found.select("key", "column").rows() == [("b, 2.5", "kg")]


def test_dates_decimals_and_durations_have_their_types(db):
    stamp = {"mariadb": "DATETIME(6)"}.get(db.dialect, "TIMESTAMP")
    lasts = {"mariadb": "TIME(1)"}.get(db.dialect, "INTERVAL")
    db.run(
        f"CREATE TABLE t (d DATE, s {stamp}, m DECIMAL(30, 2), i {lasts}, n INTEGER)",
        "INSERT INTO t VALUES ('2024-02-29', '2024-02-29 10:11:12.5', 1.10, '-100:00:01.5', NULL)",
    )
    day, moment = dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 10, 11, 12, 500000)
    (row,) = frame_of(Database(db.url)).rows()
    assert (row[:2], row[4]) == ((day, moment), None)
    if db.dialect != "sqlite":
        assert row[2:4] == (Decimal("1.10"), -dt.timedelta(hours=100, seconds=1.5))


@on("postgresql")
def test_what_polars_cannot_hold_reaches_a_file_as_it_was(db):
    db.parcels(more=", ends DATE DEFAULT 'infinity', share NUMERIC DEFAULT 1 / 3.0")
    result = farout.scan(db.url, "iqr")
    assert any('12 cells of "ends"' in note for note in result.notes)
    row = pl.read_parquet(result.clean("drop").write("out.parquet").path).row(0)
    assert row == (101, 10.5, "infinity", Decimal("0.33333333333333333333"))


@on("postgresql")
def test_an_instant_is_shown_on_the_clock_of_the_database(db):
    db.run("CREATE TABLE t AS SELECT '2024-06-01 10:00+00'::timestamptz AS at")
    frame = frame_of(Database(f"{db.url}?options=-cTimeZone%3DAsia/Kolkata"))
    assert frame["at"].item().isoformat() == "2024-06-01T15:30:00+05:30"


@on("sqlite")
def test_words_among_the_numbers_of_sqlite_are_read_as_in_a_csv(db):
    db.parcels("REAL")
    db.run("INSERT INTO parcels VALUES (113, ''), (114, 'n/a'), (115, 10)")
    assert farout.scan(db.url, "iqr").findings["key"].to_list() == ["105", "110"]


def test_only_the_rows_from_a_key_or_a_date_are_fetched(db):
    db.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, seen TIMESTAMP NULL)",
        "INSERT INTO t VALUES (9, '2024-01-02T09:00:00'), (10, '2024-01-02 10:00:00'), (11, NULL)",
    )
    for table in (Database(db.url), Database(db.url, query="SELECT * FROM t")):
        for start in (("id", 10), ("seen", dt.datetime(2024, 1, 2, 10))):
            assert frame_of(table.since(*start))["id"].to_list() == [10, 11]
        assert open_database(table.since("id", 12)).rows == 0
    db.run("CREATE TABLE s (id VARCHAR(9))", "INSERT INTO s VALUES ('9'), ('10')")
    assert open_database(Database(db.url, table="s").since("id", 9)).rows == 2


@on("sqlite", "postgresql", "mariadb")
def test_an_engine_is_read_and_left_as_it_was(db):
    db.parcels()
    engine = db.engine()
    assert farout.scan(engine, "iqr").findings["key"].to_list() == ["105", "110"]
    with engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM parcels")
    assert not db.rows()


@on("sqlite")
def test_a_database_that_only_sqlalchemy_knows_is_read_but_not_changed(db, monkeypatch):
    db.parcels(more=', "50% off" REAL')
    monkeypatch.delitem(connecting.DIALECTS, "sqlite")
    result = farout.scan(f"sqlite:///{db.url}", "iqr")
    assert result.findings["key"].to_list() == ["105", "110"]
    with pytest.raises(farout.OutputError, match="only in PostgreSQL"):
        result.clean("drop").update("log")
    with pytest.raises(OptionError, match="one SELECT"):
        farout.scan(Database(f"sqlite:///{db.url}", query="DROP TABLE parcels"))


@on("duckdb")
def test_a_relation_or_connection_of_duckdb_is_read(db):
    db.parcels()
    with closing(db.connect()) as connection:
        relation = connection.sql("SELECT id, weight::DECIMAL(9, 2) AS kg FROM parcels")
        for given in (relation, connection):
            assert farout.scan(given, "iqr").findings["key"].to_list() == ["105", "110"]
    with duckdb.connect(db.url):
        assert farout.scan(db.url, "iqr").findings.height == 2


@on("duckdb")
def test_a_connection_of_duckdb_is_read_in_the_database_that_it_uses(db):
    db.parcels()
    with closing(db.connect()) as connection:
        connection.execute("ATTACH ':memory:' AS other; USE other")
        connection.execute("CREATE TABLE parcels AS SELECT 7 AS weight")
        assert frame_of(Database(connection, table="parcels")).rows() == [(7,)]


@on("postgresql")
def test_the_rows_of_a_url_come_in_arrow_batches(db, monkeypatch):
    database = db.parcels()
    monkeypatch.delattr("farout.tables.database.dialects.alchemy.in_batches")
    assert frame_of(database).rows() == db.rows()


@on("postgresql", "mariadb")
def test_a_traceback_holds_no_error_of_the_driver(db):
    with pytest.raises(InputError) as raised:
        farout.scan(db.url.replace("%40pw", "!"))
    assert "sqlalchemy" not in "".join(traceback.format_exception(raised.value))


@on("sqlite", "duckdb")
def test_reading_leaves_the_file_as_it_was_and_makes_none(db, run):
    db.parcels()
    before = Path(db.url).read_bytes()
    assert "is an input" in run(f"fit {db.url} --method iqr -o {db.url}", 2).output
    assert "is an input" in run(f"fit {db.dialect}:///{db.url} --method iqr -o {db.url}", 2).output
    run(f"scan {db.dialect}:///shop.db")
    assert Path(db.url).read_bytes() == before
    assert 'No file "none.db"' in run(f"scan {db.dialect}:///none.db", 2).output
    assert not Path("none.db").exists()
    assert "is a database" in run("scan -", 2, input=before).output
    assert "not a SQLite or DuckDB file" in run("scan parcels.csv --table parcels", 2).output


@on("sqlite", "postgresql", "mariadb")
def test_a_scan_sees_one_snapshot_while_another_writes(db, monkeypatch):
    database = db.parcels()
    if db.dialect == "sqlite":
        db.run("PRAGMA journal_mode = WAL")
    before, spool = db.rows(), fetched.spooled

    def interrupted(batches, may_hold):
        first = next(batches)
        db.run("UPDATE parcels SET weight = 0")
        return spool([first, *batches], may_hold)

    monkeypatch.setattr("farout.tables.database.session.CELLS_AT_ONCE", 4)
    monkeypatch.setattr("farout.tables.database.reading.spooled", interrupted)
    assert frame_of(database).rows() == before


@on("postgresql", "mariadb")
def test_a_password_is_never_shown_or_stored(db, run):
    db.parcels()
    typed = db.url.replace("%40", "@")
    said = [
        run(f"scan {typed} --method iqr --report report.html --findings found.csv").output,
        run(f"scan {db.url} --json").output,
        run(f"fit {db.url} --method iqr -o model.farout").output,
        run(f"clean {db.url} --method iqr --treat clip -o out.csv").output,
        run(f"clean {db.url} --method iqr --treat clip --sql fix.sql").output,
        run(f"clean {db.url} --method iqr --treat clip --update --log log").output,
        run(f"undo {db.url} --log log").output,
        run(f"undo {db.url} -o back.csv", 2).output,
        run(f"scan {db.url} --table none", 2).output,
        run(f"scan parcels.csv {db.url}", 2).output,
        run(f"clean parcels.csv --treat clip -o {db.url}", 2).output,
        repr(Database(db.url)),
        repr(Database(db.engine())),
    ]
    wrong = run(f"scan {db.url.replace('%40pw', '!')}", 2).output
    assert "password" in wrong.lower()
    assert len(wrong.splitlines()) == 1
    stored = [path.read_bytes().decode("latin-1") for path in Path().iterdir()]
    assert [text for text in [*said, wrong, *stored] if "s3cret" in text] == []


@pytest.mark.server
@pytest.mark.parametrize("server", [servers.postgresql, servers.mariadb])
def test_a_server_that_is_down_gives_one_error(server, run):
    with server() as url:
        pass
    (line,) = run(f"scan {url}/shop --table parcels", 2).output.splitlines()
    assert "refused" in line
    assert "s3cret" not in line


@on("postgresql")
def test_a_connection_lost_among_the_rows_is_an_error_and_not_a_shorter_table(db):
    ending = "CASE WHEN n = 900000 THEN pg_terminate_backend(pg_backend_pid()) END"
    query = f"SELECT n, n / 7.0::float8 AS x, {ending} FROM generate_series(1, 1000000) n"
    for url in (db.url, db.engine()):
        with pytest.raises(InputError, match="Cannot read"):
            farout.scan(Database(url, query=query))


@pytest.mark.parametrize(
    "typed",
    [
        "host=127.0.0.1 user=me password=s3cret",
        "Server=127.0.0.1;Uid=me;Pwd=s3cret;",
        "jdbc:postgresql://127.0.0.1/shop?password=s3cret",
        "me:s3cret@127.0.0.1/shop",
        "postgresql//me:s3cret@127.0.0.1/shop",
        " postgresql://me:s3cret@127.0.0.1/shop",
        Path("postgresql://me:s3cret@127.0.0.1/shop"),
    ],
)
def test_a_connection_string_that_is_no_url_keeps_its_password_too(typed, folder):
    for table in (typed, Database(typed, table="parcels")):
        with pytest.raises(InputError, match=r"as a (URL|database)") as raised:
            farout.scan(table)
        assert "s3cret" not in str(raised.value)


def test_a_url_is_no_place_for_a_file_and_is_not_repeated(run):
    cleaned = farout.scan("parcels.csv", "iqr").clean("clip")
    for write in (cleaned.write, cleaned.report):
        with pytest.raises(OptionError, match="--update") as raised:
            write("postgresql://127.0.0.1/shop?password=s3cret")
        assert "s3cret" not in str(raised.value)
    assert "--update" in run("clean parcels.csv --treat clip -o mysql://me:pw@host/shop", 2).output
    with pytest.raises(InputError, match=r'No file "shpo\.db"'):
        farout.undo("shpo.db", log="log")


def test_a_missing_driver_is_named(monkeypatch, run):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    url = "://me:s3cret@127.0.0.1:1/shop"
    assert "install farout[postgresql]" in run(f"scan postgresql{url}", 2).output
    assert '"psycopg2"' in run(f"scan postgresql+psycopg2{url}", 2).output
    assert 'no dialect "postgre"' in run(f"scan postgre{url}", 2).output


def test_a_duckdb_connection_is_read_on_the_clock_that_it_was_set_to():
    connection = pytest.importorskip("duckdb").connect()
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    connection.execute("CREATE TABLE t AS SELECT now() AS seen, range AS x FROM range(9)")
    schema = farout.scan(connection, "iqr", columns="x").table.source.schema
    assert schema["seen"].time_zone == "Asia/Tokyo"
