"""Adding to a rules file, which keeps all that it holds: its comments, order and layout."""

import codecs
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from farout.errors import FormatError
from farout.rules.reading import FORMAT
from farout.tables.layout import match_name


class Amendment(NamedTuple):
    column: str
    key: Literal["fine", "missing"]
    entry: float | tuple[float, float]
    """A range that is fine, or a code for missing."""


def amended(content: bytes | None, amendments: Iterable[Amendment], names: Sequence[str]) -> bytes:
    """A rules file's content, or None for a new one, with these added. `names` are the table's."""
    content = f"format = {FORMAT}\n".encode() if content is None else content
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        for column, key, entry in amendments:
            known = tomllib.loads(text).get("columns", {})
            own = (each for each in known if match_name(each, names, "the table") == column)
            text = _with(text, Amendment(next(own, column), key, entry))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise FormatError(f"The rules are not TOML in UTF-8: {error}.") from None
    return mark + text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()


def _with(text: str, amendment: Amendment) -> str:
    """The column is spelled as the file spells it."""
    import tomlkit
    from tomlkit.items import InlineTable

    name, key, entry = amendment
    document: Any = tomlkit.parse(text)
    if name not in (columns := document.get("columns", {})):
        if isinstance(columns, InlineTable):
            columns[name] = tomlkit.inline_table()
        else:  # At the end, where a new table cannot take in the keys that follow it.
            header = f"[columns.{tomlkit.key(name).as_string()}]"
            document = tomlkit.parse(text.removesuffix("\n") + f"\n\n{header}\n")
    _add(_section(document["columns"], name), key, entry)
    changed = tomlkit.dumps(document)
    if _all_but(name, changed) != _all_but(name, text):
        raise FormatError(
            f'Cannot add to the rules for "{name}" without changing others. Edit them.'
        )
    return changed


def _all_but(name: str, text: str) -> dict[str, Any]:
    rules = tomllib.loads(text)
    rules.setdefault("columns", {}).pop(name, None)
    return rules


def _section(columns: Any, name: str) -> Any:
    """The column's table of what holds in every row, which is made if all have a `where`."""
    import tomlkit
    from tomlkit.items import AoT, Array, InlineTable

    if not isinstance(own := columns[name], list):
        if "where" not in own:
            return own
        several = tomlkit.array() if isinstance(own, InlineTable) else tomlkit.aot()
        several.append(own)
        columns[name] = own = several
    assert isinstance(own, AoT | Array)
    if all("where" in each for each in own):
        own.append(tomlkit.table() if isinstance(own, AoT) else tomlkit.inline_table())
    return next(each for each in own if "where" not in each)


def _add(section: Any, key: str, entry: float | tuple[float, float]) -> None:
    import tomlkit

    new = [*map(_plain, entry)] if isinstance(entry, tuple) else _plain(entry)
    held = section.get(key, [])
    if key not in section:
        section[key] = [new]
    elif isinstance(held, list) and all(isinstance(e, list) == (key == "fine") for e in held):
        held.extend([new] * (new not in held))
    else:  # One code or one range, written without the list around it.
        wrapped = tomlkit.array(f"[{held.as_string()}]")
        wrapped.append(new)
        section[key] = wrapped


def _plain(number: float) -> float:
    return int(number) if abs(number) < 1e15 and number == int(number) else number
