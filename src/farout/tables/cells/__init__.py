"""From the text of cells to typed columns, and where a table lies among its rows."""
