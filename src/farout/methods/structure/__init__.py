"""What the layout of a whole table says of its cells: totals, steps, bounds, places and periods."""
