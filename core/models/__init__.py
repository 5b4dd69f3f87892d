"""The networks that lookwho downloads, the small ones that it fits itself, and how both are run."""
