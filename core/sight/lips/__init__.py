"""Lip readers: whether one face is speaking."""
