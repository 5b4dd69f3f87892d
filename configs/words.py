"""The `[words]` table of the settings."""

from lookwho.configs.section import Section

SIZES = ("tiny", "base", "small")  # of Whisper, which lookwho can download


class Words(Section, frozen=True):
    transcribe: bool = False
    language: str | None = None  # a code such as "en"; by default it is found from the speech
    model: str = "small"  # for recordings: one of the sizes, or a folder
    live_model: str = "base"
