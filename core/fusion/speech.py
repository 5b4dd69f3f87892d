"""Whether anyone speaks at all. Who it is, given that, is the filter's question."""

import numpy as np

from lookwho.core.fusion.ears import Ears
from lookwho.core.fusion.evidence import COLUMN
from lookwho.core.messages.arrays import Floats, logistic
from lookwho.core.models.trained import Fit

# Bias, the last belief, lips and motion. Not fitted: without sound, labels cannot tell speech from mouthing.
WITHOUT_SOUND = np.array([-2.0, 2.0, 1.0, 4.0])


def speech_evidence(rows: Floats, ears: Ears, spoke: float) -> Floats:
    """`rows` are the candidates' evidence, and `spoke` is the last tick's belief."""
    read, faces = rows[rows[:, COLUMN["read"]] > 0], rows[rows[:, COLUMN["face"]] > 0]
    lips = max(read[:, COLUMN["lips_early"]] + read[:, COLUMN["lips_late"]], default=0) / 2
    motion = max(faces[:, COLUMN["motion"]], default=0)
    seen = [1, spoke, lips, motion]
    if ears.speech is None:
        return np.array(seen)
    speech = ears.speech  # the tick itself is frames 2 to 6
    # The detector ranks well even where it is unsure, as in noise and from afar: its low range counts too.
    log_odds = np.log((speech + 1e-3) / (1.001 - speech)) / 5
    at_a_face = (max(faces[:, COLUMN[name]], default=0) for name in ("heard", "heard_moving", "in_step"))
    holder_moves = faces[:, COLUMN["speaking"]] @ faces[:, COLUMN["motion"]]
    pairs = (values.reshape(5, 2).mean(axis=1) for values in (speech, log_odds))
    return np.concatenate([seen, *pairs, [*at_a_face, holder_moves]])


def is_heard(evidence: Floats) -> bool:
    return len(evidence) > len(WITHOUT_SOUND)


def anyone_speaks(evidence: Floats, fit: Fit) -> float:
    return float(logistic(evidence @ (fit["any_speech"] if is_heard(evidence) else WITHOUT_SOUND)))
