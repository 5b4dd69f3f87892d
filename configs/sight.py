"""The `[sight]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from lookwho.configs.section import Positive, Section

MAX_FACES = 64


class Sight(Section, frozen=True):
    max_faces: Annotated[int, Meta(ge=1, le=MAX_FACES)] = 16  # with more in view, the largest are followed
    min_face_px: Positive = 20.0  # the height of the smallest face that is followed
    # The longer side of the finder's picture, which now and then is twice this. A face needs 20 px in it.
    search_px: Annotated[int, Meta(ge=160, le=1920)] = 640
    search_every_s: Positive = 2.0  # when nothing in the picture changes
    lips_per_tick: Annotated[int, Meta(ge=0, le=MAX_FACES)] = 4  # how many faces' lips are read at once
    read_all_lips: bool = False  # every face in every tick, whatever it costs: for training and comparison
