"""Every way to look at a result: text, JSON, plots and HTML."""
