"""Find the outliers in a table, see why each is odd, and treat them without losing anything."""
