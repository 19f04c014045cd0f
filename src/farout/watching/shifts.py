"""The shifts that are open: each is told once, and lasts until it ends or is accepted."""

from collections.abc import Callable, Collection, Mapping, Sequence

from farout.models.shifts.evidence import Shift
from farout.watching.batches import Sign
from farout.watching.progress import OpenShift, Progress

VALUES = ("constant", "moved", "rescaled")
"""The kinds of shift in a column's values. One change may be worded as any of them."""
FAULTS = ("late", "repeated", "rewritten")
"""Those that are never accepted just for having lasted."""
# A shift is taken for a real change once this many batches in a row have shown it.
LASTING = 10
# One that has grown this many times, or turned round, is a new one.
WORSE = 1.5


class Shifts:
    def __init__(self, progress: Progress, run: int) -> None:
        self._progress, self._run = progress, run
        self.told: list[OpenShift] = []
        """By this run, whether or not they are still open at its end."""
        self.notes: list[str] = []
        self.noteworthy = False

    @property
    def open(self) -> list[OpenShift]:
        return self._progress.shifts

    def see(self, sign: Sign, period: int, where: str = "") -> OpenShift:
        """The open shift that this is a sign of, which is told if it is new."""
        shift, sizes = sign
        earlier = next((each for each in self.open if _topic(each.shift) == _topic(shift)), None)
        if earlier and _continues(sizes, earlier.sizes):
            earlier.periods = sorted({*earlier.periods, period})[-LASTING:]
            return earlier
        if earlier:
            self.open.remove(earlier)
        self._progress.shifts_told += 1
        number, reason = self._progress.shifts_told, where + shift.reason
        opened = OpenShift(number, *shift[:2], reason, self._run, period, dict(sizes), [period])
        self.open.append(opened)
        self.told.append(opened)
        return opened

    def miss(self, reason: str, periods: Sequence[int]) -> OpenShift:
        """The gap in the loads. Each one that is missed is news, since those before it may have
        been holidays, until the gap has lasted."""
        gap = self.see(Sign(Shift(None, "late", reason)), periods[0])
        if gap not in self.told and gap.periods[-1] < periods[-1] and len(gap.periods) < LASTING:
            self.told.append(gap)
        gap.reason, gap.periods = reason, sorted({*gap.periods, *periods})[-LASTING:]
        return gap

    def close(self, ended: Callable[[OpenShift], bool]) -> None:
        for each in list(filter(ended, self.open)):
            self.open.remove(each)
            if each.run != self._run and each.kind != "new-column":
                self.notes.append(f"Over, from run {each.run}: {each.reason}")

    def accept(self, chosen: Collection[OpenShift], why: str) -> None:
        for each in list(chosen):
            self.open.remove(each)
            self.announce(f"Accepted{why}: {each.reason}")

    def announce(self, note: str) -> None:
        """Something that a person should hear of, though it is no shift."""
        self.notes.append(note)
        self.noteworthy = True

    def lasting(self) -> list[OpenShift]:
        return [s for s in self.open if len(s.periods) >= LASTING and s.kind not in FAULTS]


def _topic(shift: Shift) -> tuple[str | None, str]:
    return shift.column, VALUES[0] if shift.kind in VALUES else shift.kind


def _continues(now: Mapping[str, float], told: Mapping[str, float]) -> bool:
    shared = [now[name] / told[name] for name in now.keys() & told.keys() if told[name]]
    if not shared:
        return not (now and told)
    return min(shared) > 0 and max(map(abs, now.values())) <= WORSE * max(map(abs, told.values()))
