"""Delimited text and JSON Lines, read and written."""
