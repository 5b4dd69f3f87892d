"""Refits the project's own small models on a user's media."""
