"""The video and the report show the final timeline, so they take a second reading of the media."""

import contextlib
from collections.abc import Callable, Collection
from pathlib import Path

from lookwho.core.formats.results import EVENTS, REPORT, VIDEO, read_events
from lookwho.core.formats.text import replacing
from lookwho.core.messages.clock import tick_end_s
from lookwho.core.pipeline.job import Job
from lookwho.core.timeline.events import with_hindsight
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.media.recording import Recording

Progress = Callable[[float, float | None], None]  # seconds done, and the recording's length if known


def pictured_files(job: Job) -> list[str]:
    return [*[VIDEO] * job.video, *[REPORT] * job.report]


def draw(
    files: Collection[str],
    recording: Recording,
    folder: Path,
    title: str,
    timeline: Timeline,
    progress: Progress | None,
) -> None:
    """Each of the files takes the place of an earlier one only once it is whole."""
    from lookwho.outputs.report.page import ReportPage
    from lookwho.outputs.video import AnnotatedVideo

    events, size = with_hindsight(read_events(folder / EVENTS), timeline), recording.picture_size()
    with contextlib.ExitStack() as stack:
        outputs: list[AnnotatedVideo | ReportPage] = []
        if VIDEO in files:
            path = stack.enter_context(replacing(folder / VIDEO))
            outputs.append(stack.enter_context(AnnotatedVideo(path, size)))
        if REPORT in files:
            outputs.append(stack.enter_context(ReportPage(folder, title, size, timeline)))
        event = next(events, None)
        for sound, frames in recording.blocks():
            due = event if event and event.t <= tick_end_s(sound.tick) else None
            for output in outputs:
                output.add(sound, frames, due, recording.end_s)
            if due:
                event = next(events, None)
            if progress:
                progress(tick_end_s(sound.tick), recording.duration_s)
