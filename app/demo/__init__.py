"""A conversation in the simulated room, followed by the real actors and an emulated head."""
