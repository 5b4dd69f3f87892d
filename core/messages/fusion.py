"""What fusion decides."""

from lookwho.core.geometry import Box
from lookwho.core.messages.base import Message, Record
from lookwho.core.messages.setup import Enrolled


class Speaker(Record, frozen=True, omit_defaults=True):
    person: str
    known: bool
    face: int | None  # None out of view
    azimuth_deg: float | None
    confidence: float
    cues: dict[str, float] = {}  # each cue's share of the evidence for this speaker  # noqa: RUF012
    unreported_s: float = 0.0  # how long they had been speaking when it first became clear who they are


class Face(Record, frozen=True):
    id: int
    box: tuple[int, int, int, int]
    person: str | None  # None until the face has been seen well enough to tell
    known: bool
    speaking: float
    azimuth_deg: float | None = None
    elevation_deg: float | None = None
    yaw_deg: float | None = None  # from the line to the camera, positive to the person's own left
    facing: float | None = None  # the probability that it is turned to the camera


class Event(Record, frozen=True):
    """One line of `events.jsonl`."""

    t: float
    speakers: tuple[Speaker, ...] = ()
    faces: tuple[Face, ...] = ()


class Remembered(Record, frozen=True):
    """Someone present but out of view."""

    person: str
    known: bool
    azimuth_deg: float | None


class Segment(Record, frozen=True):
    """A stretch of one voice on the timeline. Two may run at once."""

    id: int
    start_s: float
    end_s: float
    person: str
    confidence: float
    face: int | None = None  # the track that speaks it; None out of view


class Revision(Record, frozen=True):
    """What has changed on the timeline. It applies after the aliases that come with it."""

    segments: tuple[Segment, ...] = ()  # each is new, or replaces the one with its id
    withdrawn_from_s: float | None = None  # first, every segment that starts at or after this time is removed
    faces: tuple[tuple[int, str | None], ...] = ()  # (track, person) for each face track whose person changed
    sound_delay_s: float | None = None  # how much later the sound is than the picture, once that is known


class Verdict(Message, frozen=True):
    event: Event
    remembered: tuple[Remembered, ...] = ()
    # (old, new) in order, for each label that has just become another as a whole: by a merge, or by the user.
    aliases: tuple[tuple[str, str], ...] = ()
    revision: Revision = Revision()
    trusts_direction: bool = True  # False while voices keep disagreeing with the faces that speak


class LastPass(Message, frozen=True):
    """Fusion's answer to `Finish`: what a look back over the whole run has changed."""

    aliases: tuple[tuple[str, str], ...] = ()
    revision: Revision = Revision()


class GalleryChange(Message, frozen=True):
    """The user named a guest, or renamed or forgot someone, during the run."""

    enrolled: Enrolled  # the whole gallery as it is now
    old: str
    new: str | None  # None to forget


class GalleryHistory(Message, frozen=True):
    """Every change of the run so far, so that a fusion stage that has missed some can catch up."""

    enrolled: Enrolled
    changes: tuple[tuple[str, str | None], ...]  # (old, new), as in `GalleryChange`


class Focus(Message, frozen=True):
    """Feedback to the camera, by face id. It carries the trackers' boxes too, to save a message per face."""

    boxes: dict[int, Box | None]
    speaking: dict[int, float]
    identify: tuple[int, ...] = ()  # faces of which fusion wants another embedding
