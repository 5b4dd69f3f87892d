"""The cues of the last seconds, tick by tick, from which any span of them can be summed up."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lookwho.core.activity.delay import LAGS, MOST_SHIFT_TICKS, DelayFinder
from lookwho.core.geometry import AZIMUTHS_DEG
from lookwho.core.messages.arrays import Floats, logistic
from lookwho.core.messages.base import Record
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.messages.hearing import SIGNALS, Hearing
from lookwho.core.messages.sight import FaceReport

TICKS = 100  # a segment is settled well within this
SEEN, READ, LIPS, MOTION = range(4)
MOTION_SCALE = 0.012  # between a still mouth and a talking one
CLEAREST_LIPS = 6.0  # log odds

_FRAMES = TICKS * BLOCK_FRAMES
_BLOCK = np.arange(BLOCK_FRAMES)
# Lags x frames. Of each pair of frames that are compared, the later is in the new block.
_MOUTH_AT, _SOUND_AT = _BLOCK - np.maximum(LAGS, 0)[:, None], _BLOCK + np.minimum(LAGS, 0)[:, None]


class CueSpan(Record, frozen=True):
    """What the faces did during some ticks."""

    faces: tuple[int, ...]
    speech: Floats  # per tick
    cues: Floats  # faces x ticks x (SEEN, READ, LIPS, MOTION), with MOST_SHIFT_TICKS more at each end
    agreement: Floats  # faces x LAGS, of each mouth with the sound


class _Face:
    def __init__(self) -> None:
        self.cues = np.zeros((TICKS, MOTION + 1), np.float32)
        self.agreement = np.zeros((TICKS, len(LAGS)), np.float32)
        self.signals = np.zeros((TICKS, BLOCK_FRAMES, SIGNALS), np.float32)
        self.azimuths_deg = np.full(TICKS, np.nan)
        self.tick = 0


class CueHistory:
    """Its arrays are rings, in which a tick's place is its number modulo TICKS."""

    def __init__(self) -> None:
        self.tick = -1
        self._speech = np.zeros((TICKS, BLOCK_FRAMES), np.float32)
        self._directions = np.zeros((TICKS, len(AZIMUTHS_DEG)), np.float32)
        self._signals = np.zeros((TICKS, BLOCK_FRAMES, SIGNALS), np.float32)
        self._faces: dict[int, _Face] = {}

    def hear(self, tick: int, hearing: Hearing | None, direction: Floats | None) -> None:
        """Begins a tick. `direction` is in the base frame."""
        new = np.arange(max(self.tick + 1, tick + 1 - TICKS), tick + 1) % TICKS
        self.tick, now = tick, tick % TICKS
        self._faces = {face: own for face, own in self._faces.items() if tick - own.tick < TICKS}
        self._speech[new] = self._directions[new] = self._signals[new] = 0
        for own in self._faces.values():
            own.cues[new] = own.agreement[new] = own.signals[new] = 0
            own.azimuths_deg[new] = np.nan
        if hearing and hearing.speech is not None and not hearing.own_voice:
            self._speech[now] = hearing.speech
            self._directions[now] = 0 if direction is None else direction
            if hearing.articulation is not None:
                self._signals[now] = hearing.articulation * hearing.speech[:, None]

    def see(self, report: FaceReport, azimuth_deg: float | None, delay: DelayFinder) -> None:
        if report.face not in self._faces:
            self._faces[report.face] = _Face()
        own, now = self._faces[report.face], self.tick % TICKS
        own.tick, own.azimuths_deg[now] = self.tick, np.nan if azimuth_deg is None else azimuth_deg
        own.cues[now, SEEN] = 1
        if report.motion is not None:
            own.cues[now, MOTION] = math.tanh(math.log(report.motion.mean() / MOTION_SCALE + 0.25) / 1.5)
        if report.lips is not None:
            lips = np.clip(report.lips, -CLEAREST_LIPS, CLEAREST_LIPS).mean()
            own.cues[now, READ : LIPS + 1] = 1, 2 * lips / CLEAREST_LIPS
            if report.articulation is not None:
                own.signals[now] = report.articulation
                mouth = own.signals.reshape(_FRAMES, -1)[(_MOUTH_AT + now * BLOCK_FRAMES) % _FRAMES]
                sound = self._signals.reshape(_FRAMES, -1)[(_SOUND_AT + now * BLOCK_FRAMES) % _FRAMES]
                own.agreement[now] = np.einsum("lfs,lfs->l", mouth, sound)
                delay.add(own.agreement[now], float(logistic(lips) * self._speech[now].mean()))

    def speech(self, ticks: int) -> Floats:
        """Frame by frame, up to now."""
        return np.ravel(self._speech[self._at(self.tick + 1 - ticks, self.tick)])

    def directions(self, first: int, last: int) -> Floats:
        return np.asarray(self._directions[self._at(first, last)])

    def azimuths_deg(self, first: int, last: int) -> Mapping[int, float | None]:
        """Of each face that was seen in these ticks: where it was last."""
        at, found = self._at(first, last), {}
        for face, own in self._faces.items():
            if len(seen := np.flatnonzero(own.cues[at, SEEN])):
                azimuth_deg = float(own.azimuths_deg[at[seen[-1]]])
                found[face] = None if math.isnan(azimuth_deg) else azimuth_deg
        return found

    def usual_motion(self, face: int) -> float:
        cues = self._faces[face].cues
        return float(cues[:, MOTION].sum() / cues[:, SEEN].sum())

    def span(self, first: int, last: int, faces: Sequence[int]) -> CueSpan:
        at, wide = self._at(first, last), np.arange(first - MOST_SHIFT_TICKS, last + MOST_SHIFT_TICKS + 1)
        owns = [self._faces.get(face) or _Face() for face in faces]
        cues = np.array([own.cues[wide % TICKS] for own in owns], np.float32).reshape(
            -1, len(wide), MOTION + 1
        )
        cues[:, wide > self.tick] = 0
        agreement = np.array([own.agreement[at].sum(axis=0) for own in owns]).reshape(-1, len(LAGS))
        return CueSpan(tuple(faces), self._speech[at].mean(axis=1), cues, agreement)

    @staticmethod
    def _at(first: int, last: int) -> np.ndarray:
        return np.arange(first, last + 1) % TICKS
