"""The queue behind the page: each answer reorders what is undecided, and may bring in more rows."""

from collections.abc import Iterable
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from farout.arrays import Ints
from farout.report.cards import Plain
from farout.result import Result
from farout.review.ledger import Ledger
from farout.review.listing import Listing

if TYPE_CHECKING:
    from farout.queueing.queue import Queue

# A list this short is read whole, so reordering it would gain nothing.
FEW_EVENTS = 20
# Rows that are picked after each answer, and the most that are offered at once as one kind.
PICKED, MOST_ALIKE = 10, 200
# The answers that show the yield, and the decided rows among which they are sought.
RECENT, RECENT_ROWS = 30, 5_000


class Learning:
    def __init__(self, result: Result, listing: Listing, ledger: Ledger) -> None:
        self._result, self._listing, self._ledger = result, listing, ledger
        self._queue: Queue | None = None
        self._lock, self._unheard = Lock(), set(ledger.rows)
        self.can_explore = bool(len(result.data.layout)) and not result.flagged.all()
        self.exploring = self.can_explore and result.data.held and self._confirmed(ledger.rows)
        """Whether rows with no finding are offered too: on request, or once any is confirmed."""
        self._long = len(listing.order) > FEW_EVENTS
        self._offer: Plain | None = None

    @property
    def active(self) -> bool:
        """A short list is read first. Scoring a streamed table takes passes over it, so that waits
        until it is asked for."""
        if not self._long:
            return self.exploring and not (self._listing.raised & self._listing.undecided).any()
        return self.exploring or (self._result.data.held and bool(len(self._result.data.layout)))

    @property
    def _at_hand(self) -> bool:
        """While another thread scores the table, answers go down the list and do not wait."""
        return self.active and not self._lock.locked()

    def queue(self) -> "Queue":
        """The first call scores the table. Another thread may make it ahead of time."""
        with self._lock:
            if self._queue is None:
                queue = self._result.queue()
                queue.next(1)
                self._queue = queue
            return self._queue

    def hear(self, rows: Iterable[int]) -> None:
        """Takes in what is now decided on these rows."""
        rows = [row for row in rows if row >= 0]
        self.exploring |= self.can_explore and self._result.data.held and self._confirmed(rows)
        self._unheard.update(rows)

    def reorder(self, after: int | None) -> None:
        """Puts the queue's picks next in the list, and leaves all up to this entry as it is."""
        ready = self.active if after is None else self._at_hand
        if ready and (self.exploring or self._ledger.rows):
            listing = self._listing
            among = None if self.exploring else listing.rows[listing.undecided]
            listing.put_next(self._events_in(self._informed().next(PICKED, among)), after)

    def offer_like(self, entry: int | None) -> None:
        """Marks the undecided entries of this one's kind, if several have had its answer."""
        listing, rows = self._listing, list[int]()
        if self._at_hand and entry is not None and listing.is_single(entry):
            row = listing.cell(listing.lead(entry))[0]
            rows = self._informed().rest_like(row)[:MOST_ALIKE]
            self._offer = {"anomalous": self._ledger.answer(row)}
        events = self._events_in(rows)
        listing.mark_alike(
            events[[listing.is_single(int(each)) for each in events]] if rows else events
        )

    def shown(self, entry: int | None) -> Plain:
        """Why an entry came up, the latest answers, and what is on offer."""
        listing, why = self._listing, None
        if self._at_hand and entry is not None and (self.exploring or self._ledger.rows):
            at = listing.lead(entry)
            why = self._informed().why(listing.cell(at)[0]) if listing.undecided[at] else None
        alike = int(np.count_nonzero(listing.alike & listing.undecided))
        return {
            "why": why,
            "recent": self._recent() if self.active else [],
            "alike": {**self._offer, "count": alike} if self._offer and alike else None,
            "can_explore": self.can_explore and not self.exploring,
            "reordered": listing.reordered,
        }

    def _informed(self) -> "Queue":
        queue = self.queue()
        while self._unheard:
            row = self._unheard.pop()
            queue.answer(row, self._ledger.answer(row))
        return queue

    def _confirmed(self, rows: Iterable[int]) -> bool:
        return any(each.action == "confirm" for row in rows for each in self._ledger.in_row(row))

    def _events_in(self, rows: list[int]) -> Ints:
        """The undecided events in these rows, in the rows' order."""
        listing = self._listing
        if self.exploring and (
            new := sorted(set(rows) - set(listing.rows[listing.in_rows(rows)].tolist()))
        ):
            listing.extend(new)
        own = listing.in_rows(rows)
        own = own[listing.undecided[own]].tolist()
        own.sort(key=lambda at: rows.index(listing.cell(at)[0]))
        return np.array(list(dict.fromkeys(listing.event_of[own].tolist())), np.int64)

    def _recent(self) -> list[bool]:
        """Whether each of the latest answers was an anomaly, oldest first. An event counts once."""
        listing, rows = self._listing, self._ledger.rows[-RECENT_ROWS:]
        own = listing.in_rows(rows)
        own = own[listing.decided[own]]
        events = dict(zip(listing.rows[own].tolist(), listing.event_of[own].tolist(), strict=True))
        latest = {events[row]: row for row in rows if row in events}
        return [bool(self._ledger.answer(row)) for row in list(latest.values())[-RECENT:]]
