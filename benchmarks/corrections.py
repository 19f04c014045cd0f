"""Whether the default scan finds the errors that the owners of public tables went on to correct.

Run `python -m benchmarks.corrections FOLDER`. The folder holds each table as it stood before its
correction, and `index.json`, which gives each table's `file`, `repository` and corrected `cells` as
line, position, column, wrong value and right value. A table is one case, which counts if any of its
gross cells does. The repositories whose CRC-32 is a multiple of three are held out from design.
"""

import argparse
import json
import math
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import farout
from benchmarks.error_peers import PEERS

FIRST_EVENTS = 10
SHARES = {
    "listed": "The row is listed",
    "early": f"It is in the first {FIRST_EVENTS} events",
    "named": "The cell is named",
    "offered": "The right value is the suggestion, or among the alternatives",
}


class Cell(NamedTuple):
    line: int
    column: str
    wrong: float
    right: float

    @property
    def gross(self) -> bool:
        """Off by a sign or a factor of two, and by more than 3 if both values are whole."""
        whole = self.wrong.is_integer() and self.right.is_integer()
        if whole and abs(self.wrong - self.right) <= 3:
            return False
        small, large = sorted([abs(self.wrong), abs(self.right)])
        return self.wrong * self.right < 0 or large >= 2 * small


class Case(NamedTuple):
    path: Path
    repository: str
    cells: list[Cell]

    @property
    def name(self) -> str:
        return self.path.name.split(".")[0]

    @property
    def part(self) -> str:
        return "design" if zlib.crc32(self.repository.encode()) % 3 else "held-out"


def cases(folder: Path) -> list[Case]:
    return [
        Case(
            folder / each["file"],
            each["repository"],
            [
                Cell(line, name.strip(), float(wrong), float(right))
                for line, _, name, wrong, right in each["cells"]
            ],
        )
        for each in json.loads((folder / "index.json").read_text())
    ]


def is_value(offered: float | None, right: float) -> bool:
    return offered is not None and math.isclose(offered, right, rel_tol=1e-9)


def offers(finding: dict) -> list[float | None]:
    return [finding["suggestion"], *(finding.get("alternatives") or [])]


def outcome(case: Case) -> dict:
    """What a scan with no options makes of one case."""
    try:
        result = farout.scan(case.path)
    except farout.InputError:
        return dict.fromkeys((*SHARES, "written", "miswritten"), False) | {"events": 0, "rows": 0}
    findings, gross = result.findings, [cell for cell in case.cells if cell.gross]
    if "event" not in findings.columns:
        findings = findings.with_row_index("event")
    events = findings["event"].unique(maintain_order=True).to_list()
    lines = [cell.line for cell in gross]
    in_rows = findings.filter(pl.col("line").is_in(lines))
    place = min((events.index(event) + 1 for event in in_rows["event"]), default=None)
    named = [
        (cell, finding)
        for finding in in_rows.iter_rows(named=True)
        for cell in gross
        if (finding["line"], (finding["column"] or "").strip()) == (cell.line, cell.column)
    ]
    right = {(cell.line, cell.column): cell.right for cell in case.cells}
    changes = result.clean("correct").changes.filter(pl.col("line").is_in(lines))
    written = [
        is_value(float(new), right.get((line, column.strip()), math.nan))
        for line, column, new in changes.select("line", "column", "new").drop_nulls().iter_rows()
    ]
    return {
        "listed": place is not None,
        "early": place is not None and place <= FIRST_EVENTS,
        "named": bool(named),
        "offered": any(is_value(v, cell.right) for cell, found in named for v in offers(found)),
        "written": bool(written),
        "miswritten": not all(written),
        "events": len(events),
        "rows": int(result.flagged.sum()),
        "place": place,
        "reason": named[0][1]["reason"] if named else in_rows["reason"].first(),
    }


def flagged_by(peer: str, case: Case) -> tuple[bool, int]:
    """Whether a peer flags the case's row, and how many rows it flags. It is given the table as
    farout reads it, since pandas cannot read every file."""
    try:
        parts = farout.scan(case.path, "iqr").table.source.parts
    except farout.InputError:
        return False, 0
    lines = np.concatenate([part.lines(np.arange(part.rows)) for part in parts])
    flagged = PEERS[peer](pl.concat(part.read() for part in parts).to_pandas())
    wrong = np.isin(lines, [cell.line for cell in case.cells if cell.gross])
    return bool(flagged[wrong].any()), int(flagged.sum())


def described(case: Case, found: dict) -> str:
    cell = next((cell for cell in case.cells if cell.gross), case.cells[0])
    marks = "".join(key[0].upper() if found[key] else "-" for key in SHARES)
    marks += "!" if found["miswritten"] else "W" if found["written"] else "-"
    return (
        f"{case.name} {marks} {found.get('place') or '-':>3}/{found['events']:<4}"
        f"{case.repository.split('/')[1][:22]:<23}line {cell.line}, {cell.column}: "
        f"{cell.wrong:.10g} for {cell.right:.10g}. {found.get('reason') or ''}"
    )


def summary(outcomes: list[dict]) -> str:
    table = pl.DataFrame(outcomes, infer_schema_length=None)
    shares = (f"{text}: {table[k].mean():.0%} ({table[k].sum()})" for k, text in SHARES.items())
    return "\n".join(
        [
            *shares,
            "Cases in which correct writes that row a value other than the owner's: "
            f"{table['miswritten'].sum()} of {table['written'].sum()}",
            f"Events in the median table: {table['events'].median():g}",
            f"Rows listed in the median table: {table['rows'].median():g}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=("design", "held-out", "all"), default="design")
    parser.add_argument("--only", nargs="+", help="case numbers, or parts of repositories' names")
    parser.add_argument(
        "--list",
        action="store_true",
        help="a line for each case: Listed, Early, Named, Offered, Written (! if wrongly), and its "
        "place among the events",
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=(), help="on all the cases")
    arguments = parser.parse_args()
    parts: dict[str, list[dict]] = {}
    for case in cases(arguments.folder):
        wanted = arguments.only or [case.name]
        chosen = any(
            w.zfill(3) == case.name if w.isdigit() else w in case.repository for w in wanted
        )
        if chosen and arguments.part in (case.part, "all"):
            parts.setdefault(case.part, []).append(found := outcome(case))
            if arguments.list:
                print(described(case, found), flush=True)
    if len(parts) > 1:
        parts["all"] = [found for part in parts.values() for found in part]
    for part, outcomes in parts.items():
        print(f"\n{part}: {len(outcomes)} cases\n{summary(outcomes)}")
    for peer in arguments.peers:
        hits, rows = zip(*(flagged_by(peer, case) for case in cases(arguments.folder)), strict=True)
        print(
            f"\n{peer} flags the row in {np.mean(hits):.0%} ({sum(hits)}), "
            f"among {np.median(rows):g} rows in the median table"
        )


if __name__ == "__main__":
    main()
