"""The methods that judge whole rows."""
