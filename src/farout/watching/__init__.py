"""A check that remembers: it judges what is new since its last run, and tells each thing once."""
