"""What the text of a SQL condition must pass before Polars may parse it, and then after."""

import re

import polars as pl

from farout.errors import OptionError

LONGEST = 20_000
"""Characters in a condition."""
# Polars parses by recursion, so a very long condition could overflow its stack.
MOST_TERMS = 200
OWN_ROW = "A condition can read its own row and nothing else"
ACROSS_ROWS = f"{OWN_ROW}: it must name a column, and use no totals, windows or chance."

_QUOTED = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`""")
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


def reads_own_row(query: pl.LazyFrame) -> bool:
    """Polars takes a slice before it computes, not after, only if no row depends on another."""
    return not re.search(r"^\s*SLICE", query.slice(1, 1).explain(), re.MULTILINE)


def refuse_bare_times(expression: pl.Expr, cells: pl.LazyFrame) -> None:
    """Polars would compare a duration or date with a number as a count of microseconds or days."""
    inputs = expression.meta.pop()
    if len(inputs) > 1 and _type_of(expression, cells) == pl.Boolean:
        types = [dtype for each in inputs if (dtype := _type_of(each, cells)) is not None]
        timed, lasting = any(t.is_temporal() for t in types), pl.Duration in types
        if any((timed and t.is_numeric()) or (lasting and t == pl.String) for t in types):
            raise OptionError(
                "Compare a duration with one such as INTERVAL '90 minutes', and a date with one"
                " such as '2024-01-31'."
            )
    for each in inputs:
        refuse_bare_times(each, cells)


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
