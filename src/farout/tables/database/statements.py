"""The SQL that makes changes, with what must hold before and after. Updates, undoing and scripts
all run these same steps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from farout.errors import OutputError
from farout.tables.database.catalog import Catalog, Field
from farout.tables.database.changes import Cells, Change
from farout.tables.database.session import Session, batched

CHECKED_AT_ONCE = 50
"""The rows whose checks go in one SELECT, which spares round trips."""


class Check(NamedTuple):
    condition: str
    problem: str
    """If it does not hold."""


class Write(NamedTuple):
    sql: str
    row: str


Step = list[Check] | Write


@dataclass(frozen=True)
class Statements:
    sql: Session
    catalog: Catalog
    fields: dict[str, Field]
    key: Sequence[str]
    changes: Callable[[], Iterable[Change]]
    """Gives them afresh each time, since they may not fit in memory."""
    undoing: bool = False

    def refuse_unsafe(self) -> None:
        """Raises, if the changes could not be made and then undone."""
        catalog, name = self.catalog, self.catalog.table.name
        dropping = False
        for change in self.changes():
            dropping |= change.new is None
            if None in change.key.values():
                raise OutputError(f"Cannot change {change.row} in {name}: NULL is no key.")
            if gone := {*change.key, *(change.old or ()), *(change.new or ())} - {*self.fields}:
                raise OutputError(f'{name} no longer has a column "{min(gone)}".')
            if change.new is None and (unread := {*self.fields} - {*(change.old or ())}):
                raise OutputError(f'{name} has gained a column "{min(unread)}" since it was read.')
        triggers = (t for t in catalog.triggers if t.event != "UPDATE")
        risks = (f'its trigger "{each.name}" runs on {each.event}' for each in triggers)
        if dropping and (why := catalog.no_drops or next(risks, None)):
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
        yield self._key_is_unique()
        for changes in batched(self.changes(), CHECKED_AT_ONCE):
            yield [self.as_it_was(change) for change in changes]
            # Only now, when the rows are locked, can no other writer add a reference to them.
            yield [check for c in changes if c.new is None for check in self._unreferenced(c)]
            yield from (Write(self._written(change), change.row) for change in changes)
            if rehearse and (drops := [change for change in changes if change.new is None]):
                back = [change.reversed() for change in drops]
                yield from (Write(self._written(c), f"{c.row} back, as undo would") for c in back)
                lost = (
                    "The database would not take {} back as it is, so its drop could not be undone"
                )
                yield [Check(self._is(c.key, c.new), lost.format(c.row)) for c in back]
                yield from (Write(self._written(change), change.row) for change in drops)
        # Last, since a trigger on one row may change another.
        altered = (
            "The database would not keep {} as farout wrote it: its type or a trigger alters it"
        )
        for changes in batched(self.changes(), CHECKED_AT_ONCE):
            yield [Check(self._is(c.key, c.new), altered.format(c.row)) for c in changes]

    def as_it_was(self, change: Change) -> Check:
        since = "the update" if self.undoing else "it was read"
        what = "has been changed or deleted" if change.old is not None else "has been added"
        problem = f"In {self.catalog.table.name}, {change.row} {what} since {since}"
        return Check(self._is(change.key, change.old, self.sql.locking), problem)

    def _key_is_unique(self) -> list[Check]:
        if any(set(each) <= set(self.key) for each in self.catalog.unique):
            return []
        key = ", ".join(map(self.sql.name, self.key))
        repeats = f"SELECT 1 FROM {self._table} GROUP BY {key} HAVING count(*) > 1"
        problem = f"The key {', '.join(self.key)} is not unique in {self.catalog.table.name}"
        return [Check(f"NOT EXISTS ({repeats})", problem)]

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

    def _is(self, key: Cells, cells: Cells | None, locking: str = "") -> str:
        rows = f"SELECT 1 FROM {self._table} WHERE {self._where(key, cells or {})}"
        return f"NOT EXISTS ({rows})" if cells is None else f"EXISTS ({rows}{locking})"

    def _written(self, change: Change) -> str:
        sql, (key, old, new) = self.sql, change
        if new is None:
            return f"DELETE FROM {self._table} WHERE {self._where(key, old or {})}"
        values = {
            sql.name(name): sql.literal(self.fields[name], cell)
            for name, cell in new.items()
            if name not in self.catalog.generated
        }
        if old is None:
            return (
                f"INSERT{sql.on_conflict} INTO {self._table} ({', '.join(values)})"
                f"{sql.overriding} VALUES ({', '.join(values.values())})"
            )
        kept = {name: name for name in map(sql.name, self.catalog.stamped)}
        sets = ", ".join(f"{name} = {value}" for name, value in (kept | values).items())
        return f"UPDATE{sql.on_conflict} {self._table} SET {sets} WHERE {self._where(key, old)}"

    def _where(self, key: Cells, cells: Cells) -> str:
        """The key is compared as its index compares it, and the other cells exactly."""
        sql, fields = self.sql, self.fields
        named = [f"{sql.name(n)} = {sql.literal(fields[n], cell)}" for n, cell in key.items()]
        held = [
            f"{sql.name(name)} IS NULL" if cell is None else sql.holds(fields[name], cell)
            for name, cell in cells.items()
        ]
        return " AND ".join(dict.fromkeys(named + held))

    @property
    def _table(self) -> str:
        return self.sql.table(self.catalog.table)
