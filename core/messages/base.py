"""What every message has."""

import msgspec


class Record(msgspec.Struct, frozen=True):
    """Immutable data that travels inside a message."""


class Message(msgspec.Struct, frozen=True, tag=True):
    tick: int  # the block that it is about; see `lookwho.core.messages.clock`
