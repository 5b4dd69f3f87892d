"""Enrolment and recordings from Python. The commands of the same names run the same code."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Unpack

from lookwho.batch.replaying import steps
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.blocks import last_tick
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.media.recording import Recording
from lookwho.loading import EngineOptions, Options, load_setup
from lookwho.people.enrolment import Outcome
from lookwho.people.enrolment import enrol as enrol_people
from lookwho.updates import Update, UpdateBuilder
from lookwho.words.choice import replay_transcriber
from lookwho.words.imported import read_wording
from lookwho.words.speakers import said_in, with_speakers
from lookwho.words.transcriber import Transcriber
from lookwho.words.transcript import Transcript, Wording


def enrol(
    name: str, *files: str | Path, gallery: str | Path | None = None, **options: Unpack[EngineOptions]
) -> list[Outcome]:
    """Adds a person's videos, photos, sound or folders of them to the gallery, which is made if need be.

    If files are refused, the others are still enrolled, and `BadInput` then says why.
    """
    if not files:
        raise BadInput(f"enrolling {name!r} takes at least one video, photo or sound file")
    paths, setup = [user_path(file) for file in files], load_setup(gallery=False, **options)
    outcomes = enrol_people({name: paths}, user_path(gallery) if gallery else None, setup)
    if refusals := [outcome.refusal for outcome in outcomes if outcome.refusal]:
        raise BadInput("; ".join(refusals))
    return outcomes


class Replay(Iterator[Update]):
    """A recording's updates. `timeline` grows with them, and is final once they have all been taken."""

    def __init__(self, recording: Recording, setup: Setup, wording: Wording | None = None) -> None:
        self.timeline = Timeline(setup.settings.fusion.bridge_s)
        self._wording, self._transcriber = wording, None if wording else replay_transcriber(setup)
        self._updates = _updates(recording, setup, self.timeline, self._transcriber)

    def transcript(self) -> Transcript | None:
        """The words so far, with the speakers that the timeline has now. None if no words were asked for."""
        wording = self._transcriber.wording() if self._transcriber else self._wording
        return wording and with_speakers(wording, self.timeline.segments())

    def __next__(self) -> Update:
        return next(self._updates)

    def close(self) -> None:
        """Stops early, with the timeline as it stands."""
        self._updates.close()


def replay(
    path: str | Path,
    *,
    audio: str | Path | None = None,
    transcript: str | Path | None = None,
    **options: Unpack[Options],
) -> Replay:
    """A recording's events, five a second. `audio` is a separate file with its sound.

    `transcript` is an SRT, WebVTT or Whisper JSON file, whose words take the recogniser's place.
    """
    wording = read_wording(user_path(transcript)) if transcript else None
    setup = load_setup(**options)
    sound = user_path(audio) if audio else None
    return Replay(Recording(user_path(path), setup.rig.microphones, sound, setup.rig.bag), setup, wording)


def _updates(
    recording: Recording, setup: Setup, timeline: Timeline, transcriber: Transcriber | None
) -> Generator[Update, None, None]:
    builder, words = UpdateBuilder(), []
    for sound, verdict in steps(recording, setup, timeline):
        builder.hear(sound)
        words += transcriber.hear(sound) if transcriber else []
        if verdict:
            last = recording.end_s is not None and verdict.tick == last_tick(recording.end_s)
            words += transcriber.finish() if transcriber and last else []
            yield builder.tell(verdict, last=last, said=said_in(words, timeline))
            words = []
    if transcriber and (words := transcriber.finish()):  # where the end came without notice
        yield from builder.conclude(said_in(words, timeline))
