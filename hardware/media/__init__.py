"""Recordings, streams and photos, read through PyAV and Pillow."""
