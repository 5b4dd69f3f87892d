"""Takes in each tick's cues, and keeps what all later questions about them need."""

from typing import NamedTuple

from lookwho.configs.rig import Rig
from lookwho.core.activity.bearings import Compass
from lookwho.core.activity.delay import DelayFinder
from lookwho.core.activity.direction_check import DirectionCheck
from lookwho.core.activity.history import CueHistory
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs

SILENT_TICKS = 5  # a face stays in view for so long without a report from its tracker
TALKING_LIPS = 1.0  # log odds


class FaceInView(NamedTuple):
    report: FaceReport  # the latest
    box: Box
    bearing: Bearing | None


class Senses:
    def __init__(self, rig: Rig) -> None:
        self.compass, self.history, self.delay_finder = Compass(rig), CueHistory(), DelayFinder()
        self.delay = self.delay_finder.estimate()
        self.direction_check = DirectionCheck()
        self.faces: dict[int, FaceInView] = {}

    def update(self, inputs: Inputs) -> None:
        tick, view, hearing = inputs.tick, inputs.one(View), inputs.one(Hearing)
        self.compass.update(inputs.one(Poses), view.size if view else None)
        self.history.hear(tick, hearing, self._direction(hearing, inputs) if hearing else None)
        for report in inputs.all(FaceReport):
            self.faces.pop(report.face, None)
            if report.box:
                bearing = self.compass.of_face(report.box)
                self.faces[report.face] = FaceInView(report, report.box, bearing)
                self.history.see(report, bearing.azimuth_deg if bearing else None, self.delay_finder)
        self.faces = {
            face: seen
            for face, seen in sorted(self.faces.items())
            if tick - seen.report.tick <= SILENT_TICKS and (view is None or face in view.faces)
        }
        self.delay = self.delay_finder.estimate()

    def _direction(self, hearing: Hearing, inputs: Inputs) -> Floats | None:
        """In the base frame. None while the faces that speak contradict it."""
        direction = self.compass.to_base(hearing.direction)
        speech = hearing.speech is not None and hearing.speech.mean() > 0.5 and not hearing.own_voice
        if direction is not None and speech and not self.compass.turning:
            talking = [
                self.compass.of_face(report.box)
                for report in inputs.all(FaceReport)
                if report.box and report.lips is not None and report.lips.mean() > TALKING_LIPS
            ]
            self.direction_check.add(direction, [bearing.azimuth_deg for bearing in talking if bearing])
        return direction if self.direction_check.trusted else None
