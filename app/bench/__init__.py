"""What `lookwho bench` measures."""
