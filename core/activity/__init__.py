"""Which track speaks, with no names: the cues of the last seconds, and what they say of each face."""
