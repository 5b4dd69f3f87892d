"""The stage that searches a reduced frame for faces."""

from lookwho.core.messages.sight import Detection, Detections, Glance
from lookwho.core.parts import FaceDetector, Inputs


class Finder:
    def __init__(self, detector: FaceDetector) -> None:
        self._detector = detector

    def step(self, inputs: Inputs) -> list[Detections]:
        glance = inputs.one(Glance)
        if glance is None or glance.image is None:
            return [Detections(inputs.tick)]
        faces = tuple(_scaled(face, glance.scale) for face in self._detector(glance.image))
        return [Detections(inputs.tick, faces)]


def _scaled(face: Detection, scale: float) -> Detection:
    landmarks = None if face.landmarks is None else face.landmarks * scale
    return Detection(face.box.scaled(scale), face.score, landmarks)
