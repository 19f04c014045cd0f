"""The SQL that makes changes, with what must hold before and after. Updates, undoing and scripts
all run these same steps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from farout.errors import OutputError
from farout.tables.database.catalog import Catalog, Field
from farout.tables.database.changes import ROWS_AT_ONCE, Cells, Change
from farout.tables.database.session import Session, batched

CHECKED_AT_ONCE = 50
"""The rows whose checks go in one SELECT, which spares round trips."""
WRITTEN_AT_ONCE = 200
"""The rows that one statement changes in bulk. Each row is compared with all their keys."""

ALTERED = "The database would not keep {} as farout wrote it: its type or a trigger alters it"
NOT_TAKEN_BACK = "The database would not take {} back as it is, so its drop could not be undone"


class Check(NamedTuple):
    condition: str
    problem: str
    """If it does not hold."""


class Write(NamedTuple):
    sql: str
    row: str


Step = list[Check] | Write
Alike = list[Change]
"""Changes that one statement makes: all drops, all insertions, or edits of the same columns."""


@dataclass(frozen=True)
class Statements:
    sql: Session
    catalog: Catalog
    fields: dict[str, Field]
    key: Sequence[str]
    changes: Callable[[], Iterable[Change]]
    """Gives them afresh each time, since they may not fit in memory."""
    undoing: bool = False
    in_bulk: bool = False
    """If so, a step covers many rows, and its failure names only the first of them."""

    def refuse_unsafe(self) -> None:
        """Raises, if the changes could not be made and then undone."""
        catalog, name = self.catalog, self.catalog.table.name
        edited = set[str]()
        for change in self.changes():
            edited.update(change.new if change.old and change.new else ())
            if None in change.key.values():
                raise OutputError(f"Cannot change {change.row} in {name}: NULL is no key.")
            if gone := {*change.key, *(change.old or ()), *(change.new or ())} - {*self.fields}:
                raise OutputError(f'{name} no longer has a column "{min(gone)}".')
            if change.new is None and (unread := {*self.fields} - {*(change.old or ())}):
                raise OutputError(f'{name} has gained a column "{min(unread)}" since it was read.')
        if keys := edited & catalog.linked.union(self.key):
            raise OutputError(f'"{min(keys)}" is a key of {name}, and farout never changes one.')
        if derived := edited.intersection(catalog.generated):
            raise OutputError(
                f'The database works out "{min(derived)}" itself, so it cannot be changed. Leave '
                "it out with --ignore."
            )
        triggers = (t for t in catalog.triggers if t.event != "UPDATE")
        risks = (f'its trigger "{each.name}" runs on {each.event}' for each in triggers)
        if (why := catalog.no_drops or next(risks, None)) and self._drops:
            raise OutputError(
                f"Cannot drop rows of {name}: {why}, so a drop might not be undone. "
                "Blank the values instead."
            )

    @property
    def notes(self) -> list[str]:
        return [
            f'The trigger "{each.name}" runs on updates. Undoing does not take back what it does.'
            for each in self.catalog.triggers
            if each.event == "UPDATE"
        ]

    def settings(self) -> list[str]:
        names = {n for c in self.changes() for n in (*c.key, *(c.old or ()), *(c.new or ()))}
        return self.sql.settings(self.fields[name] for name in names)

    def steps(self, rehearse: bool = False) -> Iterator[Step]:
        """To `rehearse` a drop is to put the row back once, which proves that undoing can."""
        yield self._key_is_unique() + self._no_new_column()
        for batch in self._batches():
            drops = [each for each in batch if each[0].new is None]
            yield list(map(self._as_before, batch))
            # Only now, when the rows are locked, can no other writer add a reference to them.
            yield [check for each in drops for c in each for check in self._unreferenced(c)]
            yield from map(self._written, batch)
            if rehearse and drops:
                back = list(map(_reversed, drops))
                yield from (self._written(each, " back, as undo would") for each in back)
                yield [self._as_after(each, NOT_TAKEN_BACK) for each in back]
                yield from map(self._written, drops)
        # Last, since a trigger on one row may change another.
        for batch in self._batches():
            yield [self._as_after(each, ALTERED) for each in batch]

    def already_made(self) -> Iterator[Check]:
        return (self._as_after(each, "") for batch in self._batches() for each in batch)

    def _batches(self) -> Iterator[list[Alike]]:
        for changes in batched(self.changes(), ROWS_AT_ONCE if self.in_bulk else CHECKED_AT_ONCE):
            alike: dict[object, Alike] = {}
            for at, change in enumerate(changes):
                shape = tuple(change.old or ()), tuple(change.new or ())
                alike.setdefault(shape if self.in_bulk else at, []).append(change)
            groups = [some for each in alike.values() for some in batched(each, WRITTEN_AT_ONCE)]
            yield from ([each] for each in groups) if self.in_bulk else [groups]

    def _as_before(self, changes: Alike) -> Check:
        since, first = "the update" if self.undoing else "it was read", changes[0]
        what = "has been changed or deleted" if first.old is not None else "has been added"
        problem = f"In {self.catalog.table.name}, {first.row} {what} since {since}"
        return Check(self._hold_old(changes, self.sql.locking), problem)

    def _as_after(self, changes: Alike, problem: str) -> Check:
        return Check(self._hold_old(_reversed(changes)), problem.format(changes[0].row))

    def _key_is_unique(self) -> list[Check]:
        if any(set(each) <= set(self.key) for each in self.catalog.unique):
            return []
        key = ", ".join(map(self.sql.name, self.key))
        repeats = f"SELECT 1 FROM {self._table} GROUP BY {key} HAVING count(*) > 1"
        problem = f"The key {', '.join(self.key)} is not unique in {self.catalog.table.name}"
        return [Check(f"NOT EXISTS ({repeats})", problem)]

    def _no_new_column(self) -> list[Check]:
        """A script runs long after the table was looked at. The union fails if its width grew."""
        if not self._drops:
            return []
        read = ", ".join(map(self.sql.name, self.fields))
        both = " UNION ALL ".join(f"SELECT {s} FROM {self._table} WHERE 1 = 0" for s in ("*", read))
        problem = "The table has gained a column, whose cells a drop would lose"
        rows = f"SELECT 1 FROM ({both}) widths /* {problem}, if this fails. */"
        return [Check(f"NOT EXISTS ({rows})", problem)]

    def _unreferenced(self, change: Change) -> Iterator[Check]:
        sql = self.sql
        for other, columns, targets in self.catalog.references:
            ends = zip(map(sql.name, targets), map(sql.name, columns), strict=True)
            on = " AND ".join(f"parent.{target} = child.{column}" for target, column in ends)
            parent = f"SELECT * FROM {self._table} WHERE {self._where(change.key, {})}"
            yield Check(
                f"NOT EXISTS (SELECT 1 FROM ({parent}) parent JOIN {sql.table(other)} child "
                f"ON {on}{sql.latest})",
                f'Rows of "{other.name}" refer to {change.row}. A drop would cascade to them or '
                "leave them stranded, and could not be undone",
            )

    def _hold_old(self, changes: Alike, locking: str = "") -> str:
        rows = f"FROM {self._table} WHERE {self._any(changes)}"
        if changes[0].old is None:
            return f"NOT EXISTS (SELECT 1 {rows})"
        if len(changes) == 1:
            return f"EXISTS (SELECT 1 {rows}{locking})"
        return f"(SELECT count(*) FROM (SELECT 1 {rows}{locking}) held) = {len(changes)}"

    def _written(self, changes: Alike, how: str = "") -> Write:
        sql, first = self.sql, changes[0]
        values = {
            sql.name(n): [sql.literal(self.fields[n], (each.new or {})[n]) for each in changes]
            for n in first.new or ()
            if n not in self.catalog.generated
        }
        if first.new is None:
            text = f"DELETE FROM {self._table} WHERE {self._any(changes)}"
        elif first.old is None:
            rows = ", ".join(f"({', '.join(row)})" for row in zip(*values.values(), strict=True))
            into = f"{self._table} ({', '.join(values)}){sql.overriding}"
            text = f"INSERT{sql.on_conflict} INTO {into} VALUES {rows}"
        else:
            sets = {name: name for name in map(sql.name, self.catalog.stamped)}
            sets |= {name: self._by_row(changes, name, each) for name, each in values.items()}
            pairs = ", ".join(f"{name} = {value}" for name, value in sets.items())
            text = f"UPDATE{sql.on_conflict} {self._table} SET {pairs} WHERE {self._any(changes)}"
        return Write(text, first.row + how)

    def _by_row(self, changes: Alike, name: str, values: list[str]) -> str:
        """No row reaches the ELSE, which gives the values the type of their column."""
        if len(changes) == 1:
            return values[0]
        pairs = zip(changes, values, strict=True)
        cases = " ".join(f"WHEN {self._any([change])} THEN {value}" for change, value in pairs)
        return f"CASE {cases} ELSE {name} END"

    def _any(self, changes: Alike) -> str:
        """True of the rows as they are before these changes. The list of keys spares a scan."""
        each = [self._where(key, old or {}) for key, old, _ in changes]
        if len(each) == 1:
            return each[0]
        field = self.fields[self.key[0]]
        keys = ", ".join(self.sql.literal(field, change.key[field.name]) for change in changes)
        return f"{self.sql.name(field.name)} IN ({keys}) AND ({' OR '.join(each)})"

    def _where(self, key: Cells, cells: Cells) -> str:
        """The key is compared as its column compares it, so that the index serves. With any cells
        it is compared exactly too, as they are: an index may hold both a and A in a column that
        takes them for equal."""
        sql, fields = self.sql, self.fields
        named = [f"{sql.name(n)} = {sql.literal(fields[n], cell)}" for n, cell in key.items()]
        held = [
            f"{sql.name(name)} IS NULL" if cell is None else sql.holds(fields[name], cell)
            for name, cell in ({**key, **cells} if cells else {}).items()
        ]
        return " AND ".join(dict.fromkeys(named + held))

    @property
    def _drops(self) -> bool:
        return any(change.new is None for change in self.changes())

    @property
    def _table(self) -> str:
        return self.sql.table(self.catalog.table)


def _reversed(changes: Alike) -> Alike:
    return [change.reversed() for change in changes]
