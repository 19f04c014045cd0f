"""The default row scores: without labels, from normal rows only, and from labels."""
