"""The change log that lies beside each treated table."""
