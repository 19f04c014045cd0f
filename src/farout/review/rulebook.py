"""A review's rules file: what it holds, and the scan that it gives."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from farout.errors import FormatError, OutputError
from farout.report.phrases import excerpt
from farout.requiring import require_count
from farout.result import Result
from farout.tables.files.atomic import atomically, refuse_inputs
from farout.tables.layout import as_names
from farout.text import listed

CONDITIONAL = ("fine", "impossible")
"""The keys of a column that its `where` limits."""
LISTED_KINDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys((*CONDITIONAL, "unique"), list),
    "missing": (int, float),
    "checks": Mapping,
}
"""The keys that may hold a list of rules, with the type of each rule in such a list."""


class Rulebook:
    def __init__(self, path: Path, result: Result) -> None:
        self._path, self._prepared = path, result.prepared
        given = result.prepared.asked.get("rules")
        if isinstance(given, str | os.PathLike):
            own = Path(given).resolve() == path.resolve()
            given = None if own else _parsed(Path(given).read_bytes(), Path(given))
        self._others: Mapping[str, Any] = given or {}
        """Rules of the first scan that this file does not hold."""

    def content(self) -> bytes | None:
        try:
            return self._path.read_bytes() if self._path.exists() else None
        except OSError as error:
            raise OutputError(f"Cannot read {self._path}: {error.strerror}.") from None

    def write(self, content: bytes | None) -> None:
        """None removes the file."""
        refuse_inputs(self._path, self._prepared.table.source)
        if content is None:
            self._path.unlink()
            return
        with atomically(self._path) as draft:
            draft.write_bytes(content)

    def scanned(self, content: bytes | None) -> Result:
        """The table under the rules that a file with this content gives."""
        rules = _merged(self._others, _parsed(content, self._path))
        prepared = self._prepared.under(rules or None)
        return Result(prepared, prepared.fit_to_scan())

    def listed(self) -> list[str]:
        """A sentence for each rule in the file."""
        return [_said(*entry) for entry in _entries(_parsed(self.content(), self._path))]

    def without(self, number: int) -> bytes:
        """The file's content without one of those rules, and with all else as it was written."""
        import tomlkit

        content = self.content() or b""
        document = tomlkit.parse(content.decode("utf-8-sig"))
        entries = list(_entries(document))
        require_count("rule", -1 if number is None else number, 0, len(entries) - 1)
        _, section, key, at = entries[number]
        if at is None or len(section[key]) == 1:
            del section[key]
        else:
            del section[key][at]
        if "where" in section and section.keys().isdisjoint(CONDITIONAL):
            del section["where"]
        return tomlkit.dumps(document).encode()


def _entries(rules: Mapping[str, Any]) -> Iterator[tuple[str | None, Any, str, int | None]]:
    """Each rule: its column if it has one, the table and key that hold it, and its place in their
    list, or None if it is written without one."""
    sections: list[tuple[str | None, Any]] = [
        (name, section)
        for name, own in rules.get("columns", {}).items()
        for section in (own if isinstance(own, list) else [own])
    ]
    for name, section in [*sections, (None, rules)]:
        for key, held in section.items():
            kind = LISTED_KINDS.get(key)
            if kind and isinstance(held, list) and all(isinstance(each, kind) for each in held):
                yield from ((name, section, key, at) for at in range(len(held)))
            elif key not in ("format", "columns", "where"):
                yield name, section, key, None


def _said(name: str | None, section: Any, key: str, at: int | None) -> str:
    entry = section[key] if at is None else section[key][at]
    if key in ("fine", "impossible"):
        said = f"{entry[0]} to {entry[-1]} is {key}"
    elif key == "missing":
        said = f"{entry} stands for missing"
    elif key == "unique":
        said = f"No two rows share their {listed(list(as_names(entry)))}"
    elif key == "checks":
        said = f"Check: {entry['holds']}"
    else:
        said = f"{key} = {json.dumps(entry)}"
    where = (entry if key == "checks" else section if key in CONDITIONAL else {}).get("where")
    return f"{excerpt(name or '')}: " * bool(name) + said + f", where {where}" * bool(where)


def _parsed(content: bytes | None, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise FormatError(f"{path.name} is not TOML in UTF-8: {error}.") from None


def _merged(first: Any, second: Any) -> Any:
    """Tables are merged and lists joined. Of two other values, the second stands."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{key: _merged(first.get(key), each) for key, each in second.items()}}
    if isinstance(first, list | tuple) and isinstance(second, list):
        return [*first, *(each for each in second if each not in first)]
    return second
