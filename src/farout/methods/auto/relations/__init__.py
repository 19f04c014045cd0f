"""A cell given the rest of its row."""
