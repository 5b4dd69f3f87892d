"""Writes turns as RTTM, the format that diarization scorers read."""

import re
from urllib.parse import quote

from lookwho.core.timeline.turns import Turn


def rttm_line(recording: str, turn: Turn) -> str:
    return (
        f"SPEAKER {_field(recording)} 1 {turn.start_s:.3f} {turn.duration_s:.3f} "
        f"<NA> <NA> {_field(turn.person)} {turn.confidence:.3f} <NA>\n"
    )


def _field(text: str) -> str:
    """White space parts the fields. A file's name may also hold bytes that are not UTF-8."""
    return re.sub(r"[\s%\udc80-\udcff]", lambda found: quote(found[0], errors="surrogateescape"), text)
