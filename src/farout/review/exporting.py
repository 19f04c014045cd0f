"""The cleaned table from the page: the very one that `clean --decisions` writes."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from farout.errors import FaroutError
from farout.result import Cleaned, Result
from farout.tables.changelog.log import log_beside
from farout.tables.database.reading import DatabaseSource
from farout.tables.database.updating import updatable
from farout.tables.files.formats import extension, zipped
from farout.tables.source import Source
from farout.tables.writing.naming import usual_ending
from farout.tables.writing.treated import Written
from farout.treatment.decisions import DecisionsLike


def cleaned_by(result: Result, decisions: DecisionsLike) -> Cleaned:
    return Result(result.prepared, result.fitted, decisions).clean()


def export(
    result: Result,
    decisions: DecisionsLike,
    folder: Path,
    values_only: bool = False,
    script: bool = False,
) -> Written:
    """Writes the table, or a SQL `script` for its database, and the change log into a folder, under
    a name that is not yet taken."""
    cleaned, source = cleaned_by(result, decisions), result.table.source
    path = _free(folder, _stem(source), ".sql" if script else usual_ending(source))
    if not script:
        return cleaned.write(path, values_only=values_only)
    _, log, notes = cleaned.write_sql(path)
    return Written(path, log, notes)


def takes_script(source: Source) -> bool:
    with suppress(FaroutError):
        return bool(updatable(source))
    return False


def _free(folder: Path, stem: str, suffix: str) -> Path:
    marks: Iterable[str] = ("" if copy == 1 else f"-{copy}" for copy in count(1))
    paths = (folder / f"{stem}.clean{mark}{suffix}" for mark in marks)
    return next(path for path in paths if not (path.exists() or log_beside(path).exists()))


def _stem(source: Source) -> str:
    paths = list(dict.fromkeys(part.path for part in source.parts))
    if isinstance(source, DatabaseSource) and source.home:
        return source.home.name
    if (path := paths[0]) is None or len(paths) > 1:
        return "table"
    named = source.home or path
    return named.name[: len(named.name) - len(extension(named) + ".gz" * zipped(named))]
