"""How a batch of new rows differs, as a whole, from the rows that a model was fitted to."""
