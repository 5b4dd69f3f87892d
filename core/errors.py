"""The two kinds of error that reach a user as one line."""


class Failure(Exception):
    """Something went wrong while running."""

    exit_status = 1


class BadInput(Failure):
    """A file, setting or argument cannot be used. The message names it and the cause."""

    exit_status = 2
