"""The medcouple of every column and group (Brys, Hubert and Struyf, 2004)."""

from dataclasses import replace
from functools import partial

import numpy as np

from farout.arrays import Floats, frozen
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.threads import on_threads

# It has no summary that merges, so out of core one column at a time is gathered, up to this size.
MOST_GATHERED = 50_000_000


def medcouples(data: Data) -> tuple[Floats, tuple[str, ...]]:
    columns = [replace(data.select([at]), mapper=on_threads) for at in range(len(data.layout))]
    if data.held:
        return np.array(list(on_threads(partial(_of_column, data.rows), columns))), ()
    work = partial(_of_column, MOST_GATHERED)
    skews = np.array([next(data.mapper(work, [column])) for column in columns])
    note = f"The medcouples come from a seeded sample of {MOST_GATHERED:,} rows."
    return skews, (note,) * (data.rows > MOST_GATHERED)


def _of_column(most: int, data: Data) -> Floats:
    from farout.kernels.medcouple import row_medcouples

    batch = replace(data).draw(most)  # A copy, so that its cache is freed on return.
    skews = np.zeros(data.group_count)
    for members, stack, finite in Groups(batch.groups, data.group_count).sorted(batch.column(0)):
        skews[members] = row_medcouples(frozen(stack), frozen(finite, np.int64))
    return skews
