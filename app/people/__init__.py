"""Enrolling people, and naming them during a run."""
