"""A live run from Python, plainly or with asyncio."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, Unpack

from lookwho.actors.run import LiveRun
from lookwho.core.errors import Failure
from lookwho.core.messages.base import Message
from lookwho.core.messages.inputs import Sound
from lookwho.hardware.devices.choice import sources_for
from lookwho.loading import Options, load_setup
from lookwho.updates import Narrator, Update


class Live:
    """The actors, on the rig's devices or on a file or stream at its own pace.

    with lookwho.Live() as run:          async with lookwho.Live() as run:
        for update in run: ...               async for update in run: ...
    """

    def __init__(
        self, source: str | Path | None = None, *, address: str | None = None, **options: Unpack[Options]
    ) -> None:
        """`address` joins a Ray cluster instead of starting a private one."""
        setup = load_setup(**options)
        sources = sources_for(setup.rig, None if source is None else str(source))
        self.actors = LiveRun(setup, sources, address=address, watch=(Sound,), tap=self._hear)
        self._narrator = Narrator()
        self._running = False

    def stop(self) -> None:
        """Ends the iteration, from any thread."""
        self.actors.stop()

    def __enter__(self) -> Self:
        self.actors.__enter__()
        self._running = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._running:
            self._running = False
            self.actors.__exit__()

    def __iter__(self) -> Iterator[Update]:
        if not self._running:
            raise Failure("a live run starts in a `with` block, which also ends its processes")
        yield from map(self._narrator.tell, self.actors)
        yield from self._narrator.conclude()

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

    def _hear(self, message: Message) -> None:
        if isinstance(message, Sound):
            self._narrator.hear(message)
