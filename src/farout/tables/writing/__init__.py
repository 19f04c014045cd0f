"""A treated table written in any format, and the original restored from it."""
