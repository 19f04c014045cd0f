"""`db` is an empty database of each kind, reached without any of farout's code."""

import os
import sqlite3
import subprocess
import uuid
from contextlib import closing

import duckdb
import pytest
import servers
from sqlalchemy import NullPool, create_engine, make_url

from farout import Database

WEIGHTS = [10.5, 11.25, 9.75, 10.0, 900.5, 10.25, 11.0, 9.5, 10.75, -400.25, 10.5, 9.25]


class Db:
    def __init__(self, dialect, url):
        self.dialect, self.url = dialect, url

    def connect(self):
        if self.dialect == "sqlite":
            return sqlite3.connect(self.url, isolation_level=None)
        if self.dialect == "duckdb":
            return duckdb.connect(self.url, config={"autoinstall_known_extensions": False})
        return self.engine(isolation_level="AUTOCOMMIT").raw_connection()

    def engine(self, **options):
        url = f"sqlite:///{self.url}" if self.dialect == "sqlite" else self.url
        return create_engine(
            url.replace("mariadb:", "mysql+pymysql:"), poolclass=NullPool, **options
        )

    def run(self, *statements):
        """The rows of the last."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            if self.dialect == "mariadb":
                cursor.execute("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT'")
            for statement in statements:
                cursor.execute(statement)
            return list(map(tuple, cursor.fetchall())) if cursor.description else None

    def rows(self, table="parcels"):
        return self.run(f"SELECT * FROM {table} ORDER BY 1")

    def parcels(self, weight="DOUBLE PRECISION", more="", key="INTEGER PRIMARY KEY"):
        """Rows 105 and 110 are far out."""
        values = ", ".join(f"({id}, {each})" for id, each in enumerate(WEIGHTS, 101))
        self.run(
            f"CREATE TABLE parcels (id {key}, weight {weight} {more})",
            f"INSERT INTO parcels (id, weight) VALUES {values}",
        )
        return Database(self.url, table="parcels")

    def follow(self, script):
        """Runs a script as a client that goes on after errors does, and gives those errors."""
        if self.dialect in ("postgresql", "mariadb"):
            url = make_url(self.url)
            client = {
                "postgresql": f"psql -X -q -h {url.host} -p {url.port} -U {url.username}",
                "mariadb": f"mariadb --no-defaults -f -h{url.host} -P{url.port} -u{url.username}",
            }
            name, *options = client[self.dialect].split()
            done = subprocess.run(
                [servers.program(name), *options, url.database],
                input=script.read_bytes(),
                capture_output=True,
                env=os.environ | dict.fromkeys(("PGPASSWORD", "MYSQL_PWD"), url.password),
            )
            return done.stderr.decode()
        said, statement = [], ""
        with closing(self.connect()) as connection:
            for line in script.read_bytes().decode().splitlines(keepends=True):
                if sqlite3.complete_statement(statement := statement + line):
                    try:
                        printed = connection.execute(statement).fetchall()
                        said += [row[0] for row in printed if isinstance(row[0], str)]
                    except (sqlite3.Error, duckdb.Error) as error:
                        said.append(str(error))
                    statement = ""
        return "\n".join(said)


@pytest.fixture(scope="session")
def postgresql_server():
    with servers.postgresql() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_server():
    with servers.mariadb() as url:
        yield url


def pytest_generate_tests(metafunc):
    """On every dialect, or on those that the test's `on` mark names."""
    if "db" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("on")
        names = mark.args if mark else ("sqlite", "duckdb", "postgresql", "mariadb")
        served = {"postgresql": [pytest.mark.server], "mariadb": [pytest.mark.server]}
        params = [pytest.param(name, marks=served.get(name, ())) for name in names]
        metafunc.parametrize("db", params, indirect=True)


@pytest.fixture
def db(request, folder):
    dialect = request.param
    if dialect in ("sqlite", "duckdb"):
        return Db(dialect, str(folder / "shop.db"))
    server, name = request.getfixturevalue(f"{dialect}_server"), f"shop_{uuid.uuid4().hex[:8]}"
    Db(dialect, server + "/postgres" * (dialect == "postgresql")).run(f"CREATE DATABASE {name}")
    return Db(dialect, f"{server}/{name}")
