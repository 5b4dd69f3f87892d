"""One self-contained page per recording."""
