"""Tables in databases: read once, and changed only by `update` and `undo`."""
