import json
import random
import re
import signal
import struct
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import farout
from farout import Database, FormatError, InputError, OptionError, OutputError
from farout.tables.database import updating
from farout.tables.database.dialects.duck import Duck
from farout.tables.database.dialects.postgresql import Postgresql
from farout.tables.database.dialects.sqlite import Sqlite

on = pytest.mark.on
ODD_TEXT = "it''s \\ 50% :x ?\r\n-- $$ é😀 ; "
CLAIMS = "CREATE TABLE claims (parcel INTEGER, FOREIGN KEY (parcel) REFERENCES parcels (id) {})"
EVERY_TYPE = {
    "sqlite": {
        "REAL": "0.1 + 0.2",
        "REAL ": "-9e999",
        "": "CASE id % 2 WHEN 0 THEN 3 ELSE 3.0 END",
        " ": "CASE id % 2 WHEN 0 THEN '3' ELSE x'00ff' END",
        "INTEGER": "CASE id % 2 WHEN 0 THEN 9007199254740993 ELSE 0.5 END",
        "TEXT COLLATE NOCASE": "'a' || char(0) || 'b'",
        "DATETIME": "'2024-01-02T03:04:05Z'",
    },
    "duckdb": {
        "FLOAT": "1.1",
        "DOUBLE": "'nan'",
        "DECIMAL(38, 20)": "'1.00000000000000000001'",
        "HUGEINT": "'170141183460469231731687303715884105727'",
        "UBIGINT": "18446744073709551615",
        "TIMESTAMP_NS": "'2024-01-02 03:04:05.123456789'",
        "TIMESTAMPTZ": "'2024-10-27 02:30:00+02'",
        "DATE": "'infinity'",
        "INTERVAL": "'1 year 2 days -3 seconds'",
        "VARCHAR[]": "['a, b', 'NULL', NULL, '']",
        "STRUCT(a DOUBLE, b BLOB)": "{a: 0.1, b: '\\xFF'::BLOB}",
        "UUID": "uuid()",
        "BLOB": "'\\x00\\xFF'",
        "BOOLEAN": "true",
    },
    "postgresql": {
        "real": "1.1",
        "float8": "'NaN'",
        "float8 ": "0.1::float8 + 0.2::float8",
        "numeric": "1.10000000000000000000000000000000000000000001",
        "numeric(5, 2)": "'NaN'",
        "money": "1234.5",
        "timestamptz": "'2024-10-27 02:30:00.000001+02'",
        "timestamp": "'-infinity'",
        "date": "'0044-03-15 BC'",
        "interval": "'1 mon -2 days 03:00:00.5'",
        "json": "'{\"a\":  1}'",
        "jsonb": "'null'",
        "text[]": "ARRAY['a,b', NULL]",
        "point": "'(0.1,2)'",
        "inet": "'10.0.0.1'",
        "tstzrange": "'[2024-01-01,)'",
        "char(4)": "'a'",
        "bit(3)": "B'101'",
        "uuid": "gen_random_uuid()",
        "bytea": "'\\x00ff'",
        "boolean": "true",
    },
    "mariadb": {
        "FLOAT": "1.2345678",
        "FLOAT(7, 2)": "1.23",
        "DOUBLE": "0.1e0 + 0.2e0",
        "DECIMAL(60, 25)": "1.0000000000000000000000001",
        "BIGINT UNSIGNED": "18446744073709551615",
        "TIMESTAMP(3) NULL": "'2024-10-27 00:30:00.25'",
        "DATETIME": "'0000-00-00 00:00:00'",
        "TIME(6)": "'-838:00:00.00001'",
        "YEAR": "2024",
        "BIT(9)": "257",
        "ENUM('1', '0')": "'0'",
        "SET('a', 'b')": "'a,b'",
        "JSON": "'{\"a\":  1}'",
        "VARCHAR(9) CHARACTER SET latin1": "'é '",
        "VARBINARY(9)": "x'00ff'",
        "POINT": "POINT(0.1, 2)",
    },
}


def cleaning(database, treat="clip"):
    return farout.scan(database, "iqr", columns=["weight"]).clean(treat)


def exactly(db):
    """The rows as the database itself spells them, with every digit and type."""
    if db.dialect == "mariadb":
        return repr(db.rows()), db.run("CHECKSUM TABLE parcels")
    whole = "*" if db.dialect == "sqlite" else "parcels::text"
    return repr(db.run(f"SELECT {whole} FROM parcels ORDER BY id"))


def applied(db, cleaned, way):
    """Gives the log, or raises with what went wrong."""
    if way == "update":
        return cleaned.update("log").log
    log = cleaned.write_sql("fix.sql").log
    if errors := db.follow(Path("fix.sql")):
        raise OutputError(errors)
    return log


both_ways = pytest.mark.parametrize("way", ["update", "script"])


def test_an_update_changes_the_logged_cells_and_undo_puts_them_back(db, run):
    db.parcels()
    before, clean = db.rows(), f"clean {db.url} --method iqr --treat clip"
    assert re.search(
        r"key +column.*\n *105 +weight", run(f"{clean} --update --log log --dry-run").output
    )
    assert "--log" in run(f"{clean} --update", 2).output
    assert db.rows() == before
    assert "farout undo" in run(f"{clean} --update --log log").output
    lines = [
        line for line in map(json.loads, Path("log").read_text().splitlines()) if "row" in line
    ]
    assert [(each["key"], each["old"]) for each in lines] == [
        ({"id": 105}, 900.5),
        ({"id": 110}, -400.25),
    ]
    assert dict(db.rows()) == dict(before) | {each["key"]["id"]: each["new"] for each in lines}
    assert "Restored 2 rows" in run(f"undo {db.url} --log log").output
    assert db.rows() == before
    assert "already" in run(f"undo {db.url} --log log").output
    assert db.rows() == before


@both_ways
def test_a_dropped_row_comes_back_with_every_type_exact(db, way):
    types = EVERY_TYPE[db.dialect] | {"VARCHAR(40)": f"'{ODD_TEXT}'", "SMALLINT": "NULL"}
    database = db.parcels(more="".join(f", c{at} {type}" for at, type in enumerate(types)))
    db.run("UPDATE parcels SET " + ", ".join(f"c{at} = {v}" for at, v in enumerate(types.values())))
    before = exactly(db)
    log = applied(db, cleaning(database, "drop"), way)
    assert db.run("SELECT count(*) FROM parcels") == [(10,)]
    farout.undo(db.url, log=log)
    assert exactly(db) == before


@both_ways
@pytest.mark.parametrize(
    "type", ["FLOAT4", "DECIMAL(30, 20)", "DECIMAL(9, 2)", "BIGINT", "VARCHAR(30)"]
)
def test_each_type_of_number_is_changed_and_restored_to_its_last_digit(db, type, way):
    database = db.parcels(type)
    long = 900 if type == "BIGINT" else "900.12345678901234"
    db.run(f"UPDATE parcels SET weight = {long} WHERE id = 105")
    before = exactly(db)
    cleaned = cleaning(database, "mean")
    log = applied(db, cleaned, way)
    written = {id: float(weight) for id, weight in db.rows()}
    assert [written[105], written[110]] == pytest.approx(cleaned.changes["new"].to_list(), rel=1e-6)
    farout.undo(db.url, log=log)
    assert exactly(db) == before


@on("duckdb", "postgresql", "mariadb")
def test_a_typed_value_is_never_rounded_to_fit_its_column(db):
    result, decisions = farout.scan(db.parcels("DECIMAL(9, 2)"), "iqr"), farout.Decisions("d")
    decisions.decide(result, 4, "weight", "set", 9.005)
    with pytest.raises(OutputError, match="cannot hold"):
        result.clean(decisions=decisions).update("log")


def test_sqlite_reads_back_every_bit_of_a_float():
    session, rng = Sqlite(Database("sqlite://")), random.Random(0)
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(500)]
    floats += [5e-324, 0.0, *(round(rng.uniform(0, 99), rng.randrange(17)) for _ in range(500))]
    with session.transaction(writing=False):
        for each in filter(lambda number: number == number, floats):
            assert session.rows(f"SELECT {session.number(each)}") == [(each,)]


@both_ways
@pytest.mark.parametrize(
    "meanwhile",
    [
        "UPDATE parcels SET weight = -400.25000000000006 WHERE id = 110",
        "UPDATE parcels SET weight = NULL WHERE id = 110",
        "DELETE FROM parcels WHERE id = 110",
    ],
)
def test_another_writer_between_scan_and_update_stops_it_all(db, meanwhile, way):
    cleaned = cleaning(db.parcels())
    db.run(meanwhile)
    before = db.rows()
    with pytest.raises(OutputError, match="id = 110 has been changed or deleted"):
        applied(db, cleaned, way)
    assert db.rows() == before
    assert not Path("log").exists()


def test_a_drop_needs_the_whole_row_as_it_was_and_an_edit_only_its_cell(db):
    collation = {"sqlite": "COLLATE NOCASE", "duckdb": "COLLATE NOCASE"}.get(db.dialect, "")
    database = db.parcels(more=f", note VARCHAR(9) {collation} DEFAULT 'ok'")
    dropping, blanking = cleaning(database, "drop"), cleaning(database, "blank")
    db.run("UPDATE parcels SET note = 'OK' WHERE id = 110")
    with pytest.raises(OutputError, match="id = 110"):
        dropping.update("log")
    blanking.update("log")
    assert db.rows()[9] == (110, None, "OK")


@on("sqlite", "duckdb")
def test_keys_that_differ_only_in_case_are_two_rows(db):
    db.parcels(more=", code VARCHAR(9) COLLATE NOCASE")
    db.run("UPDATE parcels SET code = 'a' || id")
    index = "code COLLATE BINARY" if db.dialect == "sqlite" else "code"
    db.run(f"CREATE UNIQUE INDEX codes ON parcels ({index})")
    cleaned = cleaning(Database(db.url, key="code"), "blank")
    db.run("INSERT INTO parcels VALUES (200, 900.5, 'A105')")
    cleaned.update("log")
    assert (db.rows()[4], db.rows()[-1]) == ((105, None, "a105"), (200, 900.5, "A105"))


@both_ways
def test_a_drop_is_refused_once_the_table_has_gained_a_column(db, way):
    cleaned = cleaning(db.parcels(), "drop")
    db.run("ALTER TABLE parcels ADD note VARCHAR(9) DEFAULT 'new'")
    with pytest.raises(OutputError, match=r"(?i)column"):
        applied(db, cleaned, way)
    assert len(db.rows()) == 12


@on("sqlite", "postgresql")
def test_a_column_that_has_become_a_key_since_the_scan_is_not_changed(db):
    cleaned = cleaning(db.parcels())
    db.run(
        "DELETE FROM parcels WHERE id = 111",
        "CREATE UNIQUE INDEX weights ON parcels (weight)",
        "CREATE TABLE fees (kg FLOAT8 REFERENCES parcels (weight) ON UPDATE SET NULL)",
        "INSERT INTO fees VALUES (900.5)",
    )
    with pytest.raises(OutputError, match='"weight" is a key'):
        cleaned.update("log")
    assert db.rows("fees") == [(900.5,)]


@on("duckdb", "postgresql")
@pytest.mark.parametrize("treat", ["clip", "blank", "drop"])
def test_many_rows_are_changed_with_few_statements(db, monkeypatch, treat):
    db.run(
        "CREATE TABLE parcels (depot VARCHAR, id INT, weight REAL, fee DECIMAL(9, 2), "
        "PRIMARY KEY (depot, id))",
        "INSERT INTO parcels SELECT 'd' || n % 3, n, "
        "CASE n % 10 WHEN 0 THEN 900 + n ELSE 10.1 + n % 7 END, "
        "CASE n % 15 WHEN 0 THEN -n - 50 ELSE 2.25 + n % 4 END "
        "FROM generate_series(0, 1999) numbers(n)",
    )
    before, cleaned = exactly(db), farout.scan(db.url, "iqr").clean(treat)
    session = Duck if db.dialect == "duckdb" else Postgresql
    sent, rows = [], session.rows
    monkeypatch.setattr(session, "rows", lambda self, sql: sent.append(sql) or rows(self, sql))
    assert cleaned.update("log").rows == 267
    stored = farout.scan(db.url, "iqr").table.source.parts[0].read()
    assert_frame_equal(stored, cleaned.data, rel_tol=1e-6)
    farout.undo(db.url, log="log")
    assert exactly(db) == before
    assert len(sent) < 80


@on("duckdb")
@both_ways
def test_duckdb_may_have_a_schema_named_like_its_file_and_an_index_for_a_key(db, way):
    db.parcels()
    db.run(
        "CREATE SCHEMA shop",
        'CREATE TABLE shop.shop.sent AS SELECT id AS "the id", weight FROM parcels',
        'CREATE UNIQUE INDEX ids ON shop.shop.sent ("the id")',
    )
    log = applied(db, cleaning(Database(db.url, table="shop.sent"), "blank"), way)
    assert db.rows("shop.shop.sent")[4] == (105, None)
    farout.undo(db.url, log=log)
    assert db.rows("shop.shop.sent") == db.rows()


@pytest.mark.parametrize(
    ("treat", "since"),
    [
        ("blank", "UPDATE parcels SET weight = 1 WHERE id = 110"),
        ("drop", "INSERT INTO parcels VALUES (110, 1)"),
    ],
)
def test_undoing_never_covers_a_later_change(db, treat, since):
    cleaning(db.parcels(), treat).update("log")
    db.run(since)
    before = db.rows()
    with pytest.raises(OutputError, match=r"id = 110 has been .* since the update"):
        farout.undo(db.url, log="log")
    assert db.rows() == before


@both_ways
def test_a_constraint_that_objects_leaves_every_row(db, way):
    database = db.parcels(more=", CHECK (id <> 110 OR weight < 0)")
    before = db.rows()
    with pytest.raises(OutputError, match="id = 110" if way == "update" else "(?i)constraint"):
        applied(db, cleaning(database), way)
    assert db.rows() == before


@on("sqlite")
def test_a_table_that_replaces_on_conflict_loses_no_row(db):
    database = db.parcels(more=", tag, UNIQUE (tag, weight) ON CONFLICT REPLACE")
    db.run("UPDATE parcels SET tag = 1 WHERE id IN (105, 110)")
    with pytest.raises(OutputError, match="UNIQUE"):
        cleaning(database, "median").update("log")
    assert len(db.rows()) == 12


@both_ways
def test_a_drop_is_refused_only_where_other_rows_refer_to_it(db, way):
    database = db.parcels()
    action = "" if db.dialect == "duckdb" else "ON DELETE CASCADE"
    db.run(
        CLAIMS.format(action),
        "INSERT INTO claims VALUES (101)",
    )
    cleaned = cleaning(database, "drop")
    db.run("INSERT INTO claims VALUES (110)")
    with pytest.raises(OutputError, match=r"claims.* refer to the row with id = 110|foreign key"):
        applied(db, cleaned, way)
    assert (len(db.rows()), db.rows("claims")) == (12, [(101,), (110,)])
    db.run("DELETE FROM claims WHERE parcel = 110")
    applied(db, cleaned, way)
    assert (len(db.rows()), db.rows("claims")) == (10, [(101,)])


@on("postgresql", "mariadb")
def test_a_reference_that_is_added_during_the_update_is_seen(db):
    cleaned = cleaning(db.parcels(), "drop")
    db.run(CLAIMS.format("ON DELETE CASCADE"))
    with closing(db.connect()) as other:
        for statement in ("BEGIN", "INSERT INTO claims VALUES (110)"):
            other.cursor().execute(statement)
        (timer := threading.Timer(1, other.cursor().execute, ["COMMIT"])).start()
        with pytest.raises(OutputError, match="would cascade"):
            cleaned.update("log")
        timer.join()
    assert db.rows("claims") == [(110,)]


def trigger(db, event, action):
    start = f'CREATE TRIGGER "on update" AFTER {event} ON parcels FOR EACH ROW'
    if db.dialect == "postgresql":
        body = f"$$ BEGIN {action}; RETURN NULL; END $$ LANGUAGE plpgsql"
        db.run(
            f"CREATE FUNCTION act() RETURNS trigger AS {body}", f"{start} EXECUTE FUNCTION act()"
        )
    else:
        db.run(f"{start} BEGIN {action}; END")


@on("sqlite", "postgresql", "mariadb")
def test_a_trigger_on_deleting_refuses_drops_but_not_edits(db):
    database = db.parcels()
    db.run("CREATE TABLE claims (parcel INTEGER)")
    trigger(db, "DELETE", "DELETE FROM claims WHERE parcel = OLD.id")
    with pytest.raises(OutputError, match="runs on DELETE"):
        cleaning(database, "drop").update("log")
    assert cleaning(database).update("log") == (2, Path("log"), [])


@on("sqlite", "postgresql")
def test_a_trigger_that_alters_the_new_value_stops_the_update(db):
    database = db.parcels()
    trigger(db, "UPDATE", "UPDATE parcels SET weight = 0 WHERE id = 105 AND NEW.id = 110")
    before = db.rows()
    with pytest.raises(OutputError, match="would not keep the row with id = 105"):
        cleaning(database).update("log")
    assert db.rows() == before


@on("sqlite")
def test_a_trigger_on_updating_is_named_and_the_log_keeps_the_whole_row(db):
    database = db.parcels(more=", edited TEXT DEFAULT 'never'")
    trigger(db, "UPDATE OF weight", "UPDATE parcels SET edited = 'now' WHERE id = NEW.id")
    assert '"on update"' in cleaning(database).update("log").notes[0]
    assert json.loads(Path("log").read_text().splitlines()[1])["record"]["edited"] == "never"


@on("sqlite")
def test_a_script_stops_writing_once_an_error_has_ended_its_transaction(db):
    database = db.parcels()
    trigger(db, "UPDATE", "SELECT RAISE(ROLLBACK, 'locked') WHERE NEW.id = 105")
    before = db.rows()
    with pytest.raises(OutputError, match="locked"):
        applied(db, cleaning(database), "script")
    assert db.rows() == before


@on("mariadb")
def test_a_time_that_follows_updates_is_kept(db):
    database = db.parcels(more=", seen TIMESTAMP DEFAULT '2020-01-01' ON UPDATE now()")
    before = db.run("SELECT seen FROM parcels")
    cleaning(database).update("log")
    assert db.run("SELECT seen FROM parcels") == before


@on("postgresql")
def test_a_row_that_could_not_be_put_back_is_not_dropped(db):
    database = db.parcels()
    db.run("ALTER TABLE parcels ADD CHECK (weight > 0) NOT VALID")
    with pytest.raises(OutputError, match="id = 110 back, as undo would"):
        cleaning(database, "drop").update("log")
    assert db.rows()[9] == (110, -400.25)


def test_generated_columns_are_left_to_the_database(db):
    stored = "VIRTUAL" if db.dialect == "duckdb" else "STORED"
    database = db.parcels(
        more=f", grams DOUBLE PRECISION GENERATED ALWAYS AS (weight * 1000) {stored}"
    )
    if db.dialect == "postgresql":
        db.run("ALTER TABLE parcels ALTER id ADD GENERATED ALWAYS AS IDENTITY")
    before = db.rows()
    with pytest.raises(OutputError, match='works out "grams"'):
        farout.scan(database, "iqr").clean("clip").update("log")
    farout.undo(db.url, log=cleaning(database, "drop").update("log").log)
    assert db.rows() == before


@both_ways
def test_names_and_keys_stay_text(db, way):
    table, key, column = '"a""b`; --\n.%s"', '"k\'%(x)s"', '"^:w\\ ?.*$"'
    rows = ", ".join(f"('{ODD_TEXT}{n}', {900 if n == 3 else n})" for n in range(12))
    db.run(
        f"CREATE TABLE {table} ({key} VARCHAR(60) PRIMARY KEY, {column} INTEGER)",
        f"INSERT INTO {table} VALUES {rows}",
    )
    before = db.rows(table)
    log = applied(db, farout.scan(db.url, "iqr").clean("blank"), way)
    assert db.rows(table) == [(k, None if value == 900 else value) for k, value in before]
    farout.undo(db.url, log=log)
    assert db.rows(table) == before


def test_a_query_a_view_and_a_table_without_a_key_are_refused(db):
    db.parcels(key="INTEGER")
    db.run("CREATE VIEW heavy AS SELECT * FROM parcels", "INSERT INTO parcels VALUES (101, 10)")
    before = db.rows()
    for options, why in [
        ({"query": "SELECT * FROM parcels", "key": "id"}, "is a query"),
        ({"table": "heavy", "key": "id"}, "is a view"),
        ({}, "no primary or unique key"),
        ({"key": "id"}, "id is not unique"),
    ]:
        with pytest.raises(OutputError, match=why):
            cleaning(Database(db.url, **options)).update("log")
    assert db.rows() == before
    db.run("DELETE FROM parcels WHERE id = 101")
    assert cleaning(Database(db.url, key="id")).update("log").rows == 2


@on("mariadb")
def test_a_table_without_transactions_is_refused(db):
    database = db.parcels()
    db.run("ALTER TABLE parcels ENGINE = MyISAM")
    with pytest.raises(OutputError, match="no transactions"):
        cleaning(database).update("log")


@on("sqlite")
def test_what_a_table_cannot_take_is_refused(db):
    database = db.parcels(key="INTEGER UNIQUE")
    with pytest.raises(OutputError, match="new columns"):
        cleaning(database, "flag").update("log")
    with pytest.raises(OptionError, match="not in a database"):
        farout.scan("parcels.csv", "iqr").clean("clip").update("log")
    db.run("UPDATE parcels SET id = NULL WHERE id = 105")
    with pytest.raises(OutputError, match="NULL is no key"):
        cleaning(database).update("log")


@on("sqlite")
def test_a_log_is_neither_replaced_unasked_nor_followed_if_damaged(db):
    database = db.parcels()
    log = cleaning(database).update("log").log
    kept, before = log.read_bytes(), db.rows()
    places = {log: "already exists", db.url: "is an input", "no/log": "no folder"}
    for place, why in (places | {f"{db.url}-journal": "its journal"}).items():
        with pytest.raises(OutputError, match=why):
            farout.scan(database, "iqr", k=0.1).clean("blank").update(place)
    assert (log.read_bytes(), db.rows()) == (kept, before)
    log.write_bytes(kept.replace(b"900.5", b"900.6"))
    with pytest.raises(FormatError, match="damaged"):
        farout.undo(db.url, log=log)
    with pytest.raises(InputError, match="log of a file"):
        farout.undo(db.url, log=cleaning(database).write("out.csv").log)


@on("sqlite", "postgresql", "mariadb")
def test_an_engine_that_commits_by_itself_still_gets_one_transaction(db):
    db.parcels(more=", CHECK (id <> 110 OR weight < 0)")
    before = db.rows()
    with pytest.raises(OutputError, match="id = 110"):
        cleaning(db.engine(isolation_level="AUTOCOMMIT")).update("log")
    assert db.rows() == before


@on("sqlite")
def test_a_streamed_table_is_updated_alike(db, monkeypatch):
    database = db.parcels()
    monkeypatch.setenv("FAROUT_MEMORY", "0.0001")
    monkeypatch.setattr("farout.tables.database.session.CELLS_AT_ONCE", 4)
    cleaned = cleaning(database, "blank")
    assert len(cleaned.table.source.parts) > 2
    cleaned.update("log")
    assert [id for id, weight in db.rows() if weight is None] == [105, 110]


KILLED = """
import os, signal, sys
import farout
from farout.tables.database import updating

url, when = sys.argv[1:]
commit = updating._commit
def killed(*given):
    if when == "after":
        commit(*given)
    os.kill(os.getpid(), signal.SIGKILL)
updating._commit = killed
farout.scan(url, "iqr").clean("blank").update("log")
"""


@pytest.mark.parametrize("when", ["before", "after"])
@on("sqlite", "postgresql", "mariadb")
def test_a_kill_at_the_commit_leaves_a_log_that_undo_can_follow(db, when):
    db.parcels()
    before = db.rows()
    assert subprocess.call([sys.executable, "-c", KILLED, db.url, when]) == -signal.SIGKILL
    assert farout.scan(db.url, "iqr").findings.height == (2 if when == "before" else 0)
    assert farout.undo(db.url, log="log").rows == (0 if when == "before" else 2)
    assert db.rows() == before
    assert cleaning(db.url, "blank").update("log").rows == 2


@on("postgresql", "mariadb")
@pytest.mark.parametrize(
    ("at", "said"), [("_failed", "Nothing was changed"), ("_commit", "is kept")]
)
def test_a_connection_lost_during_an_update_loses_nothing(db, monkeypatch, at, said):
    cleaned, original = cleaning(db.parcels()), getattr(updating, at)
    before, pg = db.rows(), db.dialect == "postgresql"

    def cut_off(session, *more):
        ((id,),) = session.rows("SELECT pg_backend_pid()" if pg else "SELECT connection_id()")
        db.run(f"SELECT pg_terminate_backend({id}, 5000)" if pg else f"KILL {id}")
        return original(session, *more)

    monkeypatch.setattr(updating, at, cut_off)
    with pytest.raises(OutputError, match=said):
        cleaned.update("log")
    assert db.rows() == before
    assert Path("log").exists() == (at == "_commit")
