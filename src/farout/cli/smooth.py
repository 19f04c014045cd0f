"""`farout smooth`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from farout.cli.options import column_options, given, reading_options
from farout.cli.outputs import refuse_clashes
from farout.cli.stderr import note
from farout.cli.treating import deliver, outcome_lines, refuse_bad_out, require_out, writing_options
from farout.errors import OptionError
from farout.report.text_table import aligned, shortened
from farout.smoothing import smooth
from farout.tables.files.atomic import refuse_inputs
from farout.text import counted, number
from farout.treatment.binning import Bins

SHOWN_BINS = 30
FIGURES = ("min", "mean", "max")


@click.command("smooth")
@click.argument("file")
@writing_options
@column_options
@click.option(
    "--bins",
    metavar="N|EDGES|FILE",
    help="How many bins [10]; or their edges, as in 0,10,20; or a file from --save-bins.",
)
@click.option("--binning", metavar="NAME", help="width, count, hierarchical or optimal. [width]")
@click.option("--to", metavar="NAME", help="Its bin's mean, median, edge or label. [mean]")
@click.option("--save-bins", metavar="FILE.json", help="Keep the bins, to smooth new data alike.")
@click.option("--plot", metavar="FILE.png", help="Draw the bins as PNG, SVG or PDF.")
@reading_options
def command(
    file: str,
    out: str | None,
    dry_run: bool,
    values_only: bool,
    overwrite: bool,
    bins: str | None,
    save_bins: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Write FILE with each measure smoothed by bins, and beside it a change log for `farout undo`.

    FILE itself is never changed.
    """
    require_out(out, dry_run)
    asked = _parsed(bins)
    refuse_clashes([file, asked if isinstance(asked, Path) else None], [out, save_bins, plot])
    smoothed = smooth(file, **given({"bins": asked, **options}))
    for path in filter(None, (save_bins, plot)):
        refuse_inputs(path, smoothed.table.source)
    refuse_bad_out(smoothed.table.source, out, values_only)
    note(smoothed.notes)
    if save_bins:
        smoothed.bins.save(save_bins)
    if plot:
        smoothed.plot(plot)
    delivered = deliver(smoothed, out, dry_run, values_only, overwrite)
    outcome = list(outcome_lines(smoothed))[: 1 if smoothed.to == "label" else None]
    click.echo("\n".join([*_bin_lines(smoothed.bins), "", *outcome, "", delivered]))


def _bin_lines(bins: Bins) -> Iterator[str]:
    frame = bins.frame()
    words = ["column", *(["group"] if bins.grouping else []), "label"]
    rows = [
        [*(shortened(each[word], 48) for word in words), f"{each['count']:,}"]
        + ["" if each[name] is None else number(each[name]) for name in FIGURES]
        for each in frame.head(SHOWN_BINS).iter_rows(named=True)
    ]
    yield from aligned([*words, "count", *FIGURES], rows, "<" * len(words) + ">" * 4)
    if frame.height > SHOWN_BINS:
        yield f" ... and {counted(frame.height - SHOWN_BINS, 'more bin')}"


def _parsed(bins: str | None) -> int | list[float] | Path | None:
    if bins is None:
        return None
    with suppress(ValueError):
        return [float(edge) for edge in bins.split(",")] if "," in bins else int(bins)
    if not Path(bins).is_file():
        raise OptionError(
            f'--bins takes a whole number, edges such as 0,10,20, or a file of bins; "{bins}" is '
            "none of these."
        )
    return Path(bins)
