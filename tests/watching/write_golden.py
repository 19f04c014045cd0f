"""Writes a state of the current format. From `tests/`: `python -m watching.write_golden`."""

from pathlib import Path

from shop import in_cents, night, orders, with_cell

import farout
from farout.watching.state import FORMAT

if __name__ == "__main__":
    path = Path(__file__).parent / f"format-{FORMAT}.state"
    path.unlink(missing_ok=True)
    farout.watch(orders(range(8)), path, "iqr", k=9, key="order_id", now=night(7))
    farout.watch(with_cell(orders([8]), 5, "weight", 5000.0), path, now=night(8))
    farout.watch(in_cents(orders([9])), path, now=night(9))
