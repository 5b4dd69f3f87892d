"""What a run has lately seen and heard of each guest, kept in memory in case the user names them."""

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lookwho.configs.rig import Microphones
from lookwho.core.gallery.names import is_guest
from lookwho.core.hearing.channels import Mixer
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event, Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.sight import PictureRequest, Portrait

MOST_GUESTS = 32  # those present longest ago give way
MOST_PORTRAITS = 16
MOST_BLOCKS = 100
SURE = 0.8  # the least confidence in a speaker, and in each other face's silence
GUARD_TICKS = 3  # a change of speaker may be noticed this late, or this early
WAITING_TICKS = 50  # how far sound and portraits may be ahead of the events
EARLY_GAP_TICKS, LATER_GAP_TICKS = 3, 24  # between portraits: until half are taken, and after


class GuestMedia(NamedTuple):
    portraits: list[bytes]
    speech: Floats
    seen_speech: Floats  # the part of it for which their face was seen to speak


@dataclass
class Guest:
    portraits: deque[bytes] = field(default_factory=lambda: deque(maxlen=MOST_PORTRAITS))
    blocks: deque[tuple[Floats, bool]] = field(default_factory=lambda: deque(maxlen=MOST_BLOCKS))
    seen_with: set[str] = field(default_factory=set)  # those who have been in view at the same time


class GuestBuffer:
    """One thread notes the run's messages, and any thread may read."""

    hears = (Verdict, Sound, Portrait)

    def __init__(self, microphones: Microphones) -> None:
        self._mixer = Mixer(spaced=len(microphones.positions_m) > 1)
        self._lock = threading.Lock()
        self._guests: dict[str, Guest] = {}
        self._met: set[str] = set()  # every guest's label that is still in use, also those who gave way
        self._verdicts: deque[Verdict] = deque(maxlen=2 * GUARD_TICKS + 1)
        self._sounds: deque[tuple[int, Floats]] = deque(maxlen=WAITING_TICKS)
        self._portraits: deque[Portrait] = deque(maxlen=WAITING_TICKS * MOST_GUESTS // EARLY_GAP_TICKS)

    def note(self, message: Message) -> PictureRequest | None:
        """Now and then returns a request, which the camera should be sent."""
        with self._lock:
            if isinstance(message, Portrait):
                self._portraits.append(message)
            elif isinstance(message, Sound):
                if message.samples is not None and not (message.own_voice or message.lost_s):
                    samples = np.nan_to_num(message.samples, posinf=0, neginf=0)
                    self._sounds.append((message.tick, self._mixer(samples).copy()))
            elif isinstance(message, Verdict):
                self._follow(message)
                return self._request(message)
        return None

    def amounts(self) -> dict[str, tuple[int, float]]:
        """For each guest, how many portraits and how many seconds of speech there are."""
        with self._lock:
            return {
                name: (len(guest.portraits), round(len(guest.blocks) * TICK_S, 1))
                for name, guest in self._guests.items()
            }

    def of(self, name: str) -> GuestMedia | None:
        with self._lock:
            if guest := self._guests.get(name):
                speech = np.array([mono for mono, _ in guest.blocks], np.float32)
                in_view = np.array([seen for _, seen in guest.blocks], bool)
                return GuestMedia(list(guest.portraits), speech.ravel(), speech[in_view].ravel())
        return None

    def has_met(self, name: str) -> bool:
        return name in self._met

    def seen_together(self, name: str, other: str) -> bool:
        with self._lock:
            return name in self._guests and other in self._guests[name].seen_with

    def relabel(self, old: str, new: str | None) -> None:
        """What is kept of a guest is dropped once they are named or forgotten."""
        with self._lock:
            self._relabel(old, new)

    def _relabel(self, old: str, new: str | None) -> None:
        self._met.discard(old)
        if (guest := self._guests.pop(old, None)) and new and is_guest(new):
            heir = self._guests.setdefault(new, Guest())
            heir.portraits += guest.portraits
            heir.blocks += guest.blocks
            heir.seen_with |= guest.seen_with
        for other in self._guests.values():
            if old in other.seen_with:
                other.seen_with = other.seen_with - {old} | ({new} if new else set())

    def _follow(self, verdict: Verdict) -> None:
        for old, new in verdict.aliases:
            self._relabel(old, new)
        in_view = [face.person for face in verdict.event.faces if face.person]
        for name in filter(is_guest, [*in_view, *(one.person for one in verdict.event.speakers)]):
            guest = self._guests[name] = self._guests.pop(name, Guest())
            guest.seen_with.update(in_view if name in in_view else ())
        revised = [*(new for _, new in verdict.aliases), *(one.person for one in verdict.revision.segments)]
        self._met.update(self._guests, filter(is_guest, revised))
        for oldest in list(self._guests)[:-MOST_GUESTS]:
            del self._guests[oldest]
        self._verdicts.append(verdict)
        if len(self._verdicts) > GUARD_TICKS:
            self._settle(self._verdicts[-1 - GUARD_TICKS])

    def _settle(self, verdict: Verdict) -> None:
        """Hands out what was taken in a tick, now that the ticks around it are known."""
        owners = {face.id: face.person for face in verdict.event.faces}
        while self._portraits and self._portraits[0].tick <= verdict.tick:
            portrait = self._portraits.popleft()
            if portrait.tick == verdict.tick and (guest := self._guests.get(owners.get(portrait.face) or "")):
                guest.portraits.append(portrait.jpeg)
        speaker = _sure_speaker(verdict.event)
        alone = all(one.person == speaker for near in self._verdicts for one in near.event.speakers)
        while self._sounds and self._sounds[0][0] <= verdict.tick:
            tick, mono = self._sounds.popleft()
            if tick == verdict.tick and alone and (guest := self._guests.get(speaker or "")):
                guest.blocks.append((mono, verdict.event.speakers[0].face is not None))

    def _request(self, verdict: Verdict) -> PictureRequest | None:
        faces = []
        for face in verdict.event.faces:
            if guest := self._guests.get(face.person or ""):
                gap = EARLY_GAP_TICKS if len(guest.portraits) < MOST_PORTRAITS // 2 else LATER_GAP_TICKS
                faces += [face.id] if verdict.tick % gap == 0 else []
        return PictureRequest(verdict.tick, faces=tuple(faces)) if faces else None


def _sure_speaker(event: Event) -> str | None:
    if len(event.speakers) != 1:
        return None
    speaker = event.speakers[0]
    rival = max((face.speaking for face in event.faces if face.id != speaker.face), default=0)
    return speaker.person if min(speaker.confidence, 1 - rival) >= SURE else None
