"""A simulated room: what camera and microphones get depends on where the head points."""
