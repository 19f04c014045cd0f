"""An expert's standing knowledge of each column."""
