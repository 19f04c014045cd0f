"""Objects in S3, Google Cloud Storage and Azure, through PyArrow's file systems.

They are copied to and from a temporary folder. Every format and every guard then works on them
as on local files, and a table that is read in many passes crosses the network once.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from farout.errors import FaroutError, InputError, OptionError, OutputError, first_line
from farout.tables.files.scratch import Scratch
from farout.threads import on_threads
from farout.urls import in_store

DELTA_LOG = "_delta_log"
PATIENCE = timedelta(seconds=30)
_URL = re.compile(r"([A-Za-z][\w+.-]+):/")
_WILD = re.compile(r"[*?[]")


def file_system(scheme: str, bucket: str) -> Any:
    """With the credentials that each cloud's own tools would find."""
    from pyarrow import fs

    setting = os.environ.get
    if scheme == "gs":
        return fs.GcsFileSystem(retry_time_limit=PATIENCE)
    if scheme == "az":
        if not (account := setting("AZURE_STORAGE_ACCOUNT_NAME")):
            raise OptionError("Name the storage account in AZURE_STORAGE_ACCOUNT_NAME.")
        key, token = setting("AZURE_STORAGE_ACCOUNT_KEY"), setting("AZURE_STORAGE_SAS_TOKEN")
        return fs.AzureFileSystem(account, account_key=key, sas_token=None if key else token)
    if endpoint := setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL"):
        return fs.S3FileSystem(endpoint_override=endpoint)
    return fs.S3FileSystem(region=fs.resolve_s3_region(bucket))


class Mirror:
    """A temporary folder in which s3://bucket/key is s3/bucket/key."""

    def __init__(self) -> None:
        self.scratch = Scratch()
        self._root = self.scratch.new("").resolve()
        self._systems: dict[tuple[str, str], Any] = {}

    def place(self, path: str | Path) -> Path:
        """Where an object's copy goes."""
        scheme, _, key = str(in_store(path)).partition("://")
        if not key or "@" in key.partition("/")[0] or ".." in PurePosixPath(key).parts:
            raise OptionError(
                f"Name an object as {scheme}://BUCKET/KEY. Credentials come from the environment."
            )
        return self._root / scheme / key

    def url(self, place: Path) -> str:
        return place.relative_to(self._root).as_posix().replace("/", "://", 1)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Messages name the objects, and not their copies."""
        try:
            yield
        except FaroutError as error:
            root = re.escape(f"{self._root}{os.sep}")
            error.args = (re.sub(rf"{root}(\w+)[/\\]", r"\1://", str(error.args[0])),)
            raise

    def listed(self, place: Path) -> list[Path]:
        """The object of this name, or else those in the folder of this name."""
        from pyarrow import fs

        with self._reaching(place, InputError) as (system, key):
            if "/" in key and system.get_file_info(key).is_file:
                return [place]
            found = system.get_file_info(fs.FileSelector(key, allow_not_found=True, recursive=True))
        scheme = self.url(place).partition(":")[0]
        return [self.place(f"{scheme}://{each.path}") for each in found if each.is_file]

    def is_delta(self, place: Path) -> bool:
        with suppress(InputError), self._reaching(place / DELTA_LOG, InputError) as (system, key):
            return bool(system.get_file_info(key).type.name == "Directory")
        return False

    def fetch_table(self, place: Path) -> None:
        """An object, a folder, or what a glob matches."""
        fixed = Path(*takewhile(lambda name: not _WILD.search(name), place.parts))
        if len(fixed.parts) < len(self._root.parts) + 2:
            raise OptionError(f"{self.url(place)} must name one bucket.")
        every = self.listed(fixed)
        self.fetch(every if fixed == place else (each for each in every if _matches(each, place)))
        # The files of a Delta table include deleted rows, so its mark is copied too.
        for mark in {
            folder for each in every for folder in each.parents if folder.name == DELTA_LOG
        }:
            mark.mkdir(parents=True, exist_ok=True)
        if every != [place]:
            self.mark_delta_above(fixed)

    def mark_delta_above(self, place: Path) -> None:
        for folder in place.parents:
            if self._root in folder.parent.parents and self.is_delta(folder):
                (folder / DELTA_LOG).mkdir(parents=True, exist_ok=True)

    def fetch(self, places: Iterable[Path]) -> None:
        list(on_threads(lambda place: self._copy(place, upload=False), list(places), "Fetching"))

    def send(self, places: Iterable[Path]) -> None:
        """Each object appears whole or not at all."""
        list(on_threads(lambda place: self._copy(place, upload=True), list(places), "Sending"))

    def delete(self, places: Collection[Path]) -> None:
        for place in places:
            with self._reaching(place, OutputError) as (system, key):
                system.delete_file(key)

    def _copy(self, place: Path, upload: bool) -> None:
        from pyarrow import fs

        with self._reaching(place, OutputError if upload else InputError) as (system, key):
            place.parent.mkdir(parents=True, exist_ok=True)
            ends = [(str(place), fs.LocalFileSystem()), (key, system)]
            (source, reading), (target, writing) = ends if upload else reversed(ends)
            fs.copy_files(source, target, source_filesystem=reading, destination_filesystem=writing)

    @contextmanager
    def _reaching(self, place: Path, error: type[FaroutError]) -> Iterator[tuple[Any, str]]:
        """The file system, and the object's name in it."""
        import pyarrow as pa

        scheme, bucket, *key = place.relative_to(self._root).parts
        try:
            if (scheme, bucket) not in self._systems:
                self._systems[scheme, bucket] = file_system(scheme, bucket)
            yield self._systems[scheme, bucket], "/".join([bucket, *key])
        except (OSError, pa.ArrowException) as fault:
            reason = first_line(fault)
            verb = "write" if error is OutputError else "read"
            raise error(f"Cannot {verb} {self.url(place)}: {reason}.") from None


def _matches(file: Path, pattern: Path) -> bool:
    """Whether the glob may match the file or a folder above it. The copies are globbed again."""
    names = zip(file.parts, takewhile("**".__ne__, pattern.parts), strict=False)
    enough = len(file.parts) >= len(pattern.parts) - pattern.parts.count("**")
    return file == pattern or (enough and all(fnmatchcase(*pair) for pair in names))


def refuse_url(path: str | Path) -> None:
    """Raise if it is the URL of anything but an object. The message leaves out any password."""
    if (url := _URL.match(str(path))) and not (in_store(path) or Path(url[0]).exists()):
        raise OptionError(
            f"A {url[1]}:// URL cannot stand for a file. To change a database, use --update."
        )


@contextmanager
def placed(path: str | Path, mirror: Mirror | None = None) -> Iterator[tuple[Mirror | None, Path]]:
    """A local path as it is; or for an object, this mirror or a new one, and its place there."""
    if not in_store(path):
        refuse_url(path)
        yield None, Path(path).expanduser()
        return
    mirror = mirror or Mirror()
    (place := mirror.place(path)).parent.mkdir(parents=True, exist_ok=True)
    with mirror.explained():
        yield mirror, place


@contextmanager
def fetched(path: str | Path) -> Iterator[Path]:
    """A local file as it is, or a copy of an object, which is absent if the object is."""
    with placed(path) as (mirror, place):
        if mirror:
            mirror.fetch({place}.intersection(mirror.listed(place)))
        yield place
