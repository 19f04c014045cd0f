"""Adding to a rules file, which keeps all that it holds: its comments, order and layout."""

import codecs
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
    import tomlkit

    content = f"format = {FORMAT}\n".encode() if content is None else content
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    try:
        document = tomlkit.parse(content.decode("utf-8-sig").replace("\r\n", "\n"))
    except ValueError as error:
        raise FormatError(f"The rules are not TOML in UTF-8: {error}.") from None
    for column, key, entry in amendments:
        _add(_section(document, column, names), key, entry)
        document = tomlkit.parse(tomlkit.dumps(document))
    newline = "\r\n" if b"\r\n" in content else "\n"
    return mark + tomlkit.dumps(document).replace("\n", newline).encode()


def _section(document: Any, column: str, names: Sequence[str]) -> Any:
    """The column's table of what holds in every row, which is made if there is none."""
    import tomlkit
    from tomlkit.items import AoT, Array, InlineTable

    if "columns" not in document:
        document["columns"] = tomlkit.table(is_super_table=True)
    columns = document["columns"]
    inline = isinstance(columns, InlineTable)
    name = next((key for key in columns if match_name(key, names, "the table") == column), column)
    if name not in columns:
        columns[name] = tomlkit.inline_table() if inline else tomlkit.table()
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
