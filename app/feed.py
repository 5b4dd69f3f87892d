"""For programs that own their camera and microphone: push in what they give, and get events back."""

import logging
import math
from collections import deque
from typing import Any, Unpack

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lookwho.configs.rig import MAX_PIXELS
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import FRAME_S, frame_times_s
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.core.pipeline.blocks import FrameCutter, SoundCutter, last_tick, microphone_channels
from lookwho.core.pipeline.local import Pipeline
from lookwho.core.sight.picture import ArrayPicture
from lookwho.core.timeline.timeline import Timeline
from lookwho.loading import Options, gallery_path, load_setup
from lookwho.people.naming import People
from lookwho.updates import Update, UpdateBuilder
from lookwho.words.background import BackgroundTranscriber
from lookwho.words.transcript import Transcript

log = logging.getLogger(__name__)

PATIENCE_S = 1.0  # how far sound and pictures may run apart before the later one is given up on
LONGEST_JUMP_S = 3600.0
MOST_POSES = 4096


class Feed:
    """Runs in the caller's thread, with no Ray. Each push returns the updates that it completes.

    Timestamps are seconds on any one clock, such as `time.monotonic()`; the first becomes `t` = 0.
    """

    def __init__(self, *, sound: bool = True, picture: bool = True, **options: Unpack[Options]) -> None:
        """Turn off `sound` or `picture` if there will be none, or events wait a second for it."""
        setup = load_setup(**options)
        self.origin_s: float | None = None  # the timestamp at which `t` is zero
        self.robot_speaking = False  # set it while the robot itself talks
        self.timeline = Timeline(setup.settings.fusion.bridge_s)  # final after `finish`
        self._pipeline = Pipeline(setup, lambda message: self.people.note(message))
        self._builder = UpdateBuilder()
        transcribe = setup.settings.words.transcribe
        self._words = BackgroundTranscriber(setup, self.timeline, lossless=True) if transcribe else None
        self.people: People = People(setup, gallery_path(options.get("gallery", True)), self._pipeline.tell)
        self._microphones, self._delay_s = setup.rig.microphones, setup.rig.microphones.delay_s
        self._sound_cutter, self._frame_cutter = SoundCutter(setup.rig.microphones), FrameCutter()
        self._expects_sound, self._expects_picture = sound, picture
        self._sounds: deque[Sound] = deque()
        self._frames: deque[Frames] = deque()
        self._poses: deque[tuple[float, float, float]] = deque(maxlen=MOST_POSES)
        self._end_s = self._given_up_s = 0.0
        self._sound_end_s: float | None = None
        self._warned = self._finished = False

    def push_sound(self, samples: NDArray[Any], rate_hz: int, time_s: float | None = None) -> list[Update]:
        """Samples, or samples x channels, as integers or floats in [-1, 1], the first taken at `time_s`.

        Without `time_s` they follow the sound before, and the first follow the latest picture.
        """
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fi" or rate_hz <= 0:
            raise BadInput("sound is an array of samples, or samples x channels, at a positive rate")
        microphone_channels(samples.shape[1] if samples.ndim == 2 else 1, self._microphones)  # before a copy
        if time_s is None:
            time_s = (self.origin_s or 0) + (self._end_s if self._sound_end_s is None else self._sound_end_s)
        start_s = self._since_origin(time_s, expected=self._expects_sound)
        scale = 1 if samples.dtype.kind == "f" else 2.0 ** (1 - 8 * samples.itemsize)
        channels: Floats = np.atleast_2d(samples.T).astype(np.float32) * scale
        self._keep(self._sound_cutter.push(channels, rate_hz, start_s))
        self._sound_end_s = start_s + len(samples) / rate_hz
        self._end_s = max(self._end_s, self._sound_end_s - min(self._delay_s, 0))
        self._give_up(start_s - self._delay_s - PATIENCE_S)
        if not self._expects_picture:
            self._frames += self._frame_cutter.finish(self._sound_cutter.tick)
        return self._step()

    def push_picture(self, pixels: Image, time_s: float) -> list[Update]:
        """An upright frame of 8-bit pixels, grey or in OpenCV's BGR order. It is copied."""
        is_picture = pixels.dtype == np.uint8 and pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,))
        if not is_picture or not pixels.size:
            raise BadInput(f"a picture is uint8, height x width (x 3), not {pixels.dtype} {pixels.shape}")
        if math.prod(pixels.shape[:2]) > MAX_PIXELS:
            raise BadInput(f"the picture is over the limit of {MAX_PIXELS:,} pixels")
        at_s = self._since_origin(time_s, expected=self._expects_picture)
        bgr = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels.copy()
        self._frames += self._frame_cutter.push(ArrayPicture(bgr), at_s)
        self._end_s = max(self._end_s, at_s + FRAME_S / 4)
        self._give_up(at_s - max(self._delay_s, 0) - PATIENCE_S)
        if not self._expects_sound:
            self._keep(self._sound_cutter.finish(self._frame_cutter.tick))
        return self._step()

    def push_pose(self, pan_deg: float, tilt_deg: float, time_s: float) -> None:
        """Where your own head pointed: pan is positive to the left and tilt upward."""
        if not all(map(math.isfinite, (pan_deg, tilt_deg, time_s))):
            raise BadInput(f"a pose is three finite numbers, not {pan_deg}, {tilt_deg}, {time_s}")
        if not self._poses or time_s > self._poses[-1][0]:
            self._poses.append((time_s, pan_deg, tilt_deg))

    def finish(self) -> list[Update]:
        """Ends the input: the remaining updates. Open turns end with the last, and the timeline is final."""
        if self._finished:
            return []
        tick, self._finished = last_tick(self._end_s), True
        self._keep(self._sound_cutter.finish(tick))
        self._frames += self._frame_cutter.finish(tick)
        updates = self._step(tick)
        self.timeline.apply(self._pipeline.finish())
        if self._words:
            self._words.finish()
            if not updates:
                return self._builder.conclude(self._words.take())
            updates[-1] = replace(updates[-1], said=updates[-1].said + self._words.take())
        return updates

    def transcript(self) -> Transcript | None:
        """The words so far, with the speakers that the timeline has now. None if no words were asked for."""
        return self._words.transcript() if self._words else None

    def _since_origin(self, time_s: float, *, expected: bool) -> float:
        if self._finished or not expected:
            raise BadInput("this feed has finished" if expected else "this feed was made without that input")
        since_s = time_s - (time_s if self.origin_s is None else self.origin_s)
        if not abs(since_s - self._end_s) < LONGEST_JUMP_S:
            raise BadInput(f"the timestamp {time_s} is far from the others: give seconds, all on one clock")
        if self.origin_s is None:
            self.origin_s = time_s
        if max(since_s, 0) < self._given_up_s and not self._warned:
            self._warned = True
            log.warning(
                "input that comes over %.0f s late is left out: push in the order of time", PATIENCE_S
            )
        return since_s

    def _give_up(self, time_s: float) -> None:
        self._given_up_s = max(self._given_up_s, time_s)
        self._keep(self._sound_cutter.advance(time_s))
        self._frames += self._frame_cutter.advance(time_s)

    def _keep(self, sounds: list[Sound]) -> None:
        self._sounds += [replace(sound, own_voice=sound.own_voice or self.robot_speaking) for sound in sounds]

    def _step(self, final_tick: int | None = None) -> list[Update]:
        updates = []
        while self._sounds and self._frames:
            sound, frames = self._sounds.popleft(), self._frames.popleft()
            self._builder.hear(sound)
            if self._words:
                self._words.note(sound)
            if verdict := self._pipeline.step([sound, frames, *self._poses_of(sound.tick)]):
                self.timeline.apply(verdict)
                if self._words:
                    self._words.note(verdict)
                said = self._words.take() if self._words else ()
                updates.append(self._builder.tell(verdict, last=verdict.tick == final_tick, said=said))
        return updates

    def _poses_of(self, tick: int) -> list[Poses]:
        if not self._poses:
            return []
        at_s = np.add(frame_times_s(tick), self.origin_s or 0)
        while len(self._poses) > 1 and self._poses[1][0] <= at_s[0]:
            self._poses.popleft()
        times_s, pans_deg, tilts_deg = np.array(self._poses).T
        pans = np.interp(at_s, times_s, np.unwrap(pans_deg, period=360))
        tilts = np.interp(at_s, times_s, tilts_deg)
        return [Poses(tick, tuple(map(Bearing, pans.tolist(), tilts.tolist())))]
