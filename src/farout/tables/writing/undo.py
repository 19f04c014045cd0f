"""The original table again, from a treated one and its change log."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import polars as pl

from farout.errors import FaroutError, FormatError, InputError, OptionError, OutputError
from farout.tables.changelog import log as logs
from farout.tables.changelog.publishing import refuse_as_folder, refuse_replacing, settle_folder
from farout.tables.database.address import as_database
from farout.tables.files.atomic import atomically, refuse_same, staging
from farout.tables.files.formats import (
    FORMATS,
    TEXT_FORMATS,
    extension,
    format_of,
    open_bytes,
    zipped,
)
from farout.tables.files.options import Reading
from farout.tables.files.packing import unpack_bytes
from farout.tables.files.stores import fetched, placed
from farout.tables.files.writer import Record
from farout.tables.patch import Patch
from farout.tables.text.editing import restore_text
from farout.tables.writing.remote import fetch_output, sent
from farout.tables.writing.treated import write_treated
from farout.tables.xlsx.sheet import restore_workbook
from farout.urls import in_store, no_file

if TYPE_CHECKING:
    from farout.tables.database.updating import Updated

MALFORMED = (
    LookupError,
    TypeError,
    ValueError,
    StopIteration,
    zlib.error,
    pl.exceptions.PolarsError,
)


@overload
def undo(
    cleaned: str | Path,
    restored: str | Path,
    *,
    log: str | Path | None = ...,
    overwrite: bool = ...,
) -> Path: ...
@overload
def undo(cleaned: Any, *, log: str | Path | None) -> "Updated": ...
def undo(
    cleaned: Any,
    restored: str | Path | None = None,
    *,
    log: str | Path | None = None,
    overwrite: bool = False,
) -> "Path | Updated":
    """Write the table that `cleaned` was made from to `restored`, and return that path.

    A CSV or JSON Lines file comes back byte for byte, and other formats value for value. `log` is
    the change log, if it is not beside `cleaned`. A file that was edited after it was written is
    refused, and so is replacing a different table at `restored`, unless `overwrite` allows it.

    If `cleaned` is a database, the rows that `log` records are restored in it, in one transaction.
    """
    log = None if log is None else Path(log).expanduser()
    if database := as_database(cleaned):
        from farout.tables.database.updating import undo_update

        if restored is not None or log is None:
            raise OptionError("A database is restored in place: name its --log, and no output.")
        return undo_update(database, log)
    if restored is None:
        if not (in_store(cleaned) or Path(cleaned).expanduser().exists()):
            raise InputError(no_file(cleaned))
        raise OptionError("Name the file or folder to write with -o RESTORED.")
    with (
        placed(cleaned) as (mirror, place),
        placed(restored, mirror) as (store, to),
        ExitStack() as stack,
    ):
        if mirror:
            fetch_output(mirror, place)
        log = stack.enter_context(fetched(log)) if log else logs.current_log(place)
        header = _checked_header(place, log)
        for path in (place, log, *logs.files_of(place, header).values()):
            refuse_same(to, path)
        if header["folder"] and place.resolve() in to.resolve().parents:
            raise OutputError(f'"{to}" would lie inside "{place}". Write it somewhere else.')
        with sent(store, to):
            _undo_files(place, to, log, header, overwrite)
    return Path(restored).expanduser()


def _undo_files(cleaned: Path, restored: Path, log: Path, header: Record, overwrite: bool) -> None:
    try:
        if header["folder"]:
            _restore_folder(
                logs.files_of(cleaned, header), logs.undoing_records(log), restored, overwrite
            )
        else:
            records = logs.undoing_records(log)
            with atomically(restored) as draft:
                _restore(cleaned, next(records), records, draft, rename=True)
                refuse_replacing(restored, draft, overwrite)
    except FaroutError:
        raise
    except MALFORMED as error:
        raise FormatError(f'The change log "{log}" cannot be followed ({error!r}).') from error


def _checked_header(cleaned: Path, log: Path) -> Record:
    try:
        if not cleaned.exists():
            raise InputError(no_file(cleaned))
        header = logs.checked_header(log)
        edited = logs.first_edited(cleaned, header)
    except OSError as error:
        raise InputError(f'Cannot read "{error.filename}": {error.strerror}.') from error
    if edited is not None:
        how = "edited" if edited.exists() else "removed"
        raise InputError(
            f'"{edited}" was {how} after farout wrote it, or "{log}" is the log of another table. '
            "Undoing needs it exactly as it was written."
        )
    return header


def _restore_folder(
    files: dict[str, Path], records: Iterator[Record], restored: Path, overwrite: bool
) -> None:
    refuse_as_folder(restored)
    with staging(restored) as folder:
        for output in records:
            cleaned, draft = files[output["output"]], folder / "output" / output["output"]
            draft.parent.mkdir(parents=True, exist_ok=True)
            _restore(cleaned, output, records, draft, rename=False)
        refuse_replacing(restored, folder / "output", overwrite)
        settle_folder(folder / "output", restored)


def _restore(
    cleaned: Path, output: Record, records: Iterator[Record], to: Path, *, rename: bool
) -> None:
    """Restore one file. If the user has named it, its name says the format and compression."""
    undos = (record["undo"] for record in islice(records, output["pieces"]))
    gzipped = zipped(to) if rename else output.get("gzip", False)
    original = output.get("original", None if output["kind"] == "values" else output["type"])
    as_it_was = original is not None and (not rename or _suits(to, original))
    if output["kind"] == "values" and not as_it_was:
        from farout.tables.writing.values_back import restore_values

        format = format_of(to) if rename else output["type"]
        restore_values(cleaned, output, undos, to, format, gzipped)
    elif output["kind"] == "copy" and not as_it_was:
        _convert_copy(output, undos, to)
    elif not as_it_was:
        raise OptionError(
            f'The original comes back as it was, a .{original} file, so "{to.name}" would be '
            f"misnamed. End the name in .{original}."
        )
    elif output["kind"] == "workbook":
        (only,) = undos
        restore_workbook(cleaned, only, to)
    else:
        with open_bytes(to, "wb", gzipped) as file:
            if output["kind"] == "text":
                restore_text(cleaned, output, undos, file)
            else:
                file.writelines(unpack_bytes(each["original"]) for each in undos)


def _convert_copy(output: Record, undos: Iterator[Record], to: Path) -> None:
    """The original, read as it was then, and written with no changes in the format of `to`."""
    from farout.tables.opening import open_path

    format_of(to)
    with tempfile.TemporaryDirectory(dir=to.parent) as folder:
        with (copy := Path(folder, f"original.{output['original']}")).open("wb") as file:
            file.writelines(unpack_bytes(each["original"]) for each in undos)
        source = open_path(copy, Reading.of_given(output["reading"]))
        unchanged = [lambda _: Patch()] * len(source.parts)
        draft = Path(folder, f"restored-{to.name}")
        write_treated(
            source, unchanged, draft, about={}, values_only=True, keys=lambda: output["keys"]
        )
        draft.replace(to)


def _suits(path: Path, format: str) -> bool:
    """Whether the name promises no other format. Delimited text counts as one format."""
    asked = FORMATS.get(extension(path), format).replace("tsv", "csv")
    return asked == format and not (zipped(path) and format not in TEXT_FORMATS)
