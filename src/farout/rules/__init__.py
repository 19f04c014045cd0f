"""An expert's standing knowledge of columns and rows."""
