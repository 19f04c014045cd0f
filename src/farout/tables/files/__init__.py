"""What reading and writing share, whatever the format."""
