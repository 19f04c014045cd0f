"""A table and its change log in an object store: written in a mirror, and then sent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from farout.tables.changelog.log import current_log, log_beside, previous_log
from farout.tables.files.stores import Mirror


def fetch_output(mirror: Mirror, place: Path) -> list[Path]:
    """Copies what is there, with its logs, and gives the names of it all."""
    log = log_beside(place)
    logs, objects = mirror.listed(log) + mirror.listed(previous_log(log)), mirror.listed(place)
    if logs or objects == [place]:
        mirror.fetch(logs + objects)
    # A folder without a log is no output of farout's, and its names suffice to refuse it.
    for each in () if logs else objects:
        each.parent.mkdir(parents=True, exist_ok=True)
        each.touch()
    return logs + objects


@contextmanager
def sent(mirror: Mirror | None, place: Path) -> Iterator[None]:
    """What the block leaves at `place` replaces the objects there. As on a disk, the log goes
    first, and an earlier one waits beside it meanwhile. Without a mirror, nothing is sent."""
    if mirror is None:
        yield
        return
    log = log_beside(place)
    waiting = previous_log(log)
    try:
        before = fetch_output(mirror, place)
        earlier = current_log(place).read_bytes() if log in before else None
        yield
        files = [each for each in place.rglob("*") if each.is_file()] if place.is_dir() else [place]
        if earlier is not None:
            before.append(waiting)
            waiting.write_bytes(earlier)
            mirror.send([waiting])
        mirror.send([log] if log.exists() else [])
        mirror.send(files)
        mirror.delete(set(before) - {log, *files})
    finally:
        shutil.rmtree(place, ignore_errors=True)
        for each in (place, log, waiting):
            each.unlink(missing_ok=True)
