"""What is seen in a block."""

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.base import Message, Record


class Detection(Record, frozen=True):
    box: Box
    score: float
    landmarks: Floats | None = None  # points x 2; which points is up to the engine


class Glance(Message, frozen=True):
    """A reduced frame for the face finder, or none in a tick that needs no search."""

    image: Image | None = None
    scale: float = 1.0  # frame pixels per pixel of `image`


class Detections(Message, frozen=True):
    faces: tuple[Detection, ...] | None = None  # in frame pixels; None where no search was made


class Crops(Message, frozen=True):
    """One face's region in each frame of a block."""

    slot: int  # which tracker follows it
    face: int
    size: tuple[int, int]  # of the whole frame
    expected: Box  # where the camera takes the face to be in the last frame
    windows: tuple[Box, ...]  # the region in each frame; it moves with the face and against the head
    grey: Image  # frames x height x width
    colour: Image  # the last frame again, coarser
    neighbours: tuple[Box, ...] = ()  # where the other faces are expected
    lips_sound: Floats | None = None
    read: bool = False  # whether the lips are to be read
    speaking: float = 0.0  # fusion's latest belief: under overload the least likely go unread first
    identify: bool = False  # fusion wants another embedding
    cut: bool = False
    hurry: bool = False  # the tracker is behind, so an embedding can wait


class View(Message, frozen=True):
    """Which faces the camera handed to trackers, so that fusion knows which reports to wait for."""

    size: tuple[int, int] | None = None  # None without a picture
    faces: tuple[int, ...] = ()
    cut: bool = False  # the shot changed in this block


class FaceReport(Message, frozen=True):
    face: int
    box: Box | None  # in the block's last frame; None when the face was not found there
    motion: Floats | None = None  # how much the mouth moved in each frame: cheap, and always there
    lips: Floats | None = None  # log odds of speaking in each frame; None where the lips were not read
    embedding: Floats | None = None  # now and then; one row as the engine's `FaceEmbedder` makes them
    quality: float = 0.0  # of the embedding: 1 for a large, frontal, sharp face
    box_at_t: Box | None = None  # at the event's own time, two frames before `box`: this is the one to show
    articulation: Floats | None = None  # with `lips`, frames x signals that follow the sound of this mouth
    yaw_deg: float | None = None  # from the line to the camera, positive to the person's own left


class PictureRequest(Message, frozen=True):
    """Asks the camera for pictures that the graph itself does not need."""

    preview_ticks: int = 0  # for how long it is to send a `Preview` in every tick
    faces: tuple[int, ...] = ()  # one `Portrait` of each


class Preview(Message, frozen=True):
    """The frame at the event's time, small."""

    size: tuple[int, int]  # of the whole frame
    jpeg: bytes


class Portrait(Message, frozen=True):
    """A square with one face in the middle, and room to spare for an enrolment's crop."""

    face: int
    jpeg: bytes
