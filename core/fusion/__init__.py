"""From the cues to who is speaking."""
