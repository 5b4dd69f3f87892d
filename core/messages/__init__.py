"""What stages tell each other: immutable, and stamped with their tick."""
