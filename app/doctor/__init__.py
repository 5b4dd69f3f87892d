"""Checks a rig against its devices, and corrects what can be corrected."""
