"""Everything that the page draws, whole in each message, so that a page may miss any number of them."""

import math
import time
from collections import deque
from typing import Any

from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import Event, GalleryHistory, Verdict
from lookwho.core.messages.sight import PictureRequest, Preview
from lookwho.live import Live
from lookwho.web.ledger import WINDOW_S, Ledger

LEASE_TICKS = 15  # the camera makes previews for this long after a page last asked
RENEW_S = 1.0
OLDEST_PREVIEW_TICKS = 10


class PageState:
    """For one thread."""

    hears = (Verdict, Preview, GalleryHistory)

    def __init__(self, run: Live) -> None:
        self.verdict = Verdict(0, Event(0.0))
        self._run = run
        self._ledger = Ledger(run.timeline)
        self._previews: deque[Preview] = deque(maxlen=OLDEST_PREVIEW_TICKS)
        self._requested_s = -math.inf

    def note(self, message: Message) -> None:
        if isinstance(message, Preview):
            self._previews.append(message)
        elif isinstance(message, GalleryHistory):
            self._ledger.change(*message.changes[-1])
        elif isinstance(message, Verdict) and message.tick > self.verdict.tick:
            self.verdict = message
            self._ledger.add(message)

    def preview(self) -> Preview | None:
        """The one that goes with the latest event. Asking is what keeps the camera making them."""
        tick = self.verdict.tick
        if time.monotonic() - self._requested_s > RENEW_S:
            self._requested_s = time.monotonic()
            self._run.tell("camera", PictureRequest(tick, preview_ticks=LEASE_TICKS))
        nearest = min(self._previews, key=lambda preview: abs(preview.tick - tick), default=None)
        return nearest if nearest and tick - nearest.tick < OLDEST_PREVIEW_TICKS else None

    def page(self) -> dict[str, Any]:
        run, rig = self._run, self._run.setup.rig
        amounts = run.people.guests.amounts()
        limits = rig.head and {"pan": rig.head.pan_limits_deg, "tilt": rig.head.tilt_limits_deg}
        return {
            "event": self.verdict.event,
            "remembered": self.verdict.remembered,
            "aliases": self.verdict.aliases,
            "engine": run.setup.settings.engine,
            "has_gallery": run.people.gallery is not None,
            "camera": {"fov_deg": rig.camera.horizontal_fov_deg, "mount": rig.camera.mount},
            "head": {"pose": run.pose, "manual": run.manual, "limits": limits} if run.has_head else None,
            "window_s": WINDOW_S,
            "turns": [(turn.person, turn.start_s, turn.end_s) for turn in self._ledger.turns()],
            "talk_time_s": list(self._ledger.talk_time_s().items()),
            "said": self._said(),
            "guests": [(name, *amount) for name, amount in amounts.items()],
            "actors": run.health() if run.running else {},
        }

    def _said(self) -> list[tuple[str, float, str]] | None:
        if not self._run.words:
            return None
        said = self._run.words.recent(self.verdict.event.t - WINDOW_S)
        return [(one.label, one.start_s, one.text) for one in said if self._ledger.shows(one.label)]
