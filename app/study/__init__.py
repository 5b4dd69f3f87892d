"""What follows a replay: corrections, names, and one label for a person over all recordings."""
