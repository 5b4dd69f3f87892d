"""The demo's people: drawn faces and synthesised voices."""

from pathlib import Path

TALKERS_DIR = Path(__file__).parent / "talkers"  # clips for the simulated room
PEOPLE_DIR = Path(__file__).parent / "people"  # other clips, to enrol from
STRANGER = "dev"  # a talker with nothing to enrol from
