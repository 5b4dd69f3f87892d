"""Serves the review page, the recordings and the corrections, on loopback and behind a token."""

import asyncio
import contextlib
import functools
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self, TypeVar

import msgspec
from aiohttp import web

from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import read_summary
from lookwho.core.sight.photographer import portrait
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.report.page import HERE as REPORT_FILES
from lookwho.outputs.report.page import PICTURE_PX, VIDEO_CRF, video_size
from lookwho.outputs.terminal import printable
from lookwho.outputs.video import AnnotatedVideo
from lookwho.review.requests import PageRequest, obey
from lookwho.review.view import view_of
from lookwho.scoring.runs import runs_in
from lookwho.study.folder import Corrected
from lookwho.study.media import pictures_at, places_of, recording_of
from lookwho.study.same_people import highest_guest, study_of
from lookwho.web.local import STATIC, LocalServer

T = TypeVar("T")


class Review:
    """`with Review(path) as review: print(review.url)`"""

    def __init__(self, path: Path, port: int = 0) -> None:
        runs = runs_in(path)
        self.url, self.folders = "", [run.folder for run in runs.values()]
        self._names = list(map(printable, runs))
        self._opened = functools.lru_cache(maxsize=2)(Corrected)
        self._turn, self._copying, self._ending = threading.Lock(), threading.Lock(), threading.Event()
        routes = [
            web.get("/{token}/{number:\\d{1,9}}/view", self._view),
            web.post("/{token}/{number:\\d{1,9}}/view", self._view),
            web.get("/{token}/{number:\\d{1,9}}/picture", self._picture),
            web.get("/{token}/{number:\\d{1,9}}/source", self._source),
            web.get("/{token}/{number:\\d{1,9}}/copy", self._copy),
        ]
        files = [
            *STATIC.iterdir(),
            REPORT_FILES / "report.css",
            *Path(__file__).with_name("static").iterdir(),
        ]
        self._server = LocalServer(port, routes, files)

    def __enter__(self) -> Self:
        with self._editing(self.folders[0]) as results:  # so that what is wrong with it is said at once
            results.warn_of_unfit()
        with contextlib.ExitStack() as stack:
            self._copies = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lookwho-review-")))
            self.url = stack.enter_context(self._server).url
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._stack.close()

    @contextlib.contextmanager
    def _editing(self, folder: Path) -> Iterator[Corrected]:
        with self._turn, self._opened(folder).editing() as results:
            yield results

    async def _work(self, request: web.Request, work: Callable[[Path], T]) -> T:
        if (number := int(request.match_info["number"])) >= len(self.folders):
            raise web.HTTPNotFound(text="there is no such recording")
        try:
            return await asyncio.to_thread(work, self.folders[number])
        except (Failure, OSError) as error:
            raise web.HTTPBadRequest(text=printable(str(error))) from error

    async def _view(self, request: web.Request) -> web.Response:
        """After the change that is posted, if any."""
        try:
            asked = request.method == "POST" and msgspec.json.decode(await request.read(), type=PageRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from error

        def view(folder: Path) -> bytes:
            with self._editing(folder) as results:
                if asked:
                    obey(asked, results, lambda: highest_guest(_its_study(folder)))
                return msgspec.json.encode(view_of(results) | {"recordings": self._names})

        return web.Response(body=await self._work(request, view), content_type="application/json")

    async def _picture(self, request: web.Request) -> web.Response:
        def picture(folder: Path) -> bytes:
            with self._editing(folder) as results:
                places = places_of(results, request.query.get("person", ""), 1)
            for found, box in pictures_at(_recording(folder), places):
                return portrait(found, box, 1.4, PICTURE_PX)
            raise BadInput("they were not seen")

        return web.Response(body=await self._work(request, picture), content_type="image/jpeg")

    async def _source(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(str((await self._work(request, _recording)).source))

    async def _copy(self, request: web.Request) -> web.FileResponse:
        """For a format that browsers cannot play, or sound in a file of its own."""

        def copy(folder: Path) -> Path:
            path, partial = self._copies / f"{self.folders.index(folder)}.mp4", self._copies / "partial.mp4"
            with self._copying:
                if not path.exists():
                    recording = _recording(folder)
                    with AnnotatedVideo(partial, video_size(recording.picture_size()), VIDEO_CRF) as video:
                        for sound, frames in recording.blocks():
                            if self._ending.is_set():
                                raise Failure("the review has ended")
                            video.add(sound, frames, None, recording.end_s)
                    partial.rename(path)
            return path

        return web.FileResponse(await self._work(request, copy))


def _recording(folder: Path) -> Recording:
    return recording_of(folder, read_summary(folder))


def _its_study(folder: Path) -> list[Path]:
    study = study_of(folder)
    beside = [run.folder for run in runs_in(folder.resolve().parent).values()] if study else []
    return [other for other in beside if study_of(other) == study]
