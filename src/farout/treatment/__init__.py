"""Treatments, smoothing and decisions: from findings to changes."""
