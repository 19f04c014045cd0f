"""Whatever is done, the page's list, the export and `clean --decisions` agree."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import farout
from farout.findings.found import Event, Found
from farout.methods.protocol import Fitted, Method, Verdict
from farout.review.exporting import cleaned_by, export
from farout.review.listing import Filter
from farout.review.session import Session
from farout.rules.amending import Amendment

ROWS, RUN = 16, [8, 9, 10]
TABLE = pl.DataFrame(
    {"id": range(ROWS), **{name: np.arange(ROWS) + 20.5 * at for at, name in enumerate("abc", 1)}}
)
ACTIONS = ["accept", "keep", "confirm", "set", "blank", "drop", "reopen", "note"]
RULES = ["", '[columns.c]\ntreat = "drop"\n', '[columns.a]\ntreat = "correct"\n']


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedTangle(Fitted):
    few: bool

    def judge(self, batch):
        def found(column, rows, source=None, **more):
            own, other = (batch.column(batch.layout.find(n))[rows] for n in (column, source or "a"))
            fields = {"kind": "value", "score": 2.0, "far": True, "assessment": "wrong"}
            fix = other if source else own + 0.25
            return Found(
                row=np.array(rows),
                column=column,
                value=own,
                suggestion=fix,
                reason=".",
                **fields,
                **more,
            )

        swaps = [
            found(x, [1, 2], y, event=Event("swap", within="row"), cause="swap")
            for x, y in ("ab", "ba")
        ]
        whole_rows = Found(row=np.array([4, 6]), kind="row", score=1.0, far=False, reason=".")
        others = [found("a", [4, 5, 9]), found("b", RUN, event=Event("run")), whole_rows]
        return Verdict(
            [*swaps, found("c", [2, 4, 8, 10]), *others[1:2]]
            + [others[0], whole_rows] * (not self.few)
        )

    def score(self, batch):
        return np.zeros(len(batch))

    def check(self, layout):
        pass


@dataclass(frozen=True)
class Tangle(Method):
    """Swaps, a run and whole rows that overlap. With `few`, some are no longer raised."""

    name = "tangle"
    few: bool = False

    def fit(self, data):
        return FittedTangle(few=self.few)


def scanned(few, **options):
    return farout.scan("t.csv", Tangle(few), columns=list("abc"), rules="rules.toml", **options)


def as_listed(lines):
    """The table that the page's list promises."""
    rows = {row["id"]: row for row in TABLE.to_dicts()}
    outcomes = [(line, line["outcome"]) for line in lines if line["outcome"]]
    for line, outcome in outcomes:
        if outcome["action"] != "drop":
            rows[line["row"]][line["column"]] = (
                float(outcome["value"]) if outcome["value"] else None
            )
    dropped = {line["row"] for line, outcome in outcomes if outcome["action"] == "drop"}
    return [row for at, row in rows.items() if at not in dropped]


def act(session, rng):
    desk, wanted = session.desk, Filter(column=[None, None, "a", "c"][rng.integers(4)])
    at, kind = int(rng.integers(-len(desk.listing.rows), len(desk.listing.order))), rng.random()
    action, value = str(rng.choice(ACTIONS)), str(rng.integers(100))
    if kind < 0.12:
        (session.undo if kind < 0.08 else session.redo)(wanted)
    elif kind < 0.15:
        session.add_rules([Amendment("c", "fine", (63.0, 66.0))])
    elif kind < 0.3:
        before = list(session.decisions)
        desk.decide(wanted, None, action, value)
        assert action == "reopen" or all(each in list(session.decisions) for each in before)
    else:
        desk.decide(wanted, at, action, value, rng.choice([None, "noted"]))


def full(_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("seed", range(3))
def test_the_list_the_export_and_clean_agree(folder, monkeypatch, seed):
    rng, few = np.random.default_rng(seed), False
    TABLE.write_csv("t.csv")
    Path("rules.toml").write_text(RULES[seed % 3])
    farout.Decisions("kept").add([])
    session = Session(scanned(few), Path("kept"), Path("rules.toml"))
    for step in range(25):
        if rng.random() < 0.15:
            few = rng.random() < 0.5
            session = Session(scanned(few), Path("kept"), Path("rules.toml"))
        before = Path("kept").read_bytes(), Path("rules.toml").read_bytes()
        try:
            with monkeypatch.context() as patch, session.turn():
                if rng.random() < 0.15:
                    patch.setattr("os.fsync", full)
                act(session, rng)
        except (farout.OptionError, farout.OutputError):
            assert (Path("kept").read_bytes(), Path("rules.toml").read_bytes()) == before
        events = [Filter(event=int(each)) for each in session.desk.listing.order]
        listed = as_listed([line for each in events for line in session.desk.view(each)["lines"]])
        assert cleaned_by(session.desk.result, session.decisions).data.to_dicts() == listed
        if step % 8 == 0:
            written = export(session.desk.result, session.decisions, folder).path
            replayed = scanned(few, decisions="kept").clean().write("replayed.csv").path
            assert written.read_bytes() == replayed.read_bytes()
            assert pl.read_csv(written, schema=TABLE.schema).to_dicts() == listed
