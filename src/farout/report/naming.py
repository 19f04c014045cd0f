"""Long column names, cut so that they can still be told apart."""

from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

from farout.report.phrases import excerpt
from farout.text import printable


def short_names(names: Sequence[str], most: int) -> dict[str, str]:
    """Each name in about `most` characters. Names that start alike keep the words that differ."""
    ordered, short = ["", *sorted(names), ""], {}
    for before, name, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
        shared = max(len(commonprefix([name, each])) for each in (before, after))  # noqa: RUF071
        head = most // 3
        if len(printable(name)) <= most or shared < most - 2 * head:
            short[name] = excerpt(name, most) or "(unnamed)"
        else:
            start = max(name.rfind(" ", 0, shared) + 1, shared - head // 2, head)
            start = max(head, min(start, len(name) - (most - head - 3)))
            short[name] = f"{printable(name[:head])}...{excerpt(name[start:], most - head - 3)}"
    uses, seen, labels = Counter(short.values()), Counter[str](), {}
    for name in names:
        seen[label := short[name]] += 1
        labels[name] = label + f" ({seen[label]})" * (uses[label] > 1)
    return labels
