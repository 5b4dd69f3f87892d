"""Writes `report.html`: a recording's video, turns, words and figures in one file that needs nothing else."""

import base64
import hashlib
import html
import json
import re
from pathlib import Path
from string import Template
from typing import Self

from lookwho.core.formats.results import REPORT
from lookwho.core.formats.text import replacing
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import EVENT_FRAME
from lookwho.core.messages.fusion import Event
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.sight.photographer import portrait
from lookwho.core.timeline.timeline import Timeline
from lookwho.outputs.statistics import conversation_of, figures_of
from lookwho.outputs.video import AnnotatedVideo
from lookwho.words.speakers import with_speakers
from lookwho.words.stored import stored_wording

HERE = Path(__file__).parent
SHARED = HERE.parents[1] / "web/static"
VIDEO_PX = 800  # the longer side
VIDEO_CRF = 30
UNSEEN_SIZE = (64, 36)  # of the picture that goes with sound alone, which the page does not show
PIECE_BYTES = 3 << 20
PICTURE_PX = 112
BETTER = 1.2  # how much better a view must be to replace a person's picture
SETTLED_TICKS = 5  # a face that has just appeared may be half in the frame, or misnamed
VIDEO_PLAYER = '<video id="player" controls playsinline aria-label="The recording, with names"></video>'
SOUND_PLAYER = '<audio id="player" controls aria-label="The recording"></audio>'


class ReportPage:
    """A context manager that takes a finished run block by block, in `Results`. The file is owner-only."""

    def __init__(self, folder: Path, title: str, size: tuple[int, int] | None, timeline: Timeline) -> None:
        """`folder` is the results' working folder, and `size` that of the pictures."""
        self._folder, self._title, self._timeline = folder, title, timeline
        self._player = VIDEO_PLAYER if size else SOUND_PLAYER
        self._video_path = folder / ".partial-report.mp4"
        self._video = AnnotatedVideo(self._video_path, video_size(size), VIDEO_CRF)
        self._pictures: dict[str, tuple[float, bytes]] = {}
        self._ages: dict[tuple[int, str], int] = {}
        self._end_s = 0.0

    def __enter__(self) -> Self:
        self._video.__enter__()
        return self

    def add(self, sound: Sound, frames: Frames, event: Event | None, end_s: float | None = None) -> None:
        """`event` has the timeline's speakers and names."""
        self._video.add(sound, frames, event, end_s)
        if event is None:
            return
        self._end_s = event.t
        faces = {(face.id, face.person): Box(*face.box) for face in event.faces if face.person}
        self._ages = {key: min(self._ages.get(key, 0) + 1, SETTLED_TICKS) for key in faces}
        for (face, person), box in faces.items() if frames.pictures else ():
            worth = min(box.width, PICTURE_PX) * self._ages[face, person]
            if worth > BETTER * self._pictures.get(person, (0, b""))[0]:
                self._pictures[person] = worth, portrait(frames.pictures[EVENT_FRAME], box, 1.4, PICTURE_PX)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self._video.__exit__()
            if kind is None and self._end_s:
                self._write()
        finally:
            self._video_path.unlink(missing_ok=True)

    def _write(self) -> None:
        style = _joined(SHARED / "theme.css", HERE / "report.css")
        script = _joined(SHARED / "common.js", SHARED / "playback.js", HERE / "report.js")
        policy = (
            f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; "
            "img-src data:; media-src blob:; base-uri 'none'; form-action 'none'"
        )
        # Without a "<", no name can end the element that holds it.
        facts = json.dumps(self._facts()).replace("<", "\\u003c")
        head = Template((HERE / "page.html").read_text("utf-8")).substitute(
            policy=policy,
            title=html.escape(self._title),
            style=style,
            script=script,
            facts=facts,
            player=self._player,
        )
        with (
            replacing(self._folder / REPORT) as path,
            path.open("wb") as page,
            self._video_path.open("rb") as video,
        ):
            page.write(head.encode(errors="replace"))
            while piece := video.read(PIECE_BYTES):
                page.write(b'<script class="video" type="text/plain">%b</script>\n' % base64.b64encode(piece))
            page.write(b"</body>\n</html>\n")

    def _facts(self) -> dict[str, object]:
        wording = stored_wording(self._folder)
        transcript = wording and with_speakers(wording, self._timeline.segments())
        conversation = conversation_of(self._timeline.turns(), transcript)
        figures = [
            {"name": person, "follows": conversation[person].follows.most_common(), **own}
            for person, own in figures_of(conversation)[0].items()
        ]
        said = transcript and [
            (turn.label, [(word.word, word.start_s, word.end_s, word.joined) for word in turn.words])
            for turn in transcript.turns
        ]
        return {"duration_s": self._end_s, "people": self._people(), "figures": figures, "said": said}

    def _people(self) -> list[dict[str, object]]:
        pictures = {person: base64.b64encode(jpeg).decode() for person, (_, jpeg) in self._pictures.items()}
        talk_s = self._timeline.talk_time_s()
        spans: dict[str, list[tuple[float, float]]] = {person: [] for person in [*talk_s, *sorted(pictures)]}
        for turn in self._timeline.turns():
            spans[turn.person].append((turn.start_s, turn.end_s))
        return [
            {"name": person, "picture": pictures.get(person), "talk_s": talk_s.get(person, 0), "turns": own}
            for person, own in spans.items()
        ]


def video_size(size: tuple[int, int] | None) -> tuple[int, int]:
    """Of the video on a page, for pictures of this size."""
    width, height = size or UNSEEN_SIZE
    scale = min(VIDEO_PX / max(width, height), 1)
    return round(width * scale), round(height * scale)


def _joined(*files: Path) -> str:
    """Modules that become one need no imports."""
    return re.sub(r"(?m)^import .*\n", "", "".join(file.read_text("utf-8") for file in files))


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
