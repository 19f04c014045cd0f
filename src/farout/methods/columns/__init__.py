"""What the methods that judge each column on its own have in common."""
