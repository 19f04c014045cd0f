"""Files that appear whole or not at all, and never in the place of an input."""

import hashlib
import io
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from farout.errors import OutputError
from farout.tables.files.stores import placed
from farout.tables.source import Source
from farout.urls import in_store

FLUSHED_AT_ONCE = 1 << 24


@contextmanager
def atomically(path: str | Path) -> Iterator[Path]:
    """A temporary path of the same name, which replaces `path` if the block succeeds."""
    refuse_unwritable(Path(path))
    with staging(Path(path)) as folder:
        draft = folder / Path(path).name
        yield draft
        settle(draft, Path(path))


@contextmanager
def delivered(path: str | Path) -> Iterator[Path]:
    """As `atomically`, but the path may also name an object in a store."""
    with placed(path) as (mirror, place):
        with atomically(place) as draft:
            yield draft
        if mirror:
            mirror.send([place])


@contextmanager
def staging(path: Path, *, for_workers: bool = False) -> Iterator[Path]:
    """A hidden folder beside `path`, from which a rename can reach it.

    It has a new folder's usual permissions, which files in it may inherit, unless `path` is a
    private file. Workers may run under other accounts: they may do what they may do beside it.
    """
    if url := in_store(path):
        raise OutputError(f"Cannot write {url}: only tables, reports and plots go to a store.")
    beside = Path(os.path.realpath(path)).parent
    if not os.path.isdir(beside):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise OutputError(f'Cannot write "{path}": there is no folder "{beside}". Create it first.')
    folder = beside / f".farout-{uuid.uuid4().hex}.partial"
    try:
        private = path.exists() and not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)
        folder.mkdir(0o700 if private else 0o777)
        if for_workers:
            # Names in it are random, so without a listing a private table stays private.
            with suppress(PermissionError):
                folder.chmod((beside.stat().st_mode | 0o700) & ~(0o044 if private else 0))
        yield folder
    except OSError as error:
        raise OutputError(f'Cannot write "{path}": {error.strerror or error}.') from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def disk_errors() -> Iterator[None]:
    """Polars reports a full disk as a fault in the Parquet format."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        if reason := str(error).partition("underlying IO error: ")[2]:
            raise OSError(reason) from error
        raise


def settle(draft: Path, path: Path) -> None:
    """Put a finished file in its place. A link is written through, and permissions are kept."""
    target = path.resolve()
    flush(draft)
    if target.exists() and target.stat().st_mode != draft.stat().st_mode:
        if draft.stat().st_uid != draft.parent.stat().st_uid:  # A worker's, whose mode is its own.
            flush(shutil.copyfile(draft, own := draft.with_name(uuid.uuid4().hex)))
            own.replace(draft)
        shutil.copymode(target, draft)
    draft.replace(target)
    # Windows and some network file systems cannot flush a folder; the rename stands regardless.
    with suppress(OSError):
        flush(target.parent)


class Draft(io.RawIOBase):
    """A new file that is digested and flushed as it is written, to spare the wait at its end."""

    def __init__(self, path: Path) -> None:
        self._file = io.FileIO(path, "wb")
        self._digest, self._unflushed = hashlib.sha256(), 0
        self._flusher = ThreadPoolExecutor(1, "farout-flush")
        self._flushing: Future[None] | None = None

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        count = self._file.write(data)
        self._digest.update(memoryview(data)[:count])
        self._unflushed += count
        if self._unflushed >= FLUSHED_AT_ONCE and (not self._flushing or self._flushing.done()):
            self._wait()
            self._flushing, self._unflushed = self._flusher.submit(self._flush), 0
        return count

    def close(self) -> None:
        with closing(self._file), self._flusher:
            super().close()
            self._wait()

    def _flush(self) -> None:
        """What is on the disk leaves the cache, so that the same memory takes the next bytes."""
        os.fsync(self._file)
        with suppress(AttributeError, OSError):
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def _wait(self) -> None:
        """A failed flush is reported only once, so it must not be passed over."""
        flushing, self._flushing = self._flushing, None
        if flushing:
            flushing.result()


def flush(path: Path) -> None:
    """Wait until the disk holds the file, so that a power cut cannot leave its name alone."""
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def refuse_unwritable(path: Path) -> None:
    """A rename would replace a device or a write-protected file without asking."""
    if not os.access(path, os.F_OK):
        return
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not an ordinary file"
        raise OutputError(f'Cannot write "{path}": it is {what}. Name a file.')
    if not os.access(path, os.W_OK):
        raise OutputError(f'Cannot write "{path}": it is read-only. Choose another name.')


def refuse_inputs(path: str | Path, source: Source) -> None:
    """Raise if `path` is, by any link or spelling, one of the source's files."""
    with placed(path, getattr(source, "mirror", None)) as (_, place):
        for file in {part.path for part in source.parts if part.path is not None}:
            refuse_same(place, file)
    refuse_standard_input(Path(path))


def refuse_standard_input(path: Path) -> None:
    """Raise if the shell has given this file as standard input, as with `< FILE`."""
    refuse_same(path, 0)


def refuse_same(path: Path, input_file: Path | int) -> None:
    """The input may be given by its file descriptor."""
    with suppress(OSError):
        if path.is_file() and os.path.samestat(path.stat(), os.stat(input_file)):  # noqa: PTH116
            raise OutputError(
                f'"{path}" is an input, and farout never writes over one. Choose another name.'
            )
