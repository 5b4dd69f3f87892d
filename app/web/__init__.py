"""The page that shows a live run, and the server behind it."""
