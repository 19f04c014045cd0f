"""A treated table written beside its change log, a part at a time."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from farout.tables.patch import Patch
from farout.tables.source import Part, Source
from farout.tables.writing.atomic import flush, staging
from farout.tables.writing.changes import change_lines
from farout.tables.writing.log import line, log_beside, sha256, write_log
from farout.tables.writing.outputs import Output, Plan, plan_outputs
from farout.tables.writing.publishing import publish
from farout.tables.writing.writer import Patched, Record, Writer
from farout.threads import Mapper, on_threads

Patcher: TypeAlias = Callable[[pl.DataFrame], Patch]


class Written(NamedTuple):
    path: Path
    log: Path
    notes: list[str]


class _Task(NamedTuple):
    writer: Writer
    part: Part
    patcher: Patcher
    first_row: int
    first: bool
    last: bool
    file: str | None
    folder: Path


class _Piece(NamedTuple):
    data: Path
    log: Path
    added: list[str]
    notes: list[str]


def write_treated(
    source: Source,
    patchers: Sequence[Patcher],
    out: str | Path,
    *,
    about: Mapping[str, object],
    mapper: Mapper = on_threads,
    values_only: bool = False,
) -> Written:
    """Write the source to `out` with each part patched, and the change log beside it.

    `patchers[i]` gives the patch for the rows of `source.parts[i]`, and `about` goes in the log's
    header. All reading and writing of data is work for `mapper`, which returns only file names.
    """
    out = Path(out).expanduser()
    plan = plan_outputs(source, out, values_only)
    with staging(out) as folder:
        done = iter(list(mapper(_write_piece, _tasks(source, plan, patchers, folder), "Writing")))
        pieces = [list(islice(done, len(output.parts))) for output in plan.outputs]
        joins = [
            (o.writer, [p.data for p in own]) for o, own in zip(plan.outputs, pieces, strict=True)
        ]
        files = dict(
            zip((o.name for o in plan.outputs), mapper(_join, joins, "Joining"), strict=True)
        )
        header = {"source": source.name, "rows": source.rows, **about, "folder": plan.folder}
        header["sha256"] = {name: digest for name, (_, digest) in files.items()}
        body = [
            entry for pair in zip(plan.outputs, pieces, strict=True) for entry in _entries(*pair)
        ]
        (log,) = mapper(_join_log, [(header, body, folder)])
        drafts = {name: path for name, (path, _) in files.items()}
        publish(_gathered(drafts, folder) if plan.folder else drafts[out.name], log, out)
    notes = [note for own in pieces for piece in own for note in piece.notes]
    return Written(out, log_beside(out), list(dict.fromkeys([*plan.notes, *notes])))


def _tasks(source: Source, plan: Plan, patchers: Sequence[Patcher], folder: Path) -> list[_Task]:
    first_rows = list(accumulate((part.rows for part in source.parts), initial=0))
    return [
        _Task(
            output.writer,
            source.parts[at],
            patchers[at],
            first_rows[at],
            first=at == output.parts[0],
            last=at == output.parts[-1],
            file=plan.origins[at],
            folder=folder,
        )
        for output in plan.outputs
        for at in output.parts
    ]


def _fresh(folder: Path) -> Path:
    """A name of its own for each attempt, since a worker given up for dead may still be writing."""
    return folder / uuid.uuid4().hex


def _write_piece(task: _Task) -> _Piece:
    frame = task.part.read()
    patched = Patched(task.part, frame, task.patcher(frame), task.first, task.last)
    data, log = _fresh(task.folder), _fresh(task.folder)
    undo, notes = task.writer.write(patched, data)
    with log.open("wb") as lines:
        lines.writelines(change_lines(patched, task.first_row, task.file))
        lines.write(line({"undo": undo}))
    added = patched.patch.added
    return _Piece(data, log, [] if added is None else added.columns, notes)


def _join(job: tuple[Writer, list[Path]]) -> tuple[Path, str]:
    writer, pieces = job
    file = writer.join(pieces, _fresh(pieces[0].parent))
    flush(file)
    return file, sha256(file)


def _entries(output: Output, pieces: list[_Piece]) -> list[Record | Path]:
    about = {"output": output.name, "pieces": len(pieces), "added": pieces[0].added}
    return [about | output.writer.describe(), *(piece.log for piece in pieces)]


def _join_log(job: tuple[Record, list[Record | Path], Path]) -> Path:
    header, body, folder = job
    write_log(log := _fresh(folder), header, body)
    flush(log)
    return log


def _gathered(drafts: Mapping[str, Path], folder: Path) -> Path:
    """The files under their own names in one folder."""
    gathered = folder / "output"
    for name, draft in drafts.items():
        (gathered / name).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(gathered / name)
    return gathered
