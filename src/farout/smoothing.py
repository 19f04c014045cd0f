"""`smooth`: sort each measure's values into bins, and replace each by what its bin gives."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.choosing import offered, with_roles
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.passes import column_pass
from farout.engine.table import Table, split_reading
from farout.errors import ColumnError, InputError, OptionError
from farout.requiring import require_choice
from farout.tables.layout import Column, Layout, Names, match_name, match_names
from farout.text import counted, listed
from farout.treatment.binning import Bins, ColumnBins, fit_bins
from farout.treatment.binning.column import To
from farout.treatment.binning.cuts import CLUSTERINGS
from farout.treatment.binning.fitting import checked, clustered_rows
from farout.treatment.smoother import REASONS, Smoother
from farout.treatment.treated import Treated


class Smoothed(Treated):
    """A smoothed table, and the `bins` that can smooth another in the same way."""

    def __init__(self, table: Table, bins: Bins, to: To, notes: Sequence[str]) -> None:
        self.bins, self.to = bins, to
        patchers = [Smoother.of(bins, to, table.source.schema)] * len(table.source.parts)
        about = {"treatment": "smooth", "binning": next(iter(bins.values())).binning, "to": to}
        super().__init__(table, patchers, about, list(bins), [*table.source.notes, *notes])

    def plot(self, path: Any = None) -> Any:
        """The bins: a Matplotlib figure, saved if given a PNG, SVG or PDF path."""
        from farout.report.plots import plot_bins

        return plot_bins(self.bins.frame(), path)


def smooth(
    table: Any,
    *,
    columns: Names = None,
    ignore: Names = None,
    by: Names = None,
    bins: int | Sequence[float] | Floats | Bins | str | os.PathLike[str] = 10,
    binning: str = "width",
    to: To = "mean",
    client: Any = None,
    **options: Any,
) -> Smoothed:
    """Smooth a table's measures by discretization. The table is never changed.

    Args:
        table: A path, a list, a NumPy array, or a pandas, Polars, Arrow or Dask table.
        columns: Smooth only these. Any column of numbers may be named.
        ignore: Leave these out.
        by: Give each group of rows with equal values in these columns its own bins.
        bins: How many; or the edges; or the `bins` of an earlier result, or their file.
        binning: With a number of bins: "width", "count", "hierarchical" or "optimal".
        to: What replaces a value: its bin's "mean", "median", nearer "edge" or "label".
        client: A Dask client or a scheduler's address, to spread the work over a cluster.
        options: How to read a file, such as `sheet`.
    """
    reading, unknown = split_reading(options, columns)
    if unknown:
        raise OptionError(f'smooth has no option "{next(iter(unknown))}".')
    require_choice("to", to, tuple(REASONS))
    if isinstance(bins, str | os.PathLike):
        bins = Bins.load(bins)
    kind, asked = checked(1 if isinstance(bins, Bins) else bins, binning)
    opened = Table.open(table, reading, client)
    names, called = list(opened.source.schema), opened.source.name
    named, ignored, keys = (match_names(each, names, called) for each in (columns, ignore, by))
    if isinstance(bins, Bins):
        found = _reused(bins, opened, named, ignored, keys, to)
        data = opened.binary.data(_as_measures(opened, list(found)), found.grouping)
        return Smoothed(opened, found, to, list(_stray_notes(found, data)))

    if len(own := opened.source.columns) == 1 and opened.is_numeric(own[0]):
        named = own  # A table's only column is smoothed whatever its role.
    on_offer = offered(with_roles(opened, {}, named), named, ignored + keys + opened.source.fixed)
    chosen = [each.name for each in on_offer if named or each.role == "measure"]
    grouping = opened.grouping(keys)
    data = opened.binary.data(_as_measures(opened, chosen), grouping)
    found = fit_bins(data, asked, binning, medians=data.held or to == "median")
    found = replace(found, grouping=grouping)
    notes = list(
        _count_notes(found, asked) if isinstance(asked, int) else _stray_notes(found, data)
    )
    if left := [n for n in on_offer.names if n not in chosen and opened.is_numeric(n)]:
        notes.append(f"Not measures, so smoothed only if named in columns: {listed(left)}.")
    if kind in CLUSTERINGS and clustered_rows(data) < data.rows:
        notes.append(
            f"The {kind} edges come from a sample of {clustered_rows(data):,} rows; "
            "the bins' counts and statistics cover every row."
        )
    return Smoothed(opened, found, to, notes)


def _as_measures(table: Table, names: Sequence[str]) -> Layout:
    called = table.source.name
    if not names:
        raise InputError(
            f"There is no measure to smooth in {called}. "
            "To have a column of numbers smoothed, name it in columns (--columns)."
        )
    for name in names:
        if name in table.source.fixed:
            raise ColumnError(f'Cannot smooth "{name}" in {called}: it is an index or a folder.')
        if not table.is_numeric(name) and table.missing[name] < table.rows:
            raise ColumnError(f'Cannot smooth "{name}" in {called}: it does not hold numbers.')
    return Layout(tuple(Column(name, "measure") for name in names), called)


def _reused(
    bins: Bins, table: Table, named: list[str], ignored: list[str], keys: list[str], to: To
) -> Bins:
    """Earlier bins, for the chosen columns as this table spells them."""
    spelled = partial(match_name, names=table.source.schema, table=table.source.name)
    grouping = bins.grouping
    if grouping is not None:
        grouping = replace(grouping, columns=tuple(map(spelled, grouping.columns)))
    made_by = grouping.columns if grouping else ()
    if keys and set(keys) != set(made_by):
        made = f"by {listed(made_by)}" if made_by else "for the whole table"
        raise OptionError(f"These bins were made {made}. Leave out by, or make new bins.")
    wanted = match_names(named, list(bins), "the saved bins") or list(bins)
    columns = {spelled(name): bins[name] for name in wanted if spelled(name) not in ignored}
    if to == "median" and any(np.isnan(b.median[b.count > 0]).any() for b in columns.values()):
        raise OptionError(
            "These bins come from a streamed table and hold no medians. "
            'Make them again with to="median" (--to median).'
        )
    return Bins(columns, grouping)


def _count_notes(bins: Bins, asked: int) -> Iterator[str]:
    fewer, empty = [], []
    for name, column in bins.items():
        counts = column.real.sum(axis=1)
        if short := int(np.count_nonzero((counts > 0) & (counts < asked))):
            where = f"in {counted(short, 'group')}" if bins.grouping else str(counts[0])
            fewer.append(f"{name} ({where})")
        if (column.real & (column.count == 0)).sum() > counts.sum() / 2:
            empty.append(name)
    if fewer:
        yield f"Fewer than {asked:,} bins, because equal values share one: {listed(fewer)}."
    if empty:
        yield (
            f"Most bins of {listed(empty)} are empty, because a few values stretch the range. "
            "Binning by count, or optimal binning, would keep more detail."
        )


def _stray_notes(bins: Bins, data: Data) -> Iterator[str]:
    work = partial(_strays, list(bins.values()))
    counts = column_pass(data, work, partial(np.sum, axis=0), "Binning")
    for (name, column), (beyond, binless) in zip(bins.items(), counts, strict=True):
        fate = "left unchanged" if column.binning == "edges" else "put in the nearest bin"
        if beyond:
            yield f"{name}: {counted(beyond, 'value')} beyond the outer edges, {fate}."
        if binless:
            yield f"{name}: {counted(binless, 'value')} with no bins to go by, left unchanged."


def _strays(bins: Sequence[ColumnBins], column: int, values: Floats, groups: Groups) -> Ints:
    """How many finite values are beyond their bins' edges, and how many have no bins."""
    finite, covered = np.isfinite(values), bins[column].covers(groups.codes)
    beyond = bins[column].beyond(values, groups.codes)
    return np.array([np.count_nonzero(finite & each) for each in (covered & beyond, ~covered)])
