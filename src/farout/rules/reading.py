"""Rules from a TOML file. A mistake is reported by its key."""

import math
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from farout.engine.table import Table
from farout.errors import FaroutError, FormatError, OptionError, hint
from farout.methods.protocol import Method
from farout.methods.registry import method_class, resolve
from farout.requiring import require_choice
from farout.rules.condition import Condition
from farout.rules.rows import Check, RowRules
from farout.rules.rule import TREATMENTS, Bounds, Case, Rule
from farout.tables.layout import ROLES, Names, as_names, match_name, match_names

FORMAT = 1
BOUND_KEYS = ("min", "max", "impossible", "fine", "missing")
CASE_KEYS = ("impossible", "fine")
"""Those that `where` applies to."""
KEYS = (*BOUND_KEYS, "rises", "where", "role", "method", "treat")

RulesLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None


def rules_for(rules: RulesLike, table: Table) -> tuple[tuple[Rule, ...], RowRules]:
    """The rules of columns and of rows, checked against the table and in its spelling of names."""
    if rules is None:
        return (), RowRules()
    called, document = _document(rules)
    with _at(called, "format"):
        if document.get("format", FORMAT) != FORMAT:
            raise OptionError(f"This farout reads format {FORMAT}. Upgrade it to read newer rules.")
    for key in document:
        with _at(called, key):
            _known(key, ("format", "columns", "checks", "unique"))
    with _at(called, "columns"):
        columns = _table(document.get("columns", {}))
    sections: dict[str, list[_Section]] = {}
    for name, entries in columns.items():
        with _at(called, f"columns.{name}"):
            column = match_name(name, table.source.schema, table.source.name)
            if column in sections:
                raise OptionError(f'"{column}" already has rules.')
            sections[column] = _sections(entries, f"columns.{name}", "[columns.price]")
    plain = [_rule(column, _always(own, called), table, called) for column, own in sections.items()]
    reader = _ConditionReader(table, called, {each.column: each.bounds.missing for each in plain})
    ruled = tuple(replace(r, cases=reader.cases(r.column, sections[r.column])) for r in plain)
    with _at(called, "checks"):
        checks = _sections(document.get("checks", []), "checks", '{holds = "price > 0"}')
    with _at(called, "unique"):
        unique = _keys(document.get("unique", []), table)
    cases = tuple(case for rule in ruled for case in rule.cases)
    row_rules = RowRules(tuple(map(reader.check, checks)), unique, cases)
    return ruled, row_rules.with_limits(plain, table)


def to_judge(columns: Names, rules: RulesLike) -> list[str]:
    """The columns that are named or that a rule makes measures, before the table is read."""
    sections = {} if rules is None else _document(rules)[1].get("columns")
    ruled = [
        str(name)
        for name, entries in (sections.items() if isinstance(sections, Mapping) else ())
        for each in (entries if isinstance(entries, list | tuple) else [entries])
        if isinstance(each, Mapping)
        and (each.get("role") == "measure" or "method" in each or each.get("rises"))
    ]
    return [*as_names(columns), *ruled]


def _document(rules: RulesLike) -> tuple[str, Mapping[str, Any]]:
    """What messages call the rules, and their keys."""
    if isinstance(rules, Mapping):
        return "the rules", rules
    if not isinstance(rules, str | os.PathLike):
        raise OptionError(f"Rules are a TOML file or a dictionary, not {rules!r}.")
    return Path(rules).name, _loaded(Path(rules))


class _Section(NamedTuple):
    at: str
    entries: Mapping[str, Any]


def _sections(value: Any, at: str, example: str) -> list[_Section]:
    """One TOML table, or a list of them."""
    if isinstance(value, list | tuple):
        return [_Section(f"{at}[{n}]", _table(each, example)) for n, each in enumerate(value)]
    return [_Section(at, _table(value, example))]


def _always(sections: Sequence[_Section], called: str) -> dict[str, tuple[str, Any]]:
    """The keys of a column that hold in every row, each with where it stands and its value."""
    always: dict[str, tuple[str, Any]] = {}
    for at, entries in sections:
        for key, value in entries.items():
            if not ("where" in entries and key in (*CASE_KEYS, "where")):
                with _at(called, f"{at}.{key}"):
                    if key in always:
                        raise OptionError(f"It is already given at {always[key][0]}.")
                always[key] = (f"{at}.{key}", value)
    return always


@dataclass(frozen=True)
class _ConditionReader:
    table: Table
    called: str
    codes: Mapping[str, tuple[float, ...]]

    def check(self, section: _Section) -> Check:
        at, entries = section
        for key in entries:
            with _at(self.called, f"{at}.{key}"):
                _known(key, ("holds", "where", "name"))
                if key == "name" and not isinstance(entries[key], str):
                    raise OptionError(f"Expected text, not {entries[key]!r}.")
        where = self._condition(section, "where") if "where" in entries else None
        return Check(self._condition(section, "holds"), where, entries.get("name"))

    def cases(self, column: str, sections: Sequence[_Section]) -> tuple[Case, ...]:
        return tuple(self._case(column, each) for each in sections if "where" in each.entries)

    def _case(self, column: str, section: _Section) -> Case:
        ranges = {}
        for key in (each for each in CASE_KEYS if each in section.entries):
            with _at(self.called, f"{section.at}.{key}"):
                ranges[key] = _bound(key, section.entries[key], column, self.table)
        with _at(self.called, f"{section.at}.where"):
            if not ranges:
                raise OptionError("It goes with fine or impossible. For a limit, write a check.")
        return Case(column, self._condition(section, "where"), missing=self.codes[column], **ranges)

    def _condition(self, section: _Section, key: str) -> Condition:
        sql, at = section.entries.get(key), f"{section.at}.{key}"
        quoted = f" ({excerpt})" if (excerpt := textwrap.shorten(str(sql or ""), 60)) else ""
        with _at(self.called, at + quoted):
            return Condition.on(self.table, sql, at, self.codes)


def _keys(value: Any, table: Table) -> tuple[tuple[str, ...], ...]:
    """One key, of one column or several, or a list of keys."""
    listing = value if isinstance(value, list | tuple) else [value]
    several = any(isinstance(each, list | tuple) for each in listing)
    keys = []
    for key in listing if several or not listing else [listing]:
        names = key if isinstance(key, list | tuple) else [key]
        if not names or not all(type(name) in (str, int) for name in names):
            raise OptionError(f'Expected columns, such as ["invoice", "item"], not {key!r}.')
        keys.append(tuple(match_names(names, table.source.schema, table.source.name)))
        for name in keys[-1]:
            if (dtype := table.source.schema[name]).is_nested() or dtype == pl.Object:
                raise OptionError(f'"{name}" cannot be part of a key: it holds {dtype} values.')
    return tuple(dict.fromkeys(keys))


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


def _rule(column: str, entries: Mapping[str, tuple[str, Any]], table: Table, called: str) -> Rule:
    chosen = None
    if "method" in entries:
        with _at(called, entries["method"][0]):
            chosen = _column_method(entries["method"][1])
            _require_numbers(column, table)
    options = [each.name for each in fields(chosen)] if chosen else []
    read: dict[str, Any] = {}
    for key, (at, value) in entries.items():
        with _at(called, at):
            _known(key, [*KEYS, *options])
            if chosen and key in options:
                resolve(chosen.name, {key: value})
            if key in BOUND_KEYS:
                read[key] = _bound(key, value, column, table)
            else:
                read[key] = _READERS[key](value) if key in _READERS else value
    low, high = read.get("min", -math.inf), read.get("max", math.inf)
    if "max" in entries:
        with _at(called, entries["max"][0]):
            _range([low, high])
    bounds = Bounds(low, high, *(read.get(key, ()) for key in BOUND_KEYS[2:]))
    method = chosen(**{key: read[key] for key in options if key in read}) if chosen else None
    if rises := read.get("rises", False):
        with _at(called, entries["rises"][0]):
            _require_numbers(column, table)
    role = read.get("role", "measure" if method or rises else None)
    return Rule(column, bounds, role, method, read.get("treat"), rises=rises)


def _bound(key: str, value: Any, column: str, table: Table) -> Any:
    _require_numbers(column, table)
    return _READERS[key](value)


def _require_numbers(column: str, table: Table) -> None:
    if not table.is_numeric(column):
        raise OptionError(f'"{column}" does not hold numbers.')


def _column_method(name: Any) -> type[Method]:
    chosen = method_class(str(name))
    if not chosen.judges_cells:
        raise OptionError(f"{chosen.name} looks at several columns; choose it for the whole scan.")
    return chosen


def _known(key: str, keys: Sequence[str]) -> None:
    if key == "unique" and key not in keys:  # TOML puts a key in the table above it.
        raise OptionError('Put unique = ["id"] at the top of the rules, above the first table.')
    if key not in keys:
        raise OptionError(f"There is no such key. {hint(str(key), keys)}")


def _table(value: Any, example: str = "[columns.price]") -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise OptionError(f"Expected a table such as {example}, not {value!r}.")
    return value


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise OptionError(f"Expected a number, not {value!r}.")
    return float(value)


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise OptionError(f"Expected true or false, not {value!r}.")
    return value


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
    "rises": _truth,
    "role": _one_of("role", ROLES),
    "treat": _one_of("treat", [*(each for each in TREATMENTS if each != "flag"), "keep"]),
}
