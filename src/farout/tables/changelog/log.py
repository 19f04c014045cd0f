"""The change log: JSON Lines that say what changed, and hold what undoing it needs."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath, PureWindowsPath

from farout.errors import FormatError, InputError
from farout.tables.files.writer import Record

FORMAT = 3
SUFFIX = ".changes.jsonl"
BYTES_AT_ONCE = 1 << 20
UNDOING = (b'{"output":', b'{"undo":')
"""How the lines that undoing reads begin. The others are for people."""


def log_beside(output: Path) -> Path:
    named = output if output.name not in ("", "..") else output.resolve()
    return named.with_name(named.name + SUFFIX)


def previous_log(log: Path) -> Path:
    """Where an earlier output's log waits while that output is being replaced."""
    return log.with_name(log.name + ".previous")


def line(record: Mapping[str, object]) -> bytes:
    return json.dumps(record, separators=(",", ":"), default=str).encode() + b"\n"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_log(path: Path, header: Mapping[str, object], body: Iterable[Record | Path]) -> None:
    """The header, the records and files of lines in order, and a last line that seals them."""
    digest = hashlib.sha256()
    with path.open("wb") as log:
        for entry in chain([{"format": FORMAT, "farout": "changes", **header}], body):
            for block in _blocks(entry) if isinstance(entry, Path) else [line(entry)]:
                digest.update(block)
                log.write(block)
        log.write(line({"end": digest.hexdigest()}))


def read_header(log: Path) -> Record:
    with log.open("rb") as file:
        first = file.readline(64 * BYTES_AT_ONCE)
    problem = "is not a farout change log, or its first line is damaged."
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        header: Record = json.loads(first)
        if header["format"] > FORMAT:
            problem = f"has format {header['format']}, from a newer farout. Upgrade to undo it."
        elif header["farout"] == "changes" and (
            "database" in header or all(map(_stays_inside, header["sha256"]))
        ):
            return header
    raise FormatError(f'"{log}" {problem}')


def checked_header(log: Path) -> Record:
    """Of a log that is there, and whole."""
    try:
        if not log.is_file():
            raise InputError(f'No change log "{log}". If it has moved, name it with --log.')
        header = read_header(log)
        _check_seal(log)
    except OSError as error:
        raise InputError(f'Cannot read "{log}": {error.strerror}.') from error
    return header


def _check_seal(log: Path) -> None:
    digest = hashlib.sha256()
    seal = len(line({"end": digest.hexdigest()}))
    left = log.stat().st_size - seal
    with log.open("rb") as file:
        while left > 0 and (block := file.read(min(left, BYTES_AT_ONCE))):
            digest.update(block)
            left -= len(block)
        if file.read() != line({"end": digest.hexdigest()}):
            raise FormatError(
                f'The change log "{log}" is damaged: it was cut short or edited. '
                "Undoing needs it exactly as it was written."
            )


def undoing_records(log: Path) -> Iterator[Record]:
    with log.open("rb") as file:
        yield from (json.loads(text) for text in file if text.startswith(UNDOING))


def files_of(output: Path, header: Record) -> dict[str, Path]:
    """Where each file that the log describes is now."""
    if "database" in header:
        raise FormatError(f'"{output}" is a file, and its log is that of a database.')
    return {name: output / name if header["folder"] else output for name in header["sha256"]}


def first_edited(output: Path, header: Record) -> Path | None:
    """A file of the output that is not as the log left it, if there is one."""
    for name, path in files_of(output, header).items():
        if not path.is_file() or sha256(path) != header["sha256"][name]:
            return path
    return None


def describes(log: Path, output: Path) -> bool:
    try:
        return first_edited(output, read_header(log)) is None
    except (FormatError, OSError):
        return False


def current_log(output: Path) -> Path:
    """The output's log. After a run that was killed while replacing it, that is the earlier log."""
    log = log_beside(output)
    earlier = previous_log(log)
    stranded = earlier.exists() and not describes(log, output) and describes(earlier, output)
    return earlier if stranded else log


def _stays_inside(name: str) -> bool:
    readings = (PurePosixPath(name), PureWindowsPath(name))
    return not any(path.root or ".." in path.parts for path in readings) and not Path(name).drive


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BYTES_AT_ONCE):
            yield block
