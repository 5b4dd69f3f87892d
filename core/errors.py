"""The two kinds of error that reach a user as one line."""

from collections.abc import Sequence


class Failure(Exception):
    """Something went wrong while running."""

    exit_status = 1

    def line(self, argv: Sequence[str]) -> str:
        """What to tell the user who typed these arguments."""
        return str(self)


class BadInput(Failure):
    """A file, setting or argument cannot be used. The message names it and the cause."""

    exit_status = 2
