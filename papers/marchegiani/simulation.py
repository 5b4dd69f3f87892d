"""Simulated trials (section 5): real faces and voices, with errors added, dealt into groups of 2 to 5."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from lookwho.configs.classic import Classic
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.hearing.echoes import in_a_room
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_FRAMES, BLOCK_SAMPLES, RATE_HZ
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.models.trained import Fit
from lookwho.core.sight.picture import cut
from lookwho.papers.marchegiani.appearance import AppearanceEmbedder
from lookwho.papers.marchegiani.cascades import face_near
from lookwho.papers.marchegiani.cepstra import cepstra
from lookwho.papers.marchegiani.descriptors import Eigenfaces, nearest, normalised, rivals_gap
from lookwho.papers.marchegiani.lips import BetaBinomialReader
from lookwho.papers.marchegiani.svm_training import Spans, spoken_shares
from lookwho.papers.marchegiani.trial import lips_evidence, trial_table, union, voice_evidence
from lookwho.papers.marchegiani.voice import UTTERANCE_BLOCKS, Lister, MixtureEmbedder

MAX_ENROLLED_CLIPS = 3
MAX_SECONDS_PER_CLIP = 4
GROUP_SIZES = (2, 5)
MOUTHING_SHARE = 0.1  # of listeners: their lips move as a speaker's do


class TrialClip(NamedTuple):
    """One person, talking for part of the time."""

    person: str
    sound: Floats  # mono, at RATE_HZ
    speech: Spans
    crops: Sequence[Image]  # one per FRAME_S: BGR squares, each the face's `box.square(2)`


class Trial(NamedTuple):
    table: Floats  # rows x (X1, X2, X3, X4)
    right: int | None  # the speaker's row; None where no descriptor listed them
    speaker: str
    people: list[str]  # whose each row is


@dataclass
class TrialMaterial:
    """What one person's clips give to trials."""

    looks: list[tuple[Floats, list[str]]] = field(default_factory=list)  # distances to all, and the nearest
    voices: list[dict[str, float]] = field(default_factory=list)
    talking: list[float] = field(default_factory=list)  # evidence from the lips
    silent: list[Floats] = field(default_factory=list)  # the lips in single blocks: pauses are short


class Simulator:
    """Each person's first clips are enrolled. The others go in turn to training and to testing."""

    def __init__(self, clips: Sequence[TrialClip], seed: int = 0, trained: Fit | None = None) -> None:
        """`trained` is as in `Setup`: it may hold another background of voices."""
        self._random = np.random.default_rng(seed)
        own = {
            name: [clip for clip in clips if clip.person == name]
            for name in sorted({c.person for c in clips})
        }
        counts = {name: min(max(len(own[name]) // 3, 1), MAX_ENROLLED_CLIPS) for name in own}
        enrolled = {name: own[name][: counts[name]] for name in own}
        self._faces = Eigenfaces(_prints({name: _face_print(some) for name, some in enrolled.items()}))
        voices = _prints({name: _voice_print(some) for name, some in enrolled.items()})
        self._lister = Lister(Setup(enrolled=Enrolled(voices=voices), trained=trained or {}))
        self.training: dict[str, TrialMaterial] = {}
        self.testing: dict[str, TrialMaterial] = {}
        for name in sorted(set(self._faces.names) & set(voices.owners)):
            for turn, half in enumerate((self.training, self.testing)):
                material = self._material(own[name][counts[name] + turn :: 2])
                if material.talking and material.silent:
                    half[name] = material
        if min(len(self.training), len(self.testing)) < GROUP_SIZES[0]:
            raise BadInput("the GPLM needs two people with three clips each, which show speech and a pause")

    def trials(self, half: dict[str, TrialMaterial], count: int) -> list[Trial]:
        return [self._trial(half) for _ in range(count)]

    def own_distances(self, half: dict[str, TrialMaterial]) -> Floats:
        """The median X2 and X3 between a face and its own enrolment."""
        own = [look[self._faces.names.index(name)] for name in half for look, _ in half[name].looks]
        return np.asarray(np.median(own, axis=0))

    def _trial(self, half: dict[str, TrialMaterial]) -> Trial:
        random = self._random
        size = min(int(random.integers(GROUP_SIZES[0], GROUP_SIZES[1] + 1)), len(half))
        names = [str(name) for name in random.permutation(list(half))[:size]]
        speaker = int(random.integers(size))
        lips, looks = [], []
        for region, person in enumerate(half[name] for name in names):
            moves = region == speaker or random.random() < MOUTHING_SHARE
            still = [person.silent[at] for at in random.integers(len(person.silent), size=UTTERANCE_BLOCKS)]
            lips.append(random.choice(person.talking) if moves else _second_of(still))
            looks.append(person.looks[random.integers(len(person.looks))])
        voices = half[names[speaker]].voices
        listed = voices[random.integers(len(voices))]
        candidates = [n for n in union(listed, *(near for _, near in looks)) if n in self._faces.names]
        columns = [self._faces.names.index(name) for name in candidates]
        distances = np.array([look[columns] for look, _ in looks])
        table = trial_table(np.array(lips), distances, voice_evidence(listed, candidates))
        right = None
        if names[speaker] in candidates:
            right = speaker * len(candidates) + candidates.index(names[speaker])
        return Trial(table.reshape(-1, 4), right, names[speaker], candidates * size)

    def _material(self, clips: Sequence[TrialClip]) -> TrialMaterial:
        material = TrialMaterial()
        for clip in clips:
            shares = spoken_shares(len(clip.sound), clip.speech)[: len(clip.crops) // BLOCK_FRAMES]
            lips = _lips(self._degraded(clip.crops[: len(shares) * BLOCK_FRAMES]))
            # Lips part before the first sound and close after the last.
            quiet = np.convolve(np.append(shares, 0), [1, 1, 1], "same")[: len(shares)] == 0
            material.silent += [lips[index] for index in np.flatnonzero(quiet)]
            spans = [np.s_[at : at + UTTERANCE_BLOCKS] for at in range(len(shares) - UTTERANCE_BLOCKS + 1)]
            spans = [span for span in spans if shares[span].min() >= 0.5]
            for index in self._random.permutation(len(spans))[:MAX_SECONDS_PER_CLIP]:
                span = spans[index]
                material.talking.append(_second_of(lips[span]))
                heard = clip.sound[span.start * BLOCK_SAMPLES : span.stop * BLOCK_SAMPLES]
                material.voices.append(self._listed(in_a_room(heard, self._random)))
                frames = self._random.integers(len(clip.crops), size=3)
                look = AppearanceEmbedder()(self._degraded([clip.crops[frame] for frame in frames]))[0]
                distances = self._faces.distances(self._faces.code(look), self._faces.names)
                listed = nearest(distances, self._faces.names, Classic().candidates)
                material.looks.append((normalised(distances, rivals_gap(distances)), listed))
        return material

    def _listed(self, heard: Floats) -> dict[str, float]:
        utterance = np.concatenate([cepstra(block) for block in heard.reshape(-1, BLOCK_SAMPLES)])
        return self._lister(utterance, self._lister.mixtures.names)

    def _degraded(self, crops: Sequence[Image]) -> list[Image]:
        """As from a poorer camera: smaller, tilted, dimmer, tinted and noisy."""
        random = self._random
        side = int(random.integers(110, 220))
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), random.normal(0, 3), 1)
        gains = (random.uniform(0.5, 1.1) * random.normal(1, 0.02, 3)).astype(np.float32)
        noise = random.uniform(0.5, 3)
        degraded = []
        for crop in crops:
            small = cut(crop, Box(0, 0, crop.shape[1], crop.shape[0]), (side, side))
            tilted = cv2.warpAffine(small, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
            grain = noise * random.standard_normal((side, side, 1), np.float32)
            degraded.append((tilted * gains + grain).clip(0, 255).astype(np.uint8))
        return degraded


def _lips(crops: Sequence[Image]) -> list[Floats]:
    """The reader's log odds for each block."""
    reader, blocks = BetaBinomialReader(), []
    for start in range(0, len(crops), BLOCK_FRAMES):
        frames = [cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY) for crop in crops[start : start + BLOCK_FRAMES]]
        if not start:
            middle = Box(0, 0, len(frames[0]), len(frames[0])).square(0.5)
            box = face_near(frames[0], middle) or middle
        reader.watch(frames, [box] * BLOCK_FRAMES, None)
        blocks.append(np.asarray(reader.read()))
    return blocks


def _second_of(blocks: Sequence[Floats]) -> float:
    evidence = 0.0
    for lips in blocks:
        evidence = lips_evidence(evidence, lips)
    return evidence


def _face_print(clips: Sequence[TrialClip]) -> Floats:
    return AppearanceEmbedder()([crop for clip in clips for crop in clip.crops[::12]])


def _voice_print(clips: Sequence[TrialClip]) -> Floats:
    spans = [
        (clip, round(start * RATE_HZ), round(end * RATE_HZ)) for clip in clips for start, end in clip.speech
    ]
    return MixtureEmbedder()([clip.sound[start:end] for clip, start, end in spans])


def _prints(rows: dict[str, Floats]) -> Prints:
    if not rows:
        return Prints.empty()
    return Prints(tuple(name for name in rows for _ in rows[name]), np.concatenate(list(rows.values())))
