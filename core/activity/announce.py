"""Turns what a fusion stage believes into the tick's `Verdict` and `Focus`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import tick_end_s
from lookwho.core.messages.fusion import Event, Face, Focus, Remembered, Revision, Speaker, Verdict
from lookwho.core.messages.sight import FaceReport
from lookwho.core.parts import Inputs
from lookwho.core.sight.facing import facing


@dataclass
class Belief:
    """About one person, in view or not."""

    label: str | None
    known: bool
    speaking: float  # a probability
    speaks: bool  # the decision
    face: int | None = None
    box: Box | None = None
    bearing: Bearing | None = None  # of the face, or of the voice
    cues: dict[str, float] = field(default_factory=dict)
    unreported_s: float = 0.0
    identify: bool = False  # another embedding of the face would help


def announce(
    inputs: Inputs,
    beliefs: Sequence[Belief],
    aliases: Sequence[tuple[str, str]] = (),
    revision: Revision | None = None,
    *,
    trusts_direction: bool = True,
) -> list[Message]:
    speakers, faces, remembered = [], [], []
    boxes_at_t = {report.face: report.box_at_t for report in inputs.all(FaceReport)}
    yaws_deg = {report.face: report.yaw_deg for report in inputs.all(FaceReport)}
    for belief in sorted(beliefs, key=lambda belief: -belief.speaking):
        azimuth, elevation = (
            (round(float(deg), 1) for deg in belief.bearing) if belief.bearing else (None, None)
        )
        speaking = round(float(belief.speaking), 5)
        if belief.label and belief.speaks:
            cues = {cue: round(float(share), 2) for cue, share in belief.cues.items()}
            late_s = round(belief.unreported_s, 1)
            speakers.append(Speaker(belief.label, belief.known, belief.face, azimuth, speaking, cues, late_s))
        if belief.face is not None and belief.box:
            x, y, width, height = (round(float(value)) for value in boxes_at_t.get(belief.face) or belief.box)
            box = (x, y, width, height)
            yaw_deg = yaws_deg.get(belief.face)
            turned = (None, None) if yaw_deg is None else (round(yaw_deg, 1), round(facing(yaw_deg), 2))
            faces.append(
                Face(belief.face, box, belief.label, belief.known, speaking, azimuth, elevation, *turned)
            )
        elif belief.label:
            remembered.append(Remembered(belief.label, belief.known, azimuth))
    event = Event(tick_end_s(inputs.tick), tuple(speakers), tuple(sorted(faces, key=lambda face: face.id)))
    focus = Focus(
        inputs.tick,
        boxes={report.face: report.box for report in inputs.all(FaceReport)},
        speaking={face.id: face.speaking for face in event.faces},
        identify=tuple(belief.face for belief in beliefs if belief.identify and belief.face is not None),
    )
    changes = tuple(aliases), revision or Revision()
    return [Verdict(inputs.tick, event, tuple(remembered), *changes, trusts_direction), focus]
