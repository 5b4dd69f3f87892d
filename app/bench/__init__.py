"""Benchmarks, and the training that needs simulated rooms."""
