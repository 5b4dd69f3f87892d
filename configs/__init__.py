"""The schema and defaults of settings and rigs."""
