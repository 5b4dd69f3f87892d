"""The `[fusion]` table of the settings."""

from lookwho.configs.section import Positive, Section, Share


class Fusion(Section, frozen=True):
    # The least likeness to a print that earns its name, in a gallery of 30. A larger one needs more.
    face_cosine: Share = 0.44
    voice_cosine: Share = 0.35
    # Someone out of view for this long without a word is no longer expected to speak. They keep their label.
    presence_s: Positive = 300.0
