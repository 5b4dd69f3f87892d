"""Speech, its direction and whose voice it is."""
