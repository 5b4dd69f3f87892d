"""From the evidence of one tick, the last tick's belief among it, to the belief in who speaks."""

import numpy as np

from lookwho.core.fusion.evidence import CUES, Candidate
from lookwho.core.messages.arrays import Floats
from lookwho.core.models.trained import Fit

LEAST_FIRST = 0.4  # the belief at which the likeliest is reported, once someone surely speaks
LEAST_UNSEEN = 0.5  # a voice alone is soon surer, and a wrong label costs more than a late one
LEAST_SECOND = 0.4  # a second needs under half: the quieter of two voices seldom makes itself sure
LEAST_KEPT = 0.12  # lower still for a face that was speaking: the interrupted tend to finish their word
WAS_SPEAKING = 0.5

SHOWN_CUES = {
    "lips": ("lips", "mouth"),
    "direction": ("direction",),
    "voice": ("voice",),
    "memory": ("memory",),
}
_SHOWN = np.array([[cue in cues for cue in CUES] for cues in SHOWN_CUES.values()])


def scores(rows: Floats, fit: Fit) -> Floats:
    """Each candidate's log weight for speaking alone, and for being one of two.

    It is a weighted sum of the evidence, which a few hidden units correct where cues depend on each other.
    """
    return np.asarray(rows @ fit["who"] + np.tanh(rows @ fit["hidden"]) @ fit["hidden_who"])


def states(weights: Floats) -> Floats:
    """The probability of each candidate alone (on the diagonal) and of each pair (above it), given speech.

    `weights` is ... x candidates x 2. Three at once are rare and short, and are taken for the clearest two.
    """
    count = weights.shape[-2]
    pairs = weights[..., :, None, 1] + weights[..., None, :, 1]
    log = np.where(np.eye(count, dtype=bool), weights[..., :, None, 0], pairs)
    log = np.where(np.tri(count, k=-1, dtype=bool), -np.inf, log)
    odds: Floats = np.exp(log - log.max(axis=(-2, -1), keepdims=True))
    odds /= odds.sum(axis=(-2, -1), keepdims=True)
    return odds


def marginals(joint: Floats) -> Floats:
    each: Floats = joint.sum(axis=-1) + joint.sum(axis=-2) - np.diagonal(joint, axis1=-2, axis2=-1)
    return each


def choose(joint: Floats, candidates: list[Candidate], was_speaking: Floats) -> list[int]:
    """Whom to report, given speech. A second must talk at the same time, not be the next best guess."""
    each = marginals(joint)
    first = int(each[:-1].argmax()) if each[-1] < LEAST_UNSEEN else len(each) - 1
    leader = candidates[first]
    # Between a guest's voice and a newcomer's no name is at stake, so only the others can put it in doubt.
    rivals = 1.0 if leader.new or leader.person.name else 1 - each[-1]
    if each[first] < (LEAST_FIRST if leader.track else LEAST_UNSEEN * rivals):
        return []
    together = joint[first] + joint[:, first]
    together[first] = 0
    if not _placed(leader):  # by sound alone, two at once cannot be told from one who sounds like both
        together *= [_placed(candidate) for candidate in candidates]
    kept = (was_speaking > WAS_SPEAKING) & [candidate.track is not None for candidate in candidates]
    odds = together / np.where(kept, LEAST_KEPT, LEAST_SECOND)
    return [first, int(odds.argmax())] if odds.max() > 1 else [first]


def _placed(candidate: Candidate) -> bool:
    return candidate.track is not None or candidate.person.azimuth_deg is not None


def cue_shares(rows: Floats, index: int, fit: Fit) -> dict[str, float]:
    """How much of a candidate's lead over the others is lost without each cue."""
    if len(rows) < 2:
        return {}
    alone = scores(np.concatenate([rows[None], rows[None] * ~_SHOWN[:, None]]), fit)[..., 0]
    lead = alone[:, index] - np.logaddexp.reduce(np.delete(alone, index, axis=1), axis=1)
    lost = np.maximum(lead[0] - lead[1:], 0)
    return dict(zip(SHOWN_CUES, (lost / max(lost.sum(), 1e-9)).tolist(), strict=True))
