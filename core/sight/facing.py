"""How far a face is turned from the camera, from what the detector gives anyway."""

import math

from lookwho.core.messages.sight import Detection

# For a nose one box's width off the box's middle. Fitted to MediaPipe's face landmarker on real footage.
YAW_DEG_PER_WIDTH = 113.0
ERROR_DEG = 3.0  # the scale of a logistic distribution of that fit's errors
FACING_DEG = 25.0  # the eyes easily make up for a smaller turn


def yaw_deg(face: Detection) -> float:
    """From the line to the camera, positive to the person's own left. The landmarks are YuNet's."""
    assert face.landmarks is not None
    offset = float(face.landmarks[2, 0] - face.box.centre[0]) / face.box.width
    return min(max(YAW_DEG_PER_WIDTH * offset, -90.0), 90.0)


def facing(yaw_deg: float) -> float:
    """The probability that the face is turned to the camera."""
    return 1 / (1 + math.exp((abs(yaw_deg) - FACING_DEG) / ERROR_DEG))
