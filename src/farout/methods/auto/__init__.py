"""The default method: each cell against its column and against the rest of its row."""
