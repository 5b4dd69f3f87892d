"""Runs the stages over a labelled recording once, and keeps what fusion received and said."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace as changed
from typing import NamedTuple

from msgspec.structs import replace

from lookwho.core.gallery.names import name_key
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.parts import Inputs
from lookwho.core.pipeline.local import Pipeline
from lookwho.core.timeline.events import turns_of
from lookwho.core.wiring import STAGES
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.terminal import progress_bar
from lookwho.scoring.turns import Alignment
from lookwho.training.cues import LabelledCues
from lookwho.training.labelled import Labelled, Seen, speakers_by_tick, tick_at

UNSEEN = "(out of view)"


class Tapped(NamedTuple):
    labelled: Labelled  # with names spelled as in the gallery
    setup: Setup  # with the recording's rig, and without its strangers
    ticks: list[Inputs]
    verdicts: list[Verdict]

    def cues(self) -> LabelledCues:
        speakers = speakers_by_tick(self.labelled.turns)
        for inputs in () if self.labelled.hears_all else self.ticks:
            hearing = inputs.one(Hearing)
            if hearing and hearing.speech is not None and hearing.speech.min() > 0.5:
                speakers[inputs.tick] = speakers[inputs.tick] or {UNSEEN}
        return LabelledCues(self.setup, self.ticks, lambda t_s: speakers[tick_at(t_s)], self.labelled.face_of)

    def aligned(self, verdicts: Sequence[Verdict]) -> Alignment:
        """The labels against these verdicts, as `lookwho score` would take them."""
        said = turns_of((verdict.event for verdict in verdicts), aliases_of(verdicts))
        truth, (start_s, end_s) = self.labelled.turns, self.labelled.span
        strangers = {turn.person for turn in truth} - self.setup.enrolled.names
        return Alignment(truth, said, [(start_s, min(end_s, self.ticks[-1].tick * TICK_S))], 0, strangers)


def tap(labelled: Labelled, setup: Setup) -> Tapped:
    faces, voices = (
        _without(each, labelled.strangers) for each in (setup.enrolled.faces, setup.enrolled.voices)
    )
    setup = replace(setup, rig=labelled.rig, enrolled=Enrolled(faces, voices))
    received: defaultdict[int, list[Message]] = defaultdict(list)

    def keep(message: Message) -> None:
        if isinstance(message, Hearing):  # fusion has no use for the sound itself, which is large
            message = replace(message, mono=None, lips_sound=None)
        if type(message) in STAGES["fusion"]:
            received[message.tick].append(message)

    pipeline, recording = Pipeline(setup, keep), Recording(labelled.path, labelled.rig.microphones)
    start_s, end_s = labelled.span
    first, verdicts = tick_at(start_s) - 1, []
    with progress_bar(labelled.name) as progress:
        for block in recording.messages(first):
            if verdict := pipeline.step(block):
                verdicts.append(verdict)
                progress(verdict.event.t - start_s, min(end_s, recording.duration_s or start_s) - start_s)
            if block[0].tick * TICK_S >= end_s:
                break
    ticks = [Inputs(tick, messages) for tick, messages in received.items()]
    return Tapped(_respelled(labelled, setup.enrolled.names), setup, ticks, verdicts)


def aliases_of(verdicts: Sequence[Verdict]) -> dict[str, str]:
    return dict(alias for verdict in verdicts for alias in verdict.aliases)


def _without(prints: Prints, strangers: Collection[str]) -> Prints:
    keys = set(map(name_key, strangers))
    kept = [index for index, owner in enumerate(prints.owners) if name_key(owner) not in keys]
    return (
        Prints(tuple(prints.owners[index] for index in kept), prints.rows[kept]) if kept else Prints.empty()
    )


def _respelled(labelled: Labelled, names: Collection[str]) -> Labelled:
    spelling = {name_key(name): name for name in names}

    def spelled(person: str) -> str:
        return spelling.get(name_key(person), person)

    turns = [replace(turn, person=spelled(turn.person)) for turn in labelled.turns]
    faces = {tick: [Seen(spelled(who), box) for who, box in seen] for tick, seen in labelled.faces.items()}
    return changed(labelled, turns=turns, faces=faces)
