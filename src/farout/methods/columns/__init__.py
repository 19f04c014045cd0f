"""The methods that judge each column on its own."""
