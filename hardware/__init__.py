"""Microphones, cameras, media files, pan-tilt heads and their stand-ins. No Ray."""
