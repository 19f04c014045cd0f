"""The cleaned table from the page: the very one that `clean --decisions` writes."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from farout.errors import OptionError
from farout.result import Cleaned, Result
from farout.tables.changelog.log import log_beside
from farout.tables.files.formats import FORMATS, extension, zipped
from farout.tables.source import Source
from farout.tables.writing.treated import Written
from farout.treatment.decisions import DecisionsLike


def cleaned_by(result: Result, decisions: DecisionsLike) -> Cleaned:
    return Result(result.prepared, result.fitted, decisions).clean()


def export(
    result: Result, decisions: DecisionsLike, folder: Path, values_only: bool = False
) -> Written:
    """Writes the table and its change log into a folder, under a name that is not yet taken."""
    cleaned, source = cleaned_by(result, decisions), result.table.source
    stem, own = _name_parts(source)
    if own is not None:
        with suppress(OptionError):  # The extension names no format that can be written.
            return cleaned.write(_free(folder, stem, own), values_only=values_only)
    usual = ".xlsx" if hasattr(source, "sheet") else ".csv"
    return cleaned.write(_free(folder, stem, usual), values_only=values_only)


def _free(folder: Path, stem: str, suffix: str) -> Path:
    marks: Iterable[str] = ("" if copy == 1 else f"-{copy}" for copy in count(1))
    paths = (folder / f"{stem}.clean{mark}{suffix}" for mark in marks)
    return next(path for path in paths if not (path.exists() or log_beside(path).exists()))


def _name_parts(source: Source) -> tuple[str, str | None]:
    """The input's stem, and the extension to try first."""
    paths = list(dict.fromkeys(part.path for part in source.parts))
    if (path := paths[0]) is None:
        return "table", None
    suffix = extension(path) + ".gz" * zipped(path)
    stem = path.name[: len(path.name) - len(suffix)] if len(paths) == 1 else "table"
    # Parts are joined into one file only under the name of a format.
    usable = getattr(source, "folder", None) is None or extension(path) in FORMATS
    return stem, suffix if usable else None
