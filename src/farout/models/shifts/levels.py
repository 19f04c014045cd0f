"""A category's usual values, and the new or newly common ones in a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from farout.models.shifts.evidence import Share, Shift, rose
from farout.models.shifts.numbers import LEAST_VARIED
from farout.text import counted, listed

# Unseen values matter from this share of the rows, over what chance would bring.
LEAST_NEW = 0.01
# A known value has to gain or lose this share.
LEAST_CHANGE = 0.2
LONGEST_QUOTE = 40


@dataclass(frozen=True, eq=False)
class Levels:
    counts: Mapping[str, int]
    """In the sample. A value that the table has and the sample lacks counts 0."""

    @classmethod
    def of(cls, labels: pl.Series, known: Sequence[str] = ()) -> "Levels":
        counts = dict(labels.drop_nulls().alias("label").value_counts().iter_rows())
        return cls(dict(sorted((dict.fromkeys(known, 0) | counts).items())))

    def shifts(self, name: str, labels: pl.Series, threshold: float) -> Iterator[Shift]:
        now = Levels.of(labels)
        total, fitted = sum(now.counts.values()), sum(self.counts.values())
        if not total or not fitted:
            return
        new = sorted(now.counts.keys() - self.counts.keys(), key=lambda v: (-now.counts[v], v))
        unseen = Share(sum(now.counts[value] for value in new), total)
        # By Good and Turing, unseen values come as often as those that were seen once.
        by_chance = Share(sum(count == 1 for count in self.counts.values()), fitted)
        if rose(by_chance, unseen, LEAST_NEW, threshold):
            values = f"{counted(len(new), 'new value')}, {listed([*map(_quoted, new)], 4)},"
            yield Shift(name, "new-category", f"{name} has {values} in {unseen} of the rows.")
        shares = {
            value: (Share(count, fitted), Share(now.counts.get(value, 0), total))
            for value, count in self.counts.items()
        }
        gains = sorted(shares, key=lambda value: shares[value][0].size - shares[value][1].size)
        before, after = shares[gains[0]]
        if after.size == 1 and rose(before, after, LEAST_VARIED, threshold):
            said = f"{name} is always {_quoted(gains[0])}; it was in {before} of the fitted rows."
            yield Shift(name, "constant", said)
        for value in (gains[0], gains[-1]):
            before, after = shares[value]
            if rose(before, after, LEAST_CHANGE, threshold) or rose(
                before.rest, after.rest, LEAST_CHANGE, threshold
            ):
                said = f"{name} is {_quoted(value)} in {after} of the rows, against {before}."
                yield Shift(name, "moved", said)

    def check(self) -> None:
        if min(self.counts.values(), default=0) < 0:
            raise ValueError("a category has a negative count")


def _quoted(value: str) -> str:
    return f'"{value[:LONGEST_QUOTE]}{"..." * (len(value) > LONGEST_QUOTE)}"'
