"""Finding faces, following them, and reading their lips."""
