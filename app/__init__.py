"""lookwho tells a robot who is speaking."""
