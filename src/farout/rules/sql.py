"""What the text of a SQL condition must pass before Polars may parse it, and then after."""

import math
import re
from collections.abc import Iterator

import polars as pl

from farout.errors import OptionError

LONGEST = 20_000
"""Characters in a condition."""
# Polars parses by recursion, so a very long condition could overflow its stack.
MOST_TERMS = 200
# Polars ends the process if memory runs out, so a condition may build only short text.
MOST_GROWTH = 1000
OWN_ROW = "A condition can read its own row and nothing else"
ACROSS_ROWS = f"{OWN_ROW}: it must name a column, and use no totals, windows or chance."

_QUOTED = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`""")
TOKEN = re.compile(rf"{_QUOTED.pattern}|\w+(?:\.\d*)?|::|\S")
# Any other way to quote or comment could hide from these patterns what Polars would see.
_HIDING = re.compile(r"--|/\*|[$\\#{}`]|\b\w\w?&?'")
_QUERY = re.compile(r"\bselect\b|\(\s*(?:with|from|values)\s+[\w(]|\bread_\w+\s*\(|\b_name\s*\(")
_OPERATOR = re.compile(r"[-+*/%(<>=|^&~\[]|::|\b(?:and|or|xor|not|is|when|like|ilike)\b")
_COMPARISON = re.compile(r"<=>|[<>!=]=|<>|[<>=]")
_CLAUSE_END = re.compile(r"\b(?:and|or|xor|when|then|else)\b|,")
_INNERMOST = re.compile(r"\(([^()]*)\)")


def skeleton(sql: str) -> str:
    """In lower case, with each quoted word as `_text` and each quoted name as `_name`."""
    return _QUOTED.sub(lambda m: " _text " if m[0][0] == "'" else " _name ", sql).lower()


def parsed(sql: str) -> pl.Expr:
    """Polars opens the files that a subquery names while it parses, so those are refused first."""
    if len(sql) > LONGEST:
        raise OptionError(f"A condition can have at most {LONGEST:,} characters.")
    bare = skeleton(sql)
    if _QUERY.search(bare):
        raise OptionError(f"{OWN_ROW}, so it cannot hold a subquery or a table function.")
    if "'" in bare or '"' in bare:
        raise OptionError("A quote is opened and never closed.")
    if _HIDING.search(_QUOTED.sub("'", sql)):
        raise OptionError(
            "Leave out comments and escapes. Put words in 'single quotes', and names with spaces"
            ' or signs in "double quotes".'
        )
    if len(_OPERATOR.findall(bare)) > MOST_TERMS:
        raise OptionError(f"A condition can have at most {MOST_TERMS} operators. Split it.")
    _refuse_chains(bare)
    try:
        return pl.sql_expr(f"({sql})")
    except pl.exceptions.PolarsError as error:
        said = complaint(error)
        raise OptionError(
            "It is not a SQL condition, such as \"net weight\" > 0 AND unit = 'kg'."
            if isinstance(error, pl.exceptions.SQLInterfaceError) and "function" not in said
            else said
        ) from None


def refuse_growth(sql: str) -> None:
    _arguments(iter(TOKEN.findall(sql.lower())))


def _arguments(tokens: Iterator[str]) -> list[tuple[list[str], float]]:
    """Up to the closing bracket, each argument's own tokens, and about how many characters it may
    give for each that a cell has."""
    found: list[tuple[list[str], float]] = [([], 1)]
    for token in tokens:
        own, size = found[-1]
        if token == ")":
            break
        if token == ",":
            found.append(([], 1))
        elif token == "(":
            found[-1] = [*own, token], max(size, _size("".join(own[-1:]), _arguments(tokens)))
        else:
            found[-1] = [*own, token], max(size, (len(token) - 2) * (token[0] == "'"))
    return found


def _size(function: str, arguments: list[tuple[list[str], float]]) -> float:
    sizes = [size for _, size in arguments]
    second = "".join(arguments[1][0]) if len(arguments) > 1 else "0"
    count = int(second) if second.isascii() and second.isdecimal() else math.inf
    if function == "repeat":
        size = sizes[0] * count
    elif function in ("lpad", "rpad"):
        size = max(sizes[0], count)
    elif function.endswith("replace") and len(arguments) > 2:
        # A cell put in for each match may be of any length.
        new = sizes[2] * (1 if "".join(arguments[2][0])[:1] == "'" else math.sqrt(MOST_GROWTH))
        size = sizes[0] * max(1, new / (sizes[1] if function == "replace" else 1))
    elif function in ("range", "generate_series"):
        size = math.inf
    else:
        return sum(sizes) if function.startswith("concat") else max(sizes)
    if size > MOST_GROWTH:
        raise OptionError(
            f"Its {function} could build more than memory holds. A count or a width must be a plain"
            f" number, and together they can make text at most {MOST_GROWTH:,} times as long."
        )
    return size


def reads_own_row(query: pl.LazyFrame) -> bool:
    """Polars takes a slice before it computes, not after, only if no row depends on another."""
    return not re.search(r"^\s*SLICE", query.slice(1, 1).explain(), re.MULTILINE)


def refuse_mismatches(expression: pl.Expr, cells: pl.LazyFrame) -> None:
    """Polars would compare a duration or date with a number as a count of microseconds or days,
    and a flag with a word such as 'True' or 'yes' as if it were always unequal."""
    inputs = expression.meta.pop()
    if len(inputs) > 1 and _type_of(expression, cells) == pl.Boolean:
        types = [dtype for each in inputs if (dtype := _type_of(each, cells)) is not None]
        timed, lasting = any(t.is_temporal() for t in types), pl.Duration in types
        if any((timed and t.is_numeric()) or (lasting and t == pl.String) for t in types):
            raise OptionError(
                "Compare a duration with one such as INTERVAL '90 minutes', and a date with one"
                " such as '2024-01-31'."
            )
        words = {str(each) for each in inputs if each.meta.is_literal()} - {'"true"', '"false"'}
        if pl.Boolean in types and pl.String in types and words:
            raise OptionError("Compare a column of true and false with true or false, unquoted.")
    for each in inputs:
        refuse_mismatches(each, cells)


def _type_of(expression: pl.Expr, cells: pl.LazyFrame) -> pl.DataType | None:
    try:
        return cells.select(expression).collect_schema().dtypes()[0]
    except pl.exceptions.PolarsError:  # Outside a query, a date in quotes is only text.
        return None


def complaint(error: Exception) -> str:
    """The first line of what Polars says, as a sentence."""
    line = str(error).partition("\n")[0].partition(" (create native")[0].rstrip(". ")
    return f"{line[:1].upper()}{line[1:]}."


def _refuse_chains(bare: str) -> None:
    """SQL reads `0 < x < 9` as `(0 < x) < 9`, which always holds."""
    stretches = []
    while inner := _INNERMOST.findall(bare):
        stretches += inner
        bare = _INNERMOST.sub(" _ ", bare)
    for clause in _CLAUSE_END.split(",".join([*stretches, bare])):
        if len(_COMPARISON.findall(clause)) > 1:
            raise OptionError("Comparisons cannot be chained. Join them with AND, or use BETWEEN.")
