"""Who spoke from when to when."""
