"""The findings that were told, so that none is told twice and an expert can come back to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from farout.findings.events import KEY
from farout.findings.found import MISSING_CODE
from farout.findings.table import RAW_SCHEMA, ranked, with_reasons
from farout.tables.batch import as_cell_text
from farout.treatment.decisions import Decisions
from farout.watching.rows import Marked, table_of
from farout.watching.state import State

# The findings that are kept, and the most of them that one run may bring.
MOST_KEPT, MOST_A_RUN = 2000, 500
# A value that keeps coming is not new until it has stayed away for this many batches, or has
# become this many times as surprising.
QUIET_BATCHES, WORSE = 30, 2
# So many readings of one series that stand out alike in a batch are taken for one spell.
FEWEST_IN_A_SPELL = 3
HELD_VALUE = (MISSING_CODE, "stuck")
LASTING = (*HELD_VALUE, "drift", "scale", "noise", "level-shift")
"""The causes of faults that go on from one batch into the next."""
BY_RULE = pl.col("cause").is_in(["check", "duplicate", "impossible"]).fill_null(False)

_WORDS = ("column", "kind", "grade", "assessment", "cause", "against", "reason", "group", "file")
_NUMBERS = ("value", "score", "expected", "low", "high", "suggestion")
STORED = pl.Schema(
    dict.fromkeys((*_WORDS, "check", "same value", "same context"), pl.String)
    | dict.fromkeys(_NUMBERS, pl.Float64)
    | dict.fromkeys(("content", "identity", "event"), pl.UInt64)
    | dict.fromkeys(("run", "arrival", "line", "position"), pl.Int64)
    | {
        "alternatives": pl.List(pl.Float64),
    }
    | dict.fromkeys(("treatable", "lasts", "continues"), pl.Boolean)
)
"""`content` and `identity` are those of a finding's row. One that `continues` was not told."""


@dataclass
class Told:
    findings: pl.DataFrame
    """The latest first."""
    rows: Marked
    """Each row that has a finding, marked with its `content`."""

    @classmethod
    def none(cls, rows: pl.DataFrame) -> "Told":
        marks = pl.DataFrame(schema={"content": pl.UInt64})
        return cls(pl.DataFrame(schema=STORED), Marked(rows.clear(), marks))

    @classmethod
    def stored(cls, state: State) -> "Told":
        findings = pl.concat([pl.DataFrame(schema=STORED), state.frame("findings")], how="diagonal")
        return cls(findings, Marked.stored(state, "found"))

    def store(self, state: State) -> None:
        state.store("findings", self.findings)
        self.rows.store(state, "found")

    def repeating(self, findings: pl.DataFrame, arrival: int, rejected: pl.Series) -> pl.DataFrame:
        """The findings, with their signatures, saying whether each `continues` an earlier one. A
        value in a row that an expert has `rejected` is news whenever it comes again."""
        lasting = pl.col("lasts")
        since = arrival - pl.when(lasting).then(1).otherwise(QUIET_BATCHES)
        excuses = lasting | ~pl.col("content").is_in(rejected.implode())
        recent, again = self.findings.filter(pl.col("arrival") >= since, excuses), pl.lit(False)
        for name in ("same value", "same context"):
            worst = recent.group_by(name).agg(pl.max("score"))
            score = findings.select(name).join(worst, name, "left", maintain_order="left")["score"]
            again |= (lasting & score.is_not_null()) | (pl.col("score") <= WORSE * pl.lit(score))
        # A row that breaks a rule is not told again when another of its cells is changed.
        breach = ["identity", "column", "value", "cause", "reason"]
        told = self.findings.filter(BY_RULE).select(breach).unique().with_columns(_told=True)
        before = _with_reasons(findings).join(
            told, breach, "left", nulls_equal=True, maintain_order="left"
        )
        again = again.fill_null(False) | (pl.col("changed") & before["_told"].is_not_null())
        # The two cells of a swap are told together or not at all.
        own = pl.col("continues")
        whole = pl.when(cause="swap").then(own.all().over(KEY)).otherwise(own)
        return findings.with_columns(continues=own | again).with_columns(continues=whole)

    def add(
        self, findings: pl.DataFrame, rows: Marked, outdated: pl.Series, run: int, arrival: int
    ) -> None:
        """Some raw findings on these rows. Those on rows with an `outdated` content are dropped."""
        nth = pl.int_range(pl.len())
        turn = pl.when(pl.col(KEY).is_not_null()).then(nth.over(KEY)).otherwise(0)
        findings = ranked(findings).sort(turn, maintain_order=True).head(MOST_A_RUN)
        marks = rows.marks["content", "identity", "line", "file", "position"][findings["row"]]
        new = _with_reasons(findings).with_columns(
            *marks, run=run, arrival=arrival, event=pl.col(KEY).rank("dense")
        )
        kept = self.findings.filter(~pl.col("content").is_in(outdated.implode()))
        self.findings = pl.concat([new.select(*STORED).cast(STORED), kept]).head(MOST_KEPT)
        wanted = pl.col("content").is_in(self.findings["content"].implode())
        found = self.rows.then(rows.where(wanted))
        self.rows = found.where(wanted & pl.col("content").is_last_distinct())

    def decided(self, decisions: Decisions, source: dict[str, Any]) -> pl.DataFrame:
        """The `content`, `column`, `check` and `action` of each decision on a finding's row."""
        table = table_of(self.rows.rows, **source)
        actions = (
            decisions.match(table).actions if len(self.rows) else Decisions().match(table).actions
        )
        return actions.select(
            "column", "check", "action", content=self.rows.marks["content"][actions["row"]]
        )

    def as_raw(self, findings: pl.DataFrame) -> tuple[Marked, pl.DataFrame]:
        """The rows of some of the stored findings, and those as a method would give them."""
        places = findings.unique("content", keep="first")["content", "line", "file", "position"]
        rows = self.rows.where(pl.col("content").is_in(places["content"].implode()))
        rows = Marked(rows.rows, rows.marks.join(places, "content", maintain_order="left"))
        raw = findings.unique(["content", "column", "reason"], keep="first", maintain_order=True)
        raw = raw.join(rows.marks.select("content").with_row_index("row"), "content").with_columns(
            pl.col("row").cast(pl.Int64),
            pl.when(pl.col("event").is_not_null())
            .then(pl.struct("run", "event").hash())
            .alias(KEY),
            template=pl.col("reason").str.replace_many(["{", "}"], ["{{", "}}"]),
        )
        raw = raw.select(name for name in [*RAW_SCHEMA, "group"] if name in raw.schema)
        raw = raw if raw["group"].count() else raw.drop("group")
        return rows, pl.concat([pl.DataFrame(schema=RAW_SCHEMA), ranked(raw)], how="diagonal")


def with_signatures(
    findings: pl.DataFrame, rows: pl.DataFrame, series: Sequence[str], *, in_time: bool
) -> pl.DataFrame:
    """What a finding shares with others of one cause, such as the sales of a marked-down item.

    That is its `same value`, or the `same context` in which a value stands out on the same side. A
    sure error has neither, since each is to be mended, unless it is part of a fault that `lasts`.
    """
    place = [pl.lit(as_cell_text(rows.get_column(name)[findings["row"]])) for name in series]

    def joined(*parts: pl.Expr) -> pl.Expr:
        return pl.concat_str(*place, "column", *parts, separator="\t", ignore_nulls=True)

    cause, value = pl.col("cause"), pl.col("value").cast(pl.String)
    side = (pl.col("value") > pl.col("expected")).cast(pl.String)
    unsure = (pl.col("assessment") != "wrong") & ~BY_RULE & ~pl.col("changed")
    ordinary = unsure & (pl.col("kind") != "row") & value.is_not_null()
    spell = pl.when(unsure & cause.is_null() & in_time).then(joined(pl.col("kind"), side))
    findings = findings.with_columns(spell=spell, context=_against(findings, rows)).with_columns(
        fault=pl.when(cause.is_in(LASTING))
        .then(joined(cause, pl.when(cause.is_in(HELD_VALUE)).then(value)))
        .when(pl.len().over("spell") >= FEWEST_IN_A_SPELL)
        .then("spell")
    )
    related = ordinary & cause.is_null() & pl.col("context").is_not_null()
    return findings.with_columns(
        pl.coalesce("fault", pl.when(ordinary).then(joined(value))).alias("same value"),
        pl.when(related).then(joined(side, pl.col("against", "context"))).alias("same context"),
        lasts=pl.col("fault").is_not_null(),
    ).drop("spell", "context", "fault")


def in_events(findings: pl.DataFrame) -> pl.DataFrame:
    """Findings that have a signature in common are one event."""
    shared = [
        pl.when(pl.col(name).is_not_null() & pl.col(name).is_duplicated()).then(pl.col(name).hash())
        for name in ("same context", "same value")
    ]
    own = pl.when(pl.col(KEY).is_duplicated()).then(KEY)
    return findings.with_columns(pl.coalesce(own, *shared, KEY))


def undecided(
    findings: pl.DataFrame, rows: pl.DataFrame, series: Sequence[str], decisions: Decisions
) -> pl.DataFrame:
    """Without the findings on a value that an expert has kept, in whatever row it comes again."""
    kept: dict[tuple[str, str], list[dict[str, str]]] = {}
    for decision in decisions:
        if decision.action == "keep" and decision.column and decision.column in decision.row:
            cells = {name: str(cell) for name, cell in decision.row.items()}
            kept.setdefault((decision.column, cells[decision.column]), []).append(cells)
    columns = {column for column, _ in kept} & set(rows.columns)
    if not (columns and findings.height):
        return findings
    texts = {each.name: as_cell_text(each[findings["row"]]).to_list() for each in rows}

    def is_kept(at: int, column: str, kind: str, against: str | None, by_rule: bool) -> bool:
        if column not in columns or by_rule or kind == "time":
            return False
        alike = [*series, *([against] if kind == "relation" and against in texts else [])]
        return any(
            all(cells.get(name) == str(texts[name][at]) for name in alike if name)
            for cells in kept.get((column, texts[column][at]), ())
        )

    facts = findings.select(pl.int_range(pl.len()), "column", "kind", "against", BY_RULE)
    return findings.filter(~pl.Series([is_kept(*each) for each in facts.iter_rows()]))


def _with_reasons(findings: pl.DataFrame) -> pl.DataFrame:
    """Without the name of the group, which is put before a reason whenever it is shown."""
    group = findings.get_column("group", default=None)
    return with_reasons(findings.drop("group", strict=False)).with_columns(group=group)


def _against(findings: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """For a relation to a column of numbers, the cell that the finding's value is odd for."""
    cells = pl.Series(dtype=pl.String).clear(findings.height)
    related = findings.select(pl.when(kind="relation").then("against")).to_series()
    for name in set(related) & {name for name, dtype in rows.schema.items() if dtype.is_numeric()}:
        own = as_cell_text(rows.get_column(name)[findings["row"]])
        cells = own.zip_with(related.eq_missing(name), cells)
    return cells
