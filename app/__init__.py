"""lookwho tells a robot who is speaking.

Names are imported on first use, so that `import lookwho` costs next to nothing.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lookwho.api import Replay, enrol, replay
    from lookwho.core.errors import BadInput, Failure
    from lookwho.core.messages.fusion import Event, Face, Segment, Speaker
    from lookwho.core.timeline.timeline import Timeline
    from lookwho.core.timeline.turns import Turn
    from lookwho.feed import Feed
    from lookwho.live import Live
    from lookwho.updates import SpokenTurn, Update
    from lookwho.web.server import Dashboard
    from lookwho.words.transcript import Transcript, Utterance, Word

__all__ = [
    "BadInput",
    "Dashboard",
    "Event",
    "Face",
    "Failure",
    "Feed",
    "Live",
    "Replay",
    "Segment",
    "Speaker",
    "SpokenTurn",
    "Timeline",
    "Transcript",
    "Turn",
    "Update",
    "Utterance",
    "Word",
    "enrol",
    "replay",
]

_HOMES = {
    "api": ("Replay", "enrol", "replay"),
    "core.errors": ("BadInput", "Failure"),
    "core.messages.fusion": ("Event", "Face", "Segment", "Speaker"),
    "core.timeline.timeline": ("Timeline",),
    "core.timeline.turns": ("Turn",),
    "web.server": ("Dashboard",),
    "feed": ("Feed",),
    "live": ("Live",),
    "updates": ("SpokenTurn", "Update"),
    "words.transcript": ("Transcript", "Utterance", "Word"),
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"lookwho.{module}"), name)
        raise AttributeError(f"module 'lookwho' has no attribute {name!r}")
