"""A column on its own."""
