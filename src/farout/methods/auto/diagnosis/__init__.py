"""Which cell of an odd row is at fault, what went wrong, and what would repair it."""
