"""What each kind of database does in its own way: connecting, its catalog, and its SQL."""
