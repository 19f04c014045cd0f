"""How far decisions cover a scan's findings: each covers its own cell, and no more."""

from dataclasses import replace

import numpy as np
import polars as pl

from farout.findings.events import IS_SHARED, KEY, described
from farout.findings.store import Findings, Piece
from farout.findings.table import with_reasons
from farout.text import counted
from farout.treatment.matching import Matched, covered
from farout.treatment.patcher import undecided

MOST_NAMED = 3


def without_kept(found: Findings, matched: Matched) -> Findings:
    """A value that an expert kept is not raised again."""
    kept = matched.actions.filter(action="keep")

    def raised(_: int, piece: Piece) -> pl.DataFrame | None:
        if not np.isin(piece.rows, kept["row"]).any():
            return None
        return (findings := piece.unranked()).filter(~covered(findings, kept))

    return found.revised(raised)


def with_partly_decided(matched: Matched, found: Findings) -> Matched:
    """With a note on each event that has decisions, but not on all its findings."""
    decided = matched.actions
    pieces = [piece for piece in found.pieces if piece.shares_events]
    if not (decided.height and pieces):
        return matched
    touched, waiting = [], []
    for piece in pieces:
        members = piece.unranked(0).filter(IS_SHARED)
        touched.append(members.filter(covered(members, decided))[[KEY]].unique())
        waiting.append(undecided(members, decided).group_by(KEY).len("waiting"))
    partly = pl.concat(waiting).group_by(KEY).sum().join(pl.concat(touched), KEY, "semi")
    if not partly.height:
        return matched
    named = found.shared.join(partly, KEY, maintain_order="left").head(MOST_NAMED)[KEY, "waiting"]
    leads = named.join(
        pl.concat(each.join(named, KEY, "semi") for each in found.leads(0)),
        KEY,
        maintain_order="left",
    )
    events = with_reasons(described(leads, found.shared))["waiting", "cells", "reason"]
    notes = [
        f"An event is only partly decided, and may have grown or changed since: {waiting:,} of its "
        f"{cells:,} findings {'is' if waiting == 1 else 'are'} undecided. {reason}"
        for waiting, cells, reason in events.iter_rows()
    ]
    if more := partly.height - named.height:
        notes.append(f"{counted(more, 'more event is', 'more events are')} only partly decided.")
    return replace(matched, remarks=[*matched.remarks, *notes])
