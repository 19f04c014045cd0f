"""What the methods that look at a row's neighbours share: one exact search, and its rows."""
