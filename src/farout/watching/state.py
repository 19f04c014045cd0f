"""The state file: one SQLite database, which a run changes in one transaction or not at all."""

import io
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from farout.errors import FormatError, InputError, OutputError
from farout.models.model import Model, load

FORMAT = 1
"""Raise it, and migrate the old one, when anything stored is renamed or changes its meaning."""
APPLICATION = int.from_bytes(b"frwt", "big")
SIGNATURE = b"SQLite format 3\0"
# How long a run waits for another that holds the state.
PATIENCE_SECONDS = 600
TABLES = (
    "CREATE TABLE stored (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE runs (run INTEGER PRIMARY KEY, facts TEXT NOT NULL)",
    "CREATE TABLE periods (period INTEGER PRIMARY KEY, rows INTEGER NOT NULL,"
    " digest INTEGER NOT NULL, identities BLOB, contents BLOB, cells BLOB)",
)
MOST_RUNS = 1000

FilePath = str | os.PathLike[str]


class State:
    """Holds JSON, Parquet tables, a model file and arrays of numbers. None of it is ever run."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self.execute = path, connection.execute
        self.execute_many = connection.executemany

    @property
    def is_new(self) -> bool:
        return not self.execute("SELECT count(*) FROM runs").fetchone()[0]

    def json(self, name: str) -> Any:
        with self._intact():
            return json.loads(self._get(name))

    def frame(self, name: str) -> pl.DataFrame:
        with self._intact():
            return pl.read_parquet(io.BytesIO(self._get(name)))

    def model(self, name: str = "model") -> Model:
        with self._intact(), _model_file() as path:
            path.write_bytes(self._get(name))
            return load(path)

    def store(self, name: str, value: Any) -> None:
        if isinstance(value, pl.DataFrame):
            value.write_parquet(buffer := io.BytesIO(), compression_level=1, statistics=False)
            content = buffer.getvalue()
        elif isinstance(value, Model):
            with _model_file() as path:
                value.save(path)
                content = path.read_bytes()
        else:
            content = json.dumps(value).encode()
        self.execute("REPLACE INTO stored VALUES (?, ?)", (name, content))

    def runs(self) -> list[dict[str, Any]]:
        """The oldest first."""
        with self._intact():
            stored = self.execute("SELECT run, facts FROM runs ORDER BY run")
            return [{"run": run, **json.loads(facts)} for run, facts in stored]

    @property
    def next_run(self) -> int:
        return int(self.execute("SELECT coalesce(max(run), 0) + 1 FROM runs").fetchone()[0])

    def add_run(self, facts: dict[str, Any]) -> None:
        run = self.next_run
        self.execute("INSERT INTO runs VALUES (?, ?)", (run, json.dumps(facts)))
        self.execute("DELETE FROM runs WHERE run <= ?", (run - MOST_RUNS,))

    def _get(self, name: str) -> bytes:
        found = self.execute("SELECT content FROM stored WHERE name = ?", (name,)).fetchone()
        return bytes(found[0])

    @contextmanager
    def _intact(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OSError, pl.exceptions.PolarsError) as error:
            if "newer farout" in str(error):
                raise _newer(self.path) from None
            raise _damaged(self.path) from error


def is_state(path: FilePath) -> bool:
    """Told from the file's header, without opening it as a database."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        header = file.read(72)
    return header.startswith(SIGNATURE) and header[68:] == APPLICATION.to_bytes(4, "big")


@contextmanager
def changing(path: FilePath) -> Iterator[State]:
    """The state, made if there is none. No other run has it until the block ends, and what the
    block changes is kept only if it ends well."""
    path = Path(path)
    if not path.parent.is_dir():
        raise OutputError(f'Cannot write "{path}": there is no folder "{path.parent}".')
    if path.is_dir():
        raise OutputError(f'Cannot write "{path}": it is a folder. Name a file for the state.')
    with _connected(path) as connection:
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            connection.execute("PRAGMA auto_vacuum = FULL")
        connection.execute("BEGIN IMMEDIATE")
        if _is_empty(connection):
            connection.execute(f"PRAGMA application_id = {APPLICATION}")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
            for table in TABLES:
                connection.execute(table)
        yield _checked(path, connection)
        connection.execute("COMMIT")


@contextmanager
def reading(path: FilePath) -> Iterator[State]:
    """The state as the last finished run left it."""
    absent = InputError(f"There is no watch state in {path}. farout watch makes one.")
    if not Path(path).is_file():
        raise absent
    with _connected(Path(path)) as connection:
        connection.execute("BEGIN")
        if _is_empty(connection):
            raise absent
        yield _checked(Path(path), connection)


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        # An absolute path cannot be taken for ":memory:" or for a URI.
        connection = sqlite3.connect(path.absolute(), PATIENCE_SECONDS, isolation_level=None)
        with closing(connection):
            yield connection
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise OutputError(f"Another run still holds {path}. Try again when it ends.") from None
        raise OutputError(f'Cannot use the state "{path}": {error}.') from None
    except sqlite3.DatabaseError:
        raise (_damaged if is_state(path) else _foreign)(path) from None


@contextmanager
def _model_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="farout-") as folder:
        yield Path(folder) / "model"


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]


def _checked(path: Path, connection: sqlite3.Connection) -> State:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
        raise _foreign(path)
    if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
        raise _newer(path)
    return State(path, connection)


def _foreign(path: Path) -> FormatError:
    return FormatError(f"{path} is not a watch state, and was left alone. Name another file.")


def _newer(path: Path) -> FormatError:
    return FormatError(f"{path} is from a newer farout. Upgrade farout.")


def _damaged(path: Path) -> FormatError:
    return FormatError(f"{path} is damaged. Restore a copy, or delete it to learn afresh.")
