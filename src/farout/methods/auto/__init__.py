"""The default method: each cell against its column and against the rest of its row."""

from farout.methods.auto.method import Auto

__all__ = ["Auto"]
