"""Where the head should look."""
