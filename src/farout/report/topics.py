"""The headings under which findings are grouped: their cause, or failing that their kind."""

import polars as pl

from farout.view import View

TOPIC = pl.coalesce("cause", "kind").alias("topic")
TITLES = {
    "missing-code": "Code for missing",
    "decimal-slip": "Decimal point slipped",
    "sign": "Wrong sign",
    "swap": "Two cells swapped",
    "unit": "Wrong unit",
    "copy": "Copied from another cell",
    "formula": "Breaks a formula",
    "impossible": "Ruled impossible",
    "value": "Unusual in its column",
    "relation": "Disagrees with its row",
    "row": "Unlike other rows",
}


def title(topic: str) -> str:
    return TITLES.get(topic, topic.replace("-", " ").capitalize())


def tally(result: View) -> pl.DataFrame:
    """The number of findings, `len`, for each `column`, `topic` and `grade`."""
    keys = ("column", "topic", "grade")
    pieces = (
        piece.unranked().lazy().with_columns(TOPIC).group_by(keys) for piece in result.found.pieces
    )
    counts = pl.concat(piece.agg(pl.len().cast(pl.Int64)).collect() for piece in pieces)
    return counts.group_by(keys).sum()


def totals(tallied: pl.DataFrame, key: str) -> dict[str, int]:
    """The findings for each value of one key of a tally, the most frequent first."""
    sums = tallied.drop_nulls(key).group_by(key).agg(pl.sum("len"))
    return dict(sums.sort("len", key, descending=[True, False]).iter_rows())


def most_found(result: View, counts: dict[str, int], most: int) -> list[str]:
    """The measures with the most findings, in the table's order."""
    layout = result.data.layout
    names = [layout.names[at] for at in layout.having("measure") or layout.having("flag")]
    chosen = set(sorted(names, key=lambda name: -counts.get(name, 0))[:most])
    return [name for name in names if name in chosen]
