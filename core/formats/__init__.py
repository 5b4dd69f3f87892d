"""Files that users write and that other programs read."""
