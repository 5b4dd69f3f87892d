"""The classic engine's fusion stage: a trial in each tick, and the GPLM's choice of a row (section 5)."""

import msgspec
import numpy as np

from lookwho.core.activity.announce import Belief, announce
from lookwho.core.activity.bearings import Compass
from lookwho.core.geometry import Bearing, offsets_deg
from lookwho.core.messages import codec
from lookwho.core.messages.arrays import Floats, logistic, softmax
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryChange
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.papers.marchegiani.crowd import SETTLED_PRINTS, Crowd, FaceRegion, Recogniser
from lookwho.papers.marchegiani.descriptors import normalised
from lookwho.papers.marchegiani.gplm import Regression
from lookwho.papers.marchegiani.speech import is_speech
from lookwho.papers.marchegiani.trial import KEPT, lips_evidence, trial_table, union
from lookwho.papers.marchegiani.unseen import Listener

PAUSE_TICKS = 3
LATE_TICKS = 5  # live, a face whose reports are late stays where it was for this long
IDENTIFY_TICKS = 5  # the paper describes each face once a second
REMEMBERED_TICKS = 1500
BEARING_DEG = 4.0  # how far a voice may seem to lie from its face
DIRECTION_WEIGHT = 1.5
RULED_OUT = 4.0  # a region whose log weight from direction is this far below the best
OUT_OF_VIEW = -1.0  # the log weight of a speaker out of view, beside a face whose lips say nothing
SURE = 0.8  # of the region, before its person's voice is learned
MIN_QUALITY = 0.1  # below it a face has turned away, and would only blur its running mean


class TrialState(msgspec.Struct):
    crowd: Crowd = msgspec.field(default_factory=Crowd)
    listener: Listener = msgspec.field(default_factory=Listener)
    direction: Floats | None = None  # of the last second, in the base frame
    speaker: str | None = None  # of the current turn
    speech: float = 0.0  # in the last block
    quiet_ticks: int = PAUSE_TICKS
    # The voice scorer keeps the names that it began with. They go by number, so a forgotten one is not here.
    renamed: dict[int, str | None] = {}


class TrialFusion:
    def __init__(self, setup: Setup) -> None:
        fit = fit_of("gplm", setup)
        self._regression, self._threshold = Regression(fit["beta"], fit["g"]), float(fit["threshold"][0])
        self._own_distances = fit["own_distances"]
        self._settings = setup.settings.classic
        self._compass = Compass(setup.rig)
        self.recogniser = Recogniser(setup.enrolled.faces, self._settings)
        self._voices = {name: row for row, name in enumerate(setup.enrolled.voices.owners)}
        self.state = TrialState()

    def snapshot(self) -> bytes:
        return codec.encode(self.state)

    def restore(self, snapshot: bytes) -> None:
        self.state = codec.decode(snapshot, TrialState)

    def step(self, inputs: Inputs) -> list[Message]:
        crowd, view = self.state.crowd, inputs.one(View)
        for change in inputs.all(GalleryChange):
            self._change(change)
        self._compass.update(inputs.one(Poses), view.size if view else None)
        self._see(inputs)
        speech, voice = self._hear(inputs)
        beliefs = {face: self._belief(face, r, inputs.tick) for face, r in crowd.regions.items() if r.box}
        unseen = self._try(list(beliefs.values()), speech, voice) if speech else None
        for face, belief in beliefs.items():  # after the trial, which may have named a region
            belief.label = crowd.regions[face].label
            belief.known = belief.label is not None and crowd.persons[belief.label].known
        labelled = crowd.in_view().keys() | {unseen.label if unseen else None}
        others = [
            Belief(label, person.known, 0.0, False, bearing=_bearing(person.azimuth_deg))
            for label, person in crowd.persons.items()
            if label not in labelled and inputs.tick - person.tick <= REMEMBERED_TICKS
        ]
        aliases, crowd.aliases = crowd.aliases, []
        return announce(inputs, [*beliefs.values(), *filter(None, [unseen]), *others], aliases)

    def _change(self, change: GalleryChange) -> None:
        self.recogniser = Recogniser(change.enrolled.faces, self._settings)
        self.state.crowd.relabel(change.old, change.new)
        self.state.listener.end_turn()
        for region in self.state.crowd.regions.values():
            region.listed, region.distances = [], {}
        for name, row in self._voices.items():
            if self.state.renamed.get(row, name) == change.old:
                self.state.renamed[row] = change.new

    def _see(self, inputs: Inputs) -> None:
        crowd, view, reports = self.state.crowd, inputs.one(View), inputs.all(FaceReport)
        for report in reports:
            region = crowd.regions.setdefault(report.face, FaceRegion(inputs.tick))
            region.tick, region.box = inputs.tick, report.box
            # The saccade: what is seen during a fast turn is ignored.
            region.lips = lips_evidence(region.lips, None if self._compass.turning else report.lips)
        for face, region in list(crowd.regions.items()):
            if inputs.tick - region.tick > LATE_TICKS or (view and face not in view.faces):
                del crowd.regions[face]
        for report in () if self._compass.turning else reports:
            seen = crowd.regions.get(report.face)
            if seen and report.embedding is not None and (report.quality >= MIN_QUALITY or not seen.label):
                self.recogniser.see(crowd, seen, report.embedding)

    def _hear(self, inputs: Inputs) -> tuple[float, Voice | None]:
        """The probability of speech in this tick, and its voice. Without sound the lips must tell."""
        state, hearing, voice = self.state, inputs.one(Hearing), inputs.one(Voice)
        if hearing and hearing.own_voice:
            speech, state.speech, voice, hearing = 0.0, 0.0, None, None
        elif hearing and hearing.speech is not None:
            # A tick spans the end of one block and the start of the next.
            before, state.speech = state.speech, float(hearing.speech.mean())
            speech = max(before, state.speech)
        else:
            lips = [region.lips for region in state.crowd.regions.values() if region.box]
            speech = float(logistic(max(lips, default=-99)))
        heard = self._compass.to_base(hearing.direction) if hearing and is_speech(hearing.speech) else None
        if state.direction is not None:
            state.direction = state.direction * KEPT
        if heard is not None:
            state.direction = heard if state.direction is None else state.direction + heard
        state.quiet_ticks = 0 if speech >= 0.5 else state.quiet_ticks + 1
        if state.quiet_ticks == PAUSE_TICKS:
            state.speaker = None
            state.listener.pause()
        state.listener.hear(voice)
        if voice and voice.candidates and state.renamed:
            shares = voice.candidates.items()
            listed = {state.renamed.get(self._voices.get(name, -1), name): share for name, share in shares}
            voice = msgspec.structs.replace(voice, candidates={n: s for n, s in listed.items() if n})
        return speech, voice

    def _belief(self, face: int, region: FaceRegion, tick: int) -> Belief:
        assert region.box
        bearing = self._compass.of_face(region.box)
        person = self.state.crowd.persons.get(region.label or "")
        if person:
            person.tick, person.azimuth_deg = tick, bearing.azimuth_deg if bearing else None
        due = region.prints < SETTLED_PRINTS or (tick + face) % IDENTIFY_TICKS == 0
        return Belief(region.label, False, 0.0, False, face, region.box, bearing, identify=due)

    def _try(self, seen: list[Belief], speech: float, voice: Voice | None) -> Belief | None:
        """Fills in who of those seen speaks, or returns a speaker out of view."""
        state = self.state
        regions = [state.crowd.regions[belief.face or 0] for belief in seen]
        lips = np.array([*(region.lips for region in regions), OUT_OF_VIEW])
        direction = DIRECTION_WEIGHT * self._direction_evidence(seen)
        weights = lips + direction
        shares = softmax(weights)
        # The paper's robot turns to the voice, so that regions far from it take no part in the trial.
        near = np.flatnonzero(direction[:-1] >= direction[:-1].max(initial=-np.inf) - RULED_OUT).tolist()
        best = self._choose([seen[at] for at in near], weights[near], voice, speech * (1 - shares[-1]))
        if speech < 0.5:
            return None
        if shares[-1] > 0.5:
            return self._unseen(voice, speech * shares[-1])
        state.listener.end_turn()
        best = None if best is None else near[best]
        if best is not None and (label := seen[best].label):
            seen[best].speaks, state.speaker = True, label
            if voice and voice.features is not None and shares[best] > SURE:
                state.crowd.persons[label].voice.add(voice.features)
                self.recogniser.hear(state.crowd, regions[best], voice.candidates or {})
        return None

    def _direction_evidence(self, seen: list[Belief]) -> Floats:
        """For each region and, last, for anywhere out of view."""
        if self.state.direction is None or not all(belief.bearing for belief in seen):
            return np.zeros(len(seen) + 1)
        ratios = softmax(self.state.direction.astype(np.float64))
        offsets = [offsets_deg(belief.bearing.azimuth_deg) for belief in seen if belief.bearing]
        places = np.array([*np.exp(-0.5 * (np.array(offsets) / BEARING_DEG) ** 2), np.ones_like(ratios)])
        return np.asarray(np.log(places @ ratios / places.sum(axis=1) + 1e-6))

    def _choose(self, seen: list[Belief], weights: Floats, voice: Voice | None, speech: float) -> int | None:
        """The region of the trial's best row, if that passes the threshold or already holds the floor."""
        if not seen:
            return None
        crowd, listed = self.state.crowd, (voice and voice.candidates) or {}
        regions = [crowd.regions[belief.face or 0] for belief in seen]
        candidates = union(listed, crowd.in_view(), *(region.listed for region in regions))
        if not candidates:
            for belief, share in zip(seen, softmax(weights), strict=True):
                belief.speaking = speech * share
            return None
        distances = np.array(
            [normalised(np.array(self.recogniser.distances(r, candidates)), r.rivals) for r in regions]
        )
        for row, region in zip(distances, regions, strict=True):
            if region.label:  # how well someone happens to match their enrolment says nothing of speaking
                row[candidates.index(region.label)] = self._own_distances
        table = trial_table(weights, distances, self.state.listener.evidence(crowd, listed, candidates))
        rows = logistic(self._regression.log_odds(table.reshape(-1, 4))).reshape(table.shape[:2])
        for belief, probability in zip(seen, rows.max(axis=1) / max(rows.max(axis=1).sum(), 1), strict=True):
            belief.speaking = speech * probability
        best, column = (int(index) for index in np.unravel_index(rows.argmax(), rows.shape))
        seen[best].cues = _cues(table[best, column])
        return best if rows.max() >= self._threshold or seen[best].label == self.state.speaker else None

    def _unseen(self, voice: Voice | None, speech: float) -> Belief | None:
        state = self.state
        azimuth_deg = None
        if state.direction is not None and np.ptp(state.direction) > 1:
            azimuth_deg = self._compass.peak_deg(state.direction)
        label, sureness = state.listener.speaker(state.crowd, voice, azimuth_deg) if voice else (None, 0.0)
        if label is None:
            return None
        person, state.speaker = state.crowd.persons[label], label
        person.azimuth_deg = azimuth_deg
        belief = Belief(label, person.known, speech * sureness, True, bearing=_bearing(azimuth_deg))
        belief.cues = {"voice": sureness}
        return belief


def _cues(row: Floats) -> dict[str, float]:
    """The winning row of the trial, X1 to X4."""
    return dict(zip(("lips", "appearance", "colour", "voice"), row.tolist(), strict=True))


def _bearing(azimuth_deg: float | None) -> Bearing | None:
    return None if azimuth_deg is None else Bearing(azimuth_deg)
