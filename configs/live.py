"""The `[live]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from lookwho.configs.section import Positive, Section

Count = Annotated[int, Meta(ge=1, le=64)]


class LiveSettings(Section, frozen=True):
    deadline_s: Positive = 0.3  # how long fusion waits for a cue, from when it could be begun
    sound_deadline_s: Positive = 1.5  # how long it waits for sound that has stopped coming
    hang_s: Positive = 2.5  # fusion is replaced after this long without progress, other actors after twice it
    restarts_per_minute: Annotated[int, Meta(ge=0, le=1000)] = 5  # of one actor; one more ends the run
    max_trackers: Count | None = None  # tracker processes; by default what cores and memory allow
    faces_per_tracker: Count | None = None  # by default twelve faces are spread over all of them
