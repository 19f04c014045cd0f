"""Changes as a SQL script, for someone else to run.

Many clients go on after an error. So each check is noted in a temporary table, and the script
commits only if all of them have passed.
"""

from collections.abc import Iterator

from farout.tables.database.statements import Statements, Write
from farout.text import printable

FAILED = "'A statement failed'"


def script_lines(statements: Statements) -> Iterator[str]:
    sql, count = statements.sql, 0
    heading = [
        f"Changes that farout made for {statements.catalog.table.name} ({sql.database.dialect}).",
        "Run it whole. It commits only if every row still holds its old values, and then its new.",
        *statements.notes,
    ]
    yield from (f"-- {printable(line)}\n" for line in heading)
    start = "CREATE TEMPORARY TABLE farout_checks (passed INTEGER, problem TEXT)"
    yield from _ended([*sql.script_start(), *statements.settings(), start])
    for step in statements.steps():
        if isinstance(step, Write):
            yield from _ended([step.sql + sql.still_open])
            continue
        count += len(step)
        yield from _ended(
            [
                f"INSERT INTO farout_checks SELECT CASE WHEN {condition} THEN 1 ELSE 0 END, "
                + sql.text(problem)
                for condition, problem in step
            ]
        )
    passed = f"(SELECT count(*) FROM farout_checks WHERE passed = 1) = {count}"
    problem = f"coalesce((SELECT min(problem) FROM farout_checks WHERE passed = 0), {FAILED})"
    yield from _ended(sql.script_end(passed, problem))


def _ended(statements: list[str]) -> Iterator[str]:
    return (f"{each};\n" for each in statements)
