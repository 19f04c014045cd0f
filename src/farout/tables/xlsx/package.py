"""A workbook as what it is on disk: a zip of XML parts that point at each other."""

import posixpath
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element

from farout.tables.xlsx.markup import local, named, parse, serialise

WORKBOOK = "xl/workbook.xml"


class Package:
    """The parts of a workbook, with replacements that are kept aside until it is saved."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.changed: dict[str, bytes | None] = {}
        """The new content of each changed part, or None for one that is removed."""

    def open(self, name: str) -> IO[bytes]:
        return self.archive.open(name)

    def read(self, name: str) -> Element:
        with self.open(name) as part:
            return parse(part)

    @contextmanager
    def editing(self, name: str) -> Iterator[Element]:
        """The part's XML, to change in place. A part is edited once."""
        root = self.read(name)
        before = serialise(root)
        yield root
        if (after := serialise(root)) != before:
            self.changed[name] = after

    def related(self, name: str, kind: str) -> dict[str, str]:
        """The parts of one kind, such as "table", that a part points at, by their ids."""
        if _links_of(name) not in self.archive.namelist():
            return {}
        folder = posixpath.dirname(f"/{name}")
        return {
            link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"]))[1:]
            for link in self.read(_links_of(name))
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def sheets(self) -> dict[str, str]:
        """Each worksheet's part, by the name on its tab."""
        parts = self.related(WORKBOOK, "worksheet")
        return {
            sheet.attrib["name"]: parts[value]
            for sheet in named(self.read(WORKBOOK), "sheet")
            for key, value in sheet.items()
            if local(key) == "id" and value in parts
        }

    def forget_calculation_order(self) -> None:
        """Excel rebuilds this list of formula cells, and calls a file with a stale one damaged."""
        for link_id, name in self.related(WORKBOOK, "calcChain").items():
            self.changed[name] = None
            with self.editing(_links_of(WORKBOOK)) as links:
                links[:] = [link for link in links if link.get("Id") != link_id]
            with self.editing("[Content_Types].xml") as types:
                types[:] = [entry for entry in types if entry.get("PartName") != f"/{name}"]

    def save(self, path: Path) -> None:
        copy_package(self.archive, path, self.archive.namelist(), self.changed)


def copy_package(
    archive: zipfile.ZipFile, path: Path, names: Sequence[str], changed: Mapping[str, bytes | None]
) -> None:
    """Write the named parts, from `changed` if they are there and else from the archive."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in dict.fromkeys(names):
            if name not in changed:
                with archive.open(name) as old, copy.open(name, "w") as new:
                    shutil.copyfileobj(old, new)
            elif (content := changed[name]) is not None:
                with copy.open(name, "w") as new:
                    new.write(content)


def _links_of(name: str) -> str:
    folder, file = posixpath.split(name)
    return f"{folder}/_rels/{file}.rels"
