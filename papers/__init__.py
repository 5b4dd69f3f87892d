"""The two papers that lookwho implements, each whole: its stages, its training and its experiments."""
