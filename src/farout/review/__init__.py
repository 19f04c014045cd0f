"""A local page on which an expert decides on each finding."""

from farout.review.serving import review

__all__ = ["review"]
