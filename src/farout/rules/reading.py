"""Rules from a TOML file. A mistake is reported by its key."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from farout.engine.table import Table
from farout.errors import FaroutError, FormatError, OptionError, hint
from farout.methods.protocol import Method
from farout.methods.registry import method_class, resolve
from farout.requiring import require_choice
from farout.rules.rule import TREATMENTS, Bounds, Rule
from farout.tables.layout import ROLES, match_name

FORMAT = 1
BOUND_KEYS = ("min", "max", "impossible", "fine", "missing")
KEYS = (*BOUND_KEYS, "role", "method", "treat")

RulesLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None


def rules_for(rules: RulesLike, table: Table) -> tuple[Rule, ...]:
    """The rules, checked against the table and with its own spelling of column names."""
    if rules is None:
        return ()
    if not isinstance(rules, Mapping | str | os.PathLike):
        raise OptionError(f"Rules are a TOML file or a dictionary, not {rules!r}.")
    called = "the rules" if isinstance(rules, Mapping) else Path(rules).name
    document = rules if isinstance(rules, Mapping) else _loaded(Path(rules))
    for key in document:
        with _at(called, key):
            _known(key, ("format", "columns"))
    with _at(called, "format"):
        if document.get("format", FORMAT) != FORMAT:
            raise OptionError(f"This farout reads format {FORMAT}. Upgrade it to read newer rules.")
    with _at(called, "columns"):
        columns = _table(document.get("columns", {}))
    found: dict[str, Rule] = {}
    for name, entries in columns.items():
        with _at(called, f"columns.{name}"):
            column = match_name(name, table.source.schema, table.source.name)
            if column in found:
                raise OptionError(f'"{column}" already has rules.')
            entries = _table(entries)
        found[column] = _rule(column, entries, table, called, f"columns.{name}")
    return tuple(found.values())


def _loaded(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise FormatError(f"Cannot read the rules in {path}: {error.strerror}.") from None
    except ValueError as error:
        raise FormatError(f"{path.name} is not TOML in UTF-8: {error}.") from None


@contextmanager
def _at(called: str, key: str) -> Iterator[None]:
    try:
        yield
    except FaroutError as error:
        raise FormatError(f"In {called}, at {key}: {error}") from None


def _rule(column: str, entries: Mapping[str, Any], table: Table, called: str, at: str) -> Rule:
    with _at(called, f"{at}.method"):
        chosen = _column_method(entries["method"]) if "method" in entries else None
    options = [each.name for each in fields(chosen)] if chosen else []
    read: dict[str, Any] = {}
    for key, value in entries.items():
        with _at(called, f"{at}.{key}"):
            _known(key, [*KEYS, *options])
            if key in (*BOUND_KEYS, "method") and not table.is_numeric(column):
                raise OptionError(f'"{column}" does not hold numbers.')
            if chosen and key in options:
                resolve(chosen.name, {key: value})
            read[key] = _READERS[key](value) if key in _READERS else value
    if table.source.schema[column] == pl.Float32:  # Its 0.3 is a little more than the rule's.
        read |= {key: _single(read[key]) for key in BOUND_KEYS if key in read}
    low, high = read.get("min", -math.inf), read.get("max", math.inf)
    with _at(called, f"{at}.max"):
        _range([low, high])
    bounds = Bounds(low, high, *(read.get(key, ()) for key in BOUND_KEYS[2:]))
    method = chosen(**{key: read[key] for key in options if key in read}) if chosen else None
    role = read.get("role", "measure" if method else None)
    return Rule(column, bounds, role, method, read.get("treat"))


def _single(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_single, value))
    return pl.Series([value]).cast(pl.Float32).item()


def _column_method(name: Any) -> type[Method]:
    chosen = method_class(str(name))
    if not chosen.judges_cells:
        raise OptionError(f"{chosen.name} looks at several columns; choose it for the whole scan.")
    return chosen


def _known(key: str, keys: Sequence[str]) -> None:
    if key not in keys:
        raise OptionError(f"There is no such key. {hint(str(key), keys)}")


def _table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise OptionError(f"Expected a table such as [columns.price], not {value!r}.")
    return value


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise OptionError(f"Expected a number, not {value!r}.")
    return float(value)


def _numbers(value: Any) -> tuple[float, ...]:
    return tuple(map(_number, value if isinstance(value, list | tuple) else [value]))


def _range(value: Any) -> tuple[float, ...]:
    pair = _numbers(value)
    if len(pair) != 2 or pair[0] > pair[1]:
        raise OptionError(f"Expected a range from low to high, such as [0, 10], not {value!r}.")
    return pair


def _ranges(value: Any) -> tuple[tuple[float, ...], ...]:
    several = isinstance(value, list | tuple) and all(isinstance(v, list | tuple) for v in value)
    return tuple(map(_range, value if several else [value]))


def _one_of(name: str, choices: Sequence[str]) -> Any:
    def read(value: Any) -> Any:
        require_choice(name, value, choices)
        return value

    return read


_READERS = {
    "min": _number,
    "max": _number,
    "impossible": _ranges,
    "fine": _ranges,
    "missing": _numbers,
    "role": _one_of("role", ROLES),
    "treat": _one_of("treat", [*(each for each in TREATMENTS if each != "flag"), "keep"]),
}
