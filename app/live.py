"""A live run from Python, plainly or with asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, Unpack

from lookwho.actors.protocol import Health
from lookwho.actors.run import LiveRun
from lookwho.core.errors import Failure
from lookwho.core.formats.paths import is_url, user_path
from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryHistory, Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Preview
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.devices.source import Sources
from lookwho.loading import Options, gallery_path, load_setup
from lookwho.people.guest_buffer import GuestBuffer
from lookwho.people.naming import People
from lookwho.updates import Update, UpdateBuilder
from lookwho.words.background import BackgroundTranscriber
from lookwho.words.transcript import Transcript, Utterance

Tap = Callable[[Message], None]


class Live:
    """The actors, on the rig's devices or on a file or stream at its own pace.

    with lookwho.Live() as run:          async with lookwho.Live() as run:
        for update in run: ...               async for update in run: ...
    """

    def __init__(
        self,
        source: str | Path | None = None,
        *,
        audio: str | Path | None = None,
        address: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`audio` is a separate file with a recording's sound. `address` joins a Ray cluster."""
        setup, sound = load_setup(**options), user_path(audio) if audio else None
        source = source if source is None or is_url(source) else user_path(source)
        gallery = gallery_path(options.get("gallery", True))
        self._prepare(setup, sources_for(setup.rig, source, sound), gallery, address, (), None)

    @classmethod
    def of(
        cls,
        setup: Setup,
        sources: Sources,
        *,
        gallery: Path | None = None,
        address: str | None = None,
        watch: Sequence[type[Message]] = (),
        tap: Tap | None = None,
    ) -> Self:
        """A run on any sources. `gallery` is the file that `setup.enrolled` came from."""
        run = cls.__new__(cls)
        run._prepare(setup, sources, gallery, address, watch, tap)
        return run

    def _prepare(
        self,
        setup: Setup,
        sources: Sources,
        gallery: Path | None,
        address: str | None,
        watch: Sequence[type[Message]],
        tap: Tap | None,
    ) -> None:
        self.setup = setup = sources.fitted(setup)
        self.people = People(setup, gallery, self.tell)
        kinds: list[type[Message]] = [*GuestBuffer.hears, Preview, *watch]
        self.actors = LiveRun(setup, sources, address=address, watch=kinds, tap=self._hear)
        self.timeline = self.actors.timeline  # final once the iteration or the block has ended
        self._taps: tuple[tuple[tuple[type[Message], ...], Tap], ...] = ()
        self._builder = UpdateBuilder()
        self.running = False
        self.listen(GuestBuffer.hears, self.people.note)
        self.listen([Sound], self._keep_sound)
        self.words = BackgroundTranscriber(setup, self.timeline) if setup.settings.words.transcribe else None
        if self.words:
            self.listen(self.words.hears, self.words.note)
        if tap:
            self.listen(watch, tap)

    def listen(self, kinds: Sequence[type[Message]], tap: Tap) -> None:
        """Calls `tap` with the run's messages of these kinds, on the run's own threads: it must be quick."""
        self._taps += ((tuple(kinds), tap),)

    def ignore(self, tap: Tap) -> None:
        self._taps = tuple(pair for pair in self._taps if pair[1] != tap)

    def tell(self, actor: str, message: Message) -> None:
        """Adds a message to a stage's next inputs, while the run lasts."""
        self.actors.send(actor, message, standing=isinstance(message, GalleryHistory))
        self._hear(message)

    def transcript(self) -> Transcript | None:
        """The words so far, with the speakers that the timeline has now. None if no words were asked for."""
        return self.words.transcript() if self.words else None

    def said(self, *, last: bool = False) -> tuple[Utterance, ...]:
        """The words since the last call, for a reader of `verdicts`. The `last` call waits for the rest."""
        if self.words and last:
            self.words.finish()
        return self.words.take() if self.words else ()

    def health(self) -> dict[str, Health]:
        """Each actor's rate, latency, drops and restarts."""
        return self._started().health()

    @property
    def has_head(self) -> bool:
        return self.actors.has_head

    @property
    def pose(self) -> Bearing | None:
        """Where the head last pointed."""
        return self.actors.pose

    @property
    def manual(self) -> bool:
        """True from `hold` or `point` until `release`."""
        return self.actors.manual

    @property
    def robot_speaking(self) -> bool:
        """Set it while the robot itself talks."""
        return self.actors.robot_speaking

    @robot_speaking.setter
    def robot_speaking(self, speaking: bool) -> None:
        self.actors.robot_speaking = speaking

    def hold(self) -> None:
        """Keeps the head where it is."""
        self.actors.hold()

    def point(self, azimuth_deg: float, elevation_deg: float = 0.0) -> None:
        """Turns the head, within its limits, and keeps it there. Left and up are positive."""
        self.actors.point(azimuth_deg, elevation_deg)

    def release(self) -> None:
        """The head follows the conversation again."""
        self.actors.release()

    def stop(self) -> None:
        """Ends the iteration after the last pass, from any thread."""
        self.actors.stop()

    def __enter__(self) -> Self:
        self.actors.__enter__()
        self.running = True
        return self

    def __exit__(self, *_: object) -> None:
        if self.running:
            self.running = False
            self.actors.__exit__()
            if self.words:
                self.words.finish()

    def __iter__(self) -> Iterator[Update]:
        for verdict in self._started():
            yield self._builder.tell(verdict, said=self.said())
        yield from self._builder.conclude(self.said(last=True))

    def verdicts(self) -> Iterator[Verdict]:
        """Instead of updates: what fusion decides, as a folder of results takes it."""
        self.ignore(self._keep_sound)
        return iter(self._started())

    async def __aenter__(self) -> Self:
        # On one thread, a start that is cancelled still completes before it is undone.
        self._thread = ThreadPoolExecutor(1)
        try:
            return await asyncio.wrap_future(self._thread.submit(self.__enter__))
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        ending = self._thread.submit(self.__exit__)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(ending))

    async def __aiter__(self) -> AsyncIterator[Update]:
        updates = iter(self)
        while update := await asyncio.to_thread(next, updates, None):
            yield update

    def _started(self) -> LiveRun:
        if not self.running:
            raise Failure("a live run starts in a `with` block, which also ends its processes")
        return self.actors

    def _hear(self, message: Message) -> None:
        for kinds, tap in self._taps:
            if isinstance(message, kinds):
                tap(message)

    def _keep_sound(self, message: Message) -> None:
        if isinstance(message, Sound):
            self._builder.hear(message)
