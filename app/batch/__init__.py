"""Replaying recordings, one or a whole data set."""
