"""Learning from an expert's answers: which other rows are like those confirmed, and those kept."""
