"""The people whom lookwho knows by name."""
