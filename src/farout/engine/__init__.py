"""Passes over partitions, and the summaries that merge across them."""
