"""Chooses whom the head looks at, once a tick."""

import numpy as np

from lookwho.core.activity.bearings import Compass
from lookwho.core.attention.aim import ASIDE_DEG, Aim
from lookwho.core.attention.floor import BREAK_S, Floor
from lookwho.core.attention.motors import Motors
from lookwho.core.attention.places import SAME_PLACE_DEG, Places, apart
from lookwho.core.attention.subject import Subject, bearing_of, nearest_face
from lookwho.core.attention.voice_map import APART_DEG, VoiceMap
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing, wrap_deg
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S
from lookwho.core.messages.fusion import Event, Face, Speaker, Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup

FOR, AGAINST = 0.7, -1.5  # a block's support for a place that counts as a voice there, and as none
SILENT = 0.2  # the chance that a face speaks, under which it is taken not to
DOUBT_S = 1.2  # speech from where no face speaks, after which the mirror image is tried
SIDESTEP_DEG = 30.0
PARTED_DEG = 50.0  # images any nearer each other lie far to the side, where the ears are vague


class Gaze:
    """`step` gives the standing target, within the head's limits; None until there is one."""

    def __init__(self, setup: Setup) -> None:
        self._settings, self._rig = setup.settings.attention, setup.rig
        self._compass = Compass(setup.rig)
        forward_m = {round(position[0], 2) for position in setup.rig.microphones.positions_m}
        self._mirrors = setup.rig.microphones.mount == "head" and len(forward_m) == 1  # side by side
        self._voices, self._floor = VoiceMap(self._compass), Floor(self._settings)
        self._places = Places()
        self._subject: Subject | None = None
        self._last_seen: Subject | None = None
        self._motors, self._aim = Motors(), Aim(setup, self._places, mirrors=self._mirrors)
        self._manual = self._talked = False
        self._trusts_direction = True  # as fusion last said

    def point(self, bearing: Bearing) -> None:
        """Look there, whoever speaks, until `release`."""
        if not np.isfinite(bearing).all():
            raise BadInput(f"the head cannot point at {bearing.azimuth_deg}, {bearing.elevation_deg} degrees")
        self._manual, self._aim.target = True, self._aim.reachable(bearing, self._motors.pose)

    def hold(self) -> None:
        """Stay at the latest pose until `release`."""
        self.point(self._motors.pose)

    def release(self) -> None:
        if self._manual:
            self._manual, self._subject, self._last_seen = False, None, None

    def step(self, verdict: Verdict | None, hearing: Hearing | None, poses: Poses | None) -> Bearing | None:
        """The three are about the same tick. Without the head's pose nothing sensed can be placed."""
        self._trusts_direction = verdict.trusts_direction if verdict else self._trusts_direction
        if poses is None or not poses.poses:
            return self._aim.target
        self._compass.update(self._motors.update(poses), None)
        if self._motors.saccade:
            return self._aim.target
        faces = [face for face in verdict.event.faces if face.azimuth_deg is not None] if verdict else []
        self._remember(faces)
        self._follow(faces)
        talks = hearing is not None and hearing.own_voice
        if talks or self._talked:  # the room rings on for a block
            self._voices.hear(None)
            self._floor.update(np.zeros(BLOCK_FRAMES), held=True)
        else:
            self._listen(verdict or Verdict(poses.tick, Event(0.0)), faces, hearing or Hearing(poses.tick))
        self._talked = talks
        if self._subject and not self._manual:
            self._aim.at(self._subject, self._motors.pose, talking=self._floor.silence_s < BREAK_S)
        return self._aim.target

    def _remember(self, faces: list[Face]) -> None:
        for face in faces:
            if face.person:
                self._places.see(face.person, bearing_of(face))

    def _follow(self, faces: list[Face]) -> None:
        if subject := self._subject:
            same = (f for f in faces if f.id == subject.face or (f.person and f.person == subject.person))
            face = next(same, None) or nearest_face(faces, subject.bearing.azimuth_deg, subject.within_deg)
            subject.face = face.id if face else None
            if face:
                subject.bearing, subject.person, self._last_seen = bearing_of(face), face.person, subject
                subject.within_deg = SAME_PLACE_DEG

    def _voices_deg(self, hearing: Hearing) -> list[float]:
        on_head = self._rig.microphones.mount == "head"
        front_deg = self._motors.pose.azimuth_deg if on_head else 0.0
        direction = self._compass.to_base(hearing.direction) if self._trusts_direction else None
        slight = self._motors.slight
        if not on_head or not self._motors.stirred:
            self._voices.hear(direction)
        elif slight or self._motors.stopped:
            self._voices.hear_beside(direction, front_deg, new_voices=slight)
        else:
            self._voices.skip()
        return self._voices.voices_deg((place.azimuth_deg for place in self._places.of.values()), front_deg)

    def _listen(self, verdict: Verdict, faces: list[Face], hearing: Hearing) -> None:
        voices_deg = self._voices_deg(hearing)
        speakers = [
            subject
            for speaker in verdict.event.speakers
            if (subject := self._placed(speaker, verdict, faces))
            and self._voices.support(subject.bearing.azimuth_deg) > AGAINST
        ]
        seen = [speaker for speaker in speakers if speaker.face is not None]
        averted = {face.id for face in faces if face.facing is not None and face.facing < 0.5}
        averted = averted if self._settings.prefer_facing else set()
        seen.sort(key=lambda speaker: speaker.face in averted)
        behind = self._behind(voices_deg, faces, verdict.event.speakers)
        subject = self._subject
        if behind:
            speakers, seen = [behind], []
            if subject and subject.doubt_s:
                self._floor.open()
        held = subject is not None and self._speaks(subject, speakers, by_ear=not (seen or behind))
        speech = np.full(BLOCK_FRAMES, float(bool(seen))) if hearing.speech is None else hearing.speech
        self._floor.update(speech, held=held)
        if subject and subject.face is not None and not subject.images_deg and self._floor.silence_s > TICK_S:
            self._voices.fade()
        familiar = any(self._places.near(deg)[1] for deg in voices_deg)
        nearest = nearest_face(faces, voices_deg[0]) if voices_deg and not behind else None
        looks_away = (seen[0].face if seen else nearest and nearest.id) in averted
        if subject and held:
            self._check(subject, voices_deg, seen_speaking=any(s.face == subject.face for s in seen))
        elif (
            subject
            and self._voices.deaf
            and apart(self._motors.pose, subject.bearing.azimuth_deg) > 2 * ASIDE_DEG
        ):
            pass  # on the way, with nothing heard that could contradict the choice
        elif self._floor.taken(familiar=familiar, averted=looks_away) and (seen or voices_deg or speakers):
            heard = self._heard(voices_deg[0], faces, verdict.event.speakers) if voices_deg else None
            self._turn_to(seen[0] if seen else behind or heard or speakers[0], voices_deg)
        elif subject and subject.face is None and self._floor.silence_s > self._settings.return_after_s:
            self._subject = self._last_seen or subject

    def _turn_to(self, subject: Subject, voices_deg: list[float]) -> None:
        before, self._subject = self._subject, subject
        if (
            voices_deg
            and self._mirrors
            and abs(apart(self._motors.pose, voices_deg[0]) - 90) < PARTED_DEG / 2
        ):
            subject.within_deg = APART_DEG
        if len(voices_deg) > 1 and abs(wrap_deg(voices_deg[0] - voices_deg[1])) > PARTED_DEG:
            subject.images_deg = voices_deg
        elif before and apart(before.bearing, subject.bearing.azimuth_deg) < SAME_PLACE_DEG:
            subject.images_deg = before.images_deg

    def _placed(self, speaker: Speaker, verdict: Verdict, faces: list[Face]) -> Subject | None:
        if face := next((face for face in faces if face.id == speaker.face), None):
            return Subject(bearing_of(face), face.person, face.id)
        if speaker.person in self._places.of:
            return Subject(self._places.of[speaker.person], speaker.person)
        told = [
            speaker.azimuth_deg,
            *(r.azimuth_deg for r in verdict.remembered if r.person == speaker.person),
        ]
        return next((Subject(Bearing(deg), speaker.person) for deg in told if deg is not None), None)

    def _behind(
        self, voices_deg: list[float], faces: list[Face], named: tuple[Speaker, ...]
    ) -> Subject | None:
        """The remembered person behind whose voice this is, if it is not that of the person in front."""
        person = self._places.behind(voices_deg)
        if not person and len(voices_deg) > 1 and (face := nearest_face(faces, voices_deg[0])):
            there = self._places.near(voices_deg[1])[1]
            if face.speaking < SILENT and any(s.person == there and s.face is None for s in named):
                person = there
        return Subject(self._places.of[person], person) if person else None

    def _speaks(self, subject: Subject, speakers: list[Subject], *, by_ear: bool) -> bool:
        if subject.person and any(speaker.person == subject.person for speaker in speakers):
            return True
        return by_ear and self._voices.support(subject.bearing.azimuth_deg) > FOR

    def _heard(self, voice_deg: float, faces: list[Face], speakers: tuple[Speaker, ...]) -> Subject:
        """A place that fits the voice and where someone was seen, or else the voice's own azimuth.

        The image in front lies on the way to the one behind, so it is passed over only for a good reason.
        """
        half_view_deg = (self._rig.camera.horizontal_fov_deg or 0) / 2 - SAME_PLACE_DEG
        empty = apart(self._motors.pose, voice_deg) < half_view_deg and not nearest_face(faces, voice_deg)
        named = {speaker.person for speaker in speakers if self._rig.microphones.mount == "base"}
        fitting = [
            (person not in named, apart(place, voice_deg), place)
            for person, place in self._places.of.items()
            if self._voices.fits(place.azimuth_deg)
            and (empty or person in named or apart(place, voice_deg) < APART_DEG)
        ]
        bearing = min(fitting)[-1] if fitting else Bearing(voice_deg)
        face = nearest_face(faces, bearing.azimuth_deg)
        return Subject(bearing_of(face), face.person, face.id) if face else Subject(bearing)

    def _check(self, subject: Subject, voices_deg: list[float], *, seen_speaking: bool) -> None:
        """Refine a voice's place, and where it may be a mirror image, look elsewhere to find out."""
        if seen_speaking and subject.images_deg:
            self._places.missed(min(apart(subject.bearing, deg) for deg in subject.images_deg))
            subject.images_deg = ()
        # A listener's mouth can seem to speak, but then the voice is seldom just where the face is.
        beside = len(voices_deg) > 1 and self._places.too_far(
            min(apart(subject.bearing, d) for d in voices_deg)
        )
        if seen_speaking and not beside:
            subject.doubt_s, subject.tries = 0.0, 0
            return
        here = [deg for deg in voices_deg if apart(subject.bearing, deg) < SAME_PLACE_DEG]
        if not here:
            return
        if subject.face is None:
            subject.bearing = subject.bearing._replace(azimuth_deg=here[0])
        if len(voices_deg) == 1:
            subject.doubt_s, subject.tries = 0.0, 2
        mirror_deg = max(voices_deg, key=lambda deg: apart(subject.bearing, deg))
        someone_there = self._places.near(mirror_deg)[1]
        subject.doubt_s += TICK_S * (2 if beside or (someone_there and not self._mirrors) else 1)
        if subject.doubt_s < DOUBT_S - 1e-6 or subject.tries >= 2:
            return
        self._floor.open()
        if self._rig.microphones.mount == "head":
            aside_deg = self._motors.pose.azimuth_deg - np.copysign(
                SIDESTEP_DEG, self._motors.pose.azimuth_deg
            )
            self._subject = Subject(
                Bearing(float(aside_deg), subject.bearing.elevation_deg), within_deg=0, tries=2
            )
        elif self._places.of and self._rig.camera.mount == "head":
            # Only eyes can tell. A second try comes back.
            self._subject = Subject(Bearing(mirror_deg), tries=subject.tries + 1)
