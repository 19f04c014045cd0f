"""Where a table lies among the rows of a file or sheet, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from farout.errors import InputError, OptionError
from farout.tables.cells.foot import SUBTOTAL, foot_of, foot_total, subtotal_column
from farout.tables.cells.header import Heading, heading_of
from farout.tables.cells.rows import Row, Valued
from farout.tables.cells.second import second_table
from farout.tables.files.limits import check_columns
from farout.tables.files.options import Reading
from farout.tables.files.parts import FootTotal
from farout.text import counted, listed

SECOND = "Skipped a second table, from {} down. To read all rows as one table: --footer 0."


@dataclass(frozen=True)
class Shape:
    names: list[str]
    """One for each field, up to the last that is in use."""
    unnamed: frozenset[str]
    """The names that were made up. Such a column is left out if it is empty."""
    fields: int
    """In the usual row, counting any empty ones at its end."""
    needed: int
    """The fields that a row must have: it may leave out empty ones at its end."""
    header: Row | None
    last_above: Row | None
    first_below: Row | None
    totals: bool
    foot_total: FootTotal | None
    subtotals: str | None
    """The column that names totals among the records."""
    sample: dict[str, list[str]]
    notes: list[str]

    def fits(self, row: Row) -> bool:
        return row.reach <= len(self.names) and len(row.cells) >= self.needed


def shape_of(
    head: Sequence[Row],
    tail: Sequence[Row],
    complete: bool,
    reading: Reading,
    name: str,
    place: str = "line",
    row_names: bool = False,
    width: int = 1,
) -> Shape:
    """`head` and `tail` are rows that are not empty; `complete` says that none lies between.

    With `row_names`, a header may lack its first field, as when R writes a table. `width`
    is the number of fields known to be in use somewhere.
    """
    if not head:
        raise InputError(f"{name} is empty.")
    check_columns(max(row.reach for row in head), name)
    heading = heading_of(head, reading.header, name)
    rows = [*heading.data, *tail]
    skipped, as_records = (
        [at for at, label in enumerate(heading.labels) if label in reading.totals(treated)]
        for treated in ("skipped", "read")
    )
    labelled = skipped[0] if skipped else subtotal_column(rows, complete)
    labelled = None if reading.footer == 0 or labelled in as_records else labelled
    if reading.footer is None:
        second = second_table(rows, heading.header, None if complete else len(heading.data))
        whole = complete or second > len(tail)
        below, totals = foot_of(rows[: len(rows) - second], whole, labelled)
        if totals and any(SUBTOTAL.search(totals.cell(at)) for at in as_records):
            below, totals = 0, None
        below += second
    elif reading.footer > len(tail) and not complete:
        raise OptionError(f"footer can be at most {len(tail)} for {name}, not {reading.footer}.")
    else:
        below, totals, second = min(reading.footer, len(rows)), None, 0
    records, foot = rows[: len(rows) - below], rows[len(rows) - below :]
    labels, fields = _labels(heading, records, row_names)
    labels += [""] * (width - len(labels))
    names = _unique(labels)
    needed = _needed(records, len(names))
    read = [row for row in records if row.reach <= len(names) and len(row.cells) >= needed]
    columns = (
        zip(*(row.cells + [""] * (len(names) - len(row.cells)) for row in read), strict=False)
        if read
        else [()] * len(names)
    )
    above = [*heading.above, *filter(None, [heading.header]), *heading.units]
    return Shape(
        names=names,
        unnamed=frozenset(new for new, label in zip(names, labels, strict=True) if not label),
        fields=max(fields, len(names)),
        needed=needed,
        header=heading.header,
        last_above=above[-1] if above else None,
        first_below=foot[0] if foot else None,
        totals=totals is not None or bool(reading.footer) or labelled is not None,
        foot_total=foot_total(foot, totals, names),
        subtotals=names[labelled] if labelled is not None and labelled < len(names) else None,
        sample={each: list(cells) for each, cells in zip(names, columns, strict=False)},
        notes=_notes(heading, foot[: below - second], totals, labels, names, place)
        + [SECOND.format(row) for row in foot[below - second :][:1]],
    )


def _labels(heading: Heading, records: Sequence[Row], row_names: bool) -> tuple[list[str], int]:
    """A label, perhaps blank, for each field in use, and the usual number of fields."""
    labels = heading.labels
    widths = Counter([len(labels)] * bool(labels) + [len(row.cells) for row in records])
    fields = widths.most_common(1)[0][0] if widths else 0
    used = max((row.reach for row in records if len(row.cells) == fields), default=0)
    if labels and row_names and used == fields == len(labels) + 1:
        return ["", *labels], fields
    named = max((at + 1 for at, label in enumerate(labels) if label), default=0)
    width = max(named, min(used, len(labels)) if labels else used)
    return (labels + [""] * width)[:width], fields


def _needed(records: Sequence[Row], width: int) -> int:
    """A row may stop before columns of remarks, or where many stop if none ends in an empty field.
    Any other row that lacks a number may lack any of them, and so cannot be read."""
    if all(len(row.cells) >= width for row in records):
        return width
    habit = all(row.cells[-1] for row in records)
    widths = Counter(len(row.cells) for row in records if habit)
    common = [each for each, count in widths.items() if count > max(1, len(records) / 10)]
    last_value = max(Valued(records).sorts, default=width - 1)
    return min(width, last_value + 1, *common)


def _unique(labels: Sequence[str]) -> list[str]:
    taken, repeats, names = set(labels), Counter[str](), []
    for position, label in enumerate(labels, 1):
        name = stem = label or f"column_{position}"
        if repeats[label] or not label:
            while name in taken:
                repeats[stem] += 1
                name = f"{stem}_{repeats[stem]}"
        repeats[label] = max(repeats[label], 1)
        taken.add(name)
        names.append(name)
    return names


def _notes(
    heading: Heading,
    foot: Sequence[Row],
    totals: Row | None,
    labels: Sequence[str],
    names: Sequence[str],
    place: str,
) -> list[str]:
    notes = []
    if above := heading.above:
        notes.append(f"Skipped {counted(len(above), place)} above the table: {above[0]}.")
    if heading.header is None:
        notes.append(f"No header, so the columns are numbered. If {place} 1 is one: --header 1.")
    if units := heading.units:
        lines = f"{place} {units[0].line}" + f" to {units[-1].line}" * (len(units) > 1)
        notes.append(f"Skipped {lines}, with units or other facts on the columns: {units[0]}.")
    if renamed := [new for new, label in zip(names, labels, strict=True) if label not in ("", new)]:
        notes.append(f"Repeated column names became {listed(renamed)}.")
    if totals:
        notes.append(f"Skipped the totals row at the foot: {totals}. To keep it: --footer 0.")
    if others := [row for row in foot if row is not totals]:
        notes.append(f"Skipped {counted(len(others), place)} below the table: {others[0]}.")
    return notes
