"""A treated table written beside its change log, a part at a time."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from io import BufferedWriter
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from farout.tables.cells.totals import read_with_totals
from farout.tables.changelog.changes import change_lines
from farout.tables.changelog.log import line, log_beside, sha256, write_log
from farout.tables.changelog.publishing import publish
from farout.tables.files.atomic import Draft, flush, staging
from farout.tables.files.stores import placed
from farout.tables.files.writer import DIGEST, Patched, Record, Writer
from farout.tables.partitions import unwrapped
from farout.tables.patch import Patch
from farout.tables.source import Part, Source
from farout.tables.text.editing import WRITTEN_AT_ONCE, Stretches, TextWriter
from farout.tables.writing.choice import Keys
from farout.tables.writing.outputs import Destination, Output, plan_outputs, refuse_bad_output
from farout.tables.writing.remote import sent
from farout.threads import Mapper, Observer, on_threads
from farout.urls import in_store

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
    digest: str | None
    text: Stretches = ()
    """In place of the file of data, if it has yet to be written."""


class _File(NamedTuple):
    output: Output
    pieces: list[_Piece]


def write_treated(
    source: Source,
    patchers: Sequence[Patcher],
    out: str | Path,
    *,
    about: Mapping[str, object],
    mapper: Mapper = on_threads,
    values_only: bool = False,
    overwrite: bool = False,
    keys: Keys = tuple,
    observer: Observer | None = None,
) -> Written:
    """Write the source to `out` with each part patched, and the change log beside it.

    `patchers[i]` gives the patch for the rows of `source.parts[i]`, and `about` goes in the log's
    header. All reading and writing of data is work for `mapper`, which returns only file names.
    The `observer` looks at each `Patched` part.
    """
    named = Path(in_store(out) or out).expanduser()
    if in_store(out):  # Before anything is fetched, or cleared from the mirror.
        refuse_bad_output(source, out, values_only)
    with ExitStack() as stack:
        mirror, out = stack.enter_context(placed(out, getattr(source, "mirror", None)))
        stack.enter_context(sent(mirror, out))
        plan = plan_outputs(source, out, values_only, keys, mapper)
        indexed = plan.folder and source.index
        if indexed and any(mapper(_drops_rows, list(zip(source.parts, patchers, strict=True)))):
            plan = plan_outputs(source, out, values_only, keys, mapper, ranges=False)
        folder = stack.enter_context(staging(out, for_workers=mapper is not on_threads))
        tasks = _tasks(source, plan, patchers, folder)
        direct = mapper is on_threads and _can_append(plan)
        work = partial(_write_piece, observer.look if observer else None, direct)
        pairs = mapper(work, tasks, "Writing")
        made = observer.noting(pairs) if observer else (piece for piece, _ in pairs)
        pieces, joined = _appended(made, folder) if direct else (list(made), [])
        files = [_File(output, [pieces[at] for at in output.parts]) for output in plan.outputs]
        drafts, digests = {}, {}
        joined = joined or list(mapper(_join, files, "Joining"))
        for file, (draft, digest) in zip(files, joined, strict=True):
            drafts[file.output.name], digests[file.output.name] = draft, digest
        header = {"source": source.name, "rows": source.rows, **about}
        header |= {"folder": plan.folder, "sha256": digests}
        (log,) = mapper(partial(_join_log, header, files), [folder])
        publish(_gathered(drafts, folder) if plan.folder else drafts[out.name], log, out, overwrite)
    notes = [*plan.notes, *(note for piece in pieces for note in piece.notes)]
    return Written(named, log_beside(named), list(dict.fromkeys(notes)))


def _drops_rows(job: tuple[Part, Patcher]) -> bool:
    part, patcher = job
    return len(patcher(part.read()).drop.rows) > 0


def _tasks(
    source: Source, plan: Destination, patchers: Sequence[Patcher], folder: Path
) -> list[_Task]:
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


def _write_piece(
    look: Callable[[Patched], Any] | None, direct: bool, task: _Task
) -> tuple[_Piece, Any]:
    frame = read_with_totals(task.part)
    patched = Patched(unwrapped(task.part), frame, task.patcher(frame), task.first, task.last)
    data, log = _fresh(task.folder), _fresh(task.folder)
    text: Stretches = ()
    if direct and isinstance(task.writer, TextWriter):
        text, undo, notes = task.writer.edited(patched)
    else:
        undo, notes = task.writer.write(patched, data)
    digest = undo.pop(DIGEST, None)
    with log.open("wb") as lines:
        lines.writelines(change_lines(patched, task.first_row, task.file))
        lines.write(line({"undo": undo}))
    added = patched.patch.added
    piece = _Piece(data, log, [] if added is None else added.columns, notes, digest, text)
    return piece, look(patched) if look else None


def _can_append(plan: Destination) -> bool:
    writer = plan.outputs[0].writer
    return len(plan.outputs) == 1 and isinstance(writer, TextWriter) and not writer.gzipped


def _appended(made: Iterable[_Piece], folder: Path) -> tuple[list[_Piece], list[tuple[Path, str]]]:
    """Each piece's text goes straight to the one file, while the next pieces are being made."""
    pieces = []
    with Draft(path := _fresh(folder)) as draft, BufferedWriter(draft, WRITTEN_AT_ONCE) as file:
        for piece in made:
            file.writelines(piece.text)
            pieces.append(piece._replace(text=()))
    return pieces, [(path, draft.sha256)]


def _join(file: _File) -> tuple[Path, str]:
    pieces = [piece.data for piece in file.pieces]
    draft = file.output.writer.join(pieces, _fresh(pieces[0].parent))
    if draft == pieces[0] and (known := file.pieces[0].digest):
        flush(draft)
        return draft, known
    # The digest is worked out while the disk is waited for.
    steps: list[Callable[[Path], Any]] = [flush, sha256]
    _, digest = on_threads(lambda step: step(draft), steps)
    return draft, digest


def _join_log(header: Record, files: Sequence[_File], folder: Path) -> Path:
    body: list[Record | Path] = []
    for output, pieces in files:
        about = {"output": output.name, "pieces": len(pieces), "added": pieces[0].added}
        body += [about | output.writer.describe(), *(piece.log for piece in pieces)]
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
