"""The order in which an expert should look at a table's rows, which learns from each answer."""
