"""Time: each reading against its neighbours, its season and its own series."""
