"""The graph, written once for `replay` and `live`: which stage hears which message, and how late."""

from collections import defaultdict
from typing import NamedTuple

from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import LAG_TICKS
from lookwho.core.messages.fusion import Focus, GalleryChange, GalleryHistory, LastPass, Verdict
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.core.messages.orders import Finish, Steering, Talking
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import (
    Crops,
    Detections,
    FaceReport,
    Glance,
    PictureRequest,
    Portrait,
    Preview,
    View,
)
from lookwho.core.parts import Inputs, Stage
from lookwho.core.pipeline.adapters import FusionAdapter, VoiceAdapter
from lookwho.core.pipeline.amending import Amending
from lookwho.core.pipeline.engines import engine_for
from lookwho.core.pipeline.plugins import load_plugin

# For each stage, in the order of one tick: the messages that it takes, and their lag in ticks.
STAGES: dict[str, dict[type[Message], int]] = {
    "localiser": {Sound: 0},
    "voice": {Hearing: 0},
    "camera": {Frames: 0, Poses: 0, Hearing: 0, Detections: LAG_TICKS, Focus: LAG_TICKS},
    "finder": {Glance: 0},
    "tracker": {Crops: 0},
    "fusion": {Poses: 0, Hearing: 0, Voice: 0, View: 0, FaceReport: 0},
}

# Whatever may travel between processes.
Wire = (
    Sound | Poses | Hearing | Voice | Glance | Detections | Crops | View | FaceReport | Focus | Verdict
    | GalleryChange | GalleryHistory | PictureRequest | Preview | Portrait | Steering | Talking
    | Finish | LastPass
)  # fmt: skip


class Node(NamedTuple):
    """One instance of a stage. Only trackers have several."""

    stage: str
    slot: int = 0


def receivers(message: Message) -> list[Node]:
    slot = message.slot if isinstance(message, Crops) else 0
    return [Node(stage, slot) for stage, takes in STAGES.items() if type(message) in takes]


def build_stage(stage: str, setup: Setup) -> Stage:
    plugin = setup.settings.plugins.chosen().get(stage)
    built: Stage = load_plugin(plugin)(setup) if plugin else built_in(stage, setup)
    neural = setup.settings.engine == "neural"
    if stage == "fusion":
        return Amending(built if neural and not plugin else FusionAdapter(built))
    if stage == "voice" and neural:
        from lookwho.core.hearing.segmenter import Segmenter

        return Segmenter(built, setup)
    return VoiceAdapter(built) if stage == "voice" else built


def built_in(stage: str, setup: Setup) -> Stage:
    """The engine's own stage, which a plug-in may wrap."""
    engine = engine_for(setup)
    match stage:
        case "localiser":
            from lookwho.core.hearing.localiser import Localiser

            return Localiser(setup, engine)
        case "camera":
            from lookwho.core.sight.camera import CameraStage

            return CameraStage(setup)
        case "finder":
            from lookwho.core.sight.finder import Finder

            return Finder(engine.face_detector())
    return {"voice": engine.voice_scorer, "tracker": engine.face_tracker, "fusion": engine.fusion}[stage]()


class Mailbox:
    """Sorts a stage's messages by the tick in which they are due."""

    def __init__(self, stage: str, *, has_head: bool = False) -> None:
        self._lags = {kind: lag for kind, lag in STAGES[stage].items() if has_head or kind is not Poses}
        self._due: defaultdict[int, list[Message]] = defaultdict(list)
        self._taken = -1

    def put(self, message: Message) -> bool:
        """False for a message that came too late, which is dropped."""
        tick = message.tick + self._lags.get(type(message), 0)
        if tick > self._taken:
            self._due[tick].append(message)
        return tick > self._taken

    def waiting(self) -> list[int]:
        """The ticks for which something has come, earliest first."""
        return sorted(self._due)

    def complete(self, tick: int) -> bool:
        inputs = Inputs(tick, self._due.get(tick, []))
        view = inputs.one(View)
        reports = len(view.faces) if view else 0
        return all(
            len(inputs.all(kind)) >= (reports if kind is FaceReport else tick >= lag)
            for kind, lag in self._lags.items()
        )

    def take(self, tick: int) -> Inputs:
        """What has come for a tick. Earlier ticks are closed with it."""
        messages = self._due.pop(tick, [])
        for earlier in [due for due in self._due if due < tick]:
            del self._due[earlier]
        self._taken = tick
        # Reports come in any order from actors, and the result must not depend on it.
        messages.sort(key=lambda message: message.face if isinstance(message, FaceReport) else -1)
        return Inputs(tick, messages)
