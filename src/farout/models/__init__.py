"""Learn once, check new data: the three ways to learn, the model, and its file."""
