"""The page on which people correct finished results."""
