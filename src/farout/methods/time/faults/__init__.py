"""A file for each kind of fault in a series. Each gives the runs of readings that have it."""
