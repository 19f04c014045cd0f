"""Tables written back as they came, with a change log from which the original returns."""
