"""The `[fusion]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from lookwho.configs.section import Positive, Section, Share

MOST_SPEAKERS = 1000
SpeakerCount = Annotated[int, Meta(ge=1, le=MOST_SPEAKERS)]


class Fusion(Section, frozen=True):
    # The least likeness to a print that earns its name, in a gallery of 30. A larger one needs more.
    face_cosine: Share = 0.44
    voice_cosine: Share = 0.35
    # Someone out of view for this long without a word is no longer expected to speak. They keep their label.
    presence_s: Positive = 300.0
    bridge_s: Annotated[float, Meta(ge=0, le=60)] = 0.8  # a speaker who pauses for this long keeps the turn
    min_speakers: SpeakerCount = 1
    max_speakers: SpeakerCount = MOST_SPEAKERS
