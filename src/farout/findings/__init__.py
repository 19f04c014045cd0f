"""What a method reports about cells and rows."""
