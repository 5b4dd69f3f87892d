"""Serves the page, its orders and the events, on a thread of its own. The run never waits for it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any, Self

import msgspec
from aiohttp import WSCloseCode, web

from lookwho.core.errors import Failure
from lookwho.core.formats.results import event_line
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import Verdict
from lookwho.live import Live
from lookwho.people.naming import NameTaken
from lookwho.web import orders
from lookwho.web.legend import Legend
from lookwho.web.local import CLOSE_S, MOST_BYTES, STATIC, LocalServer
from lookwho.web.state import PageState

MOST_SOCKETS = 32
UNREAD_EVENTS = 300  # a minute's worth wait for a slow program; then its oldest go
IDLE_S = 1.0  # without events a page is still told how the actors are
STALLED_S = 2.0  # without events for so long, the last one no longer says who is speaking


class Dashboard:
    """`with lookwho.Dashboard(run) as dashboard: print(dashboard.url)`"""

    def __init__(self, run: Live, port: int = 0) -> None:
        """Port 0 takes a free one."""
        self.url = ""
        self._run = run
        self._state, self._legend, self._controls = PageState(run), Legend(), orders.Controls(run)
        self._event_s: float | None = None  # when the last one came
        self._sockets: set[web.WebSocketResponse] = set()
        self._pages: set[web.WebSocketResponse] = set()  # those of the sockets that take states
        self._readers: set[asyncio.Queue[Verdict]] = set()
        self._news = asyncio.Event()
        routes = [
            web.get("/{token}/events", self._events),
            web.get("/{token}/state", self._states),
            web.post("/{token}/orders", self._order),
        ]
        self._server = LocalServer(port, routes, STATIC.iterdir(), self._close_all)

    def __enter__(self) -> Self:
        self.url = self._server.__enter__().url
        self._run.listen(PageState.hears, self._hand_over)
        return self

    def __exit__(self, *_: object) -> None:
        self._run.ignore(self._hand_over)
        self._server.__exit__()

    def _hand_over(self, message: Message) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has just closed
            self._server.loop.call_soon_threadsafe(self._note, message)

    def _note(self, message: Message) -> None:
        before = self._state.verdict
        self._state.note(message)
        self._legend.note(message)
        if (verdict := self._state.verdict) is not before:
            self._event_s = time.monotonic()
            self._news.set()
            self._news = asyncio.Event()
            for reader in self._readers:
                if reader.full():
                    reader.get_nowait()
                reader.put_nowait(verdict)

    async def _close_all(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2 * CLOSE_S):
                await asyncio.gather(*map(self._close, self._sockets))

    async def _close(self, link: web.WebSocketResponse) -> None:
        if link in self._pages:  # one in a hidden tab has not asked for a long time
            with contextlib.suppress(ConnectionError):
                await _send(link, self._page() | {"enrolled": self._run.people.names})
        await link.close(code=WSCloseCode.GOING_AWAY)

    def _page(self) -> dict[str, Any]:
        if self._server.ending.is_set():
            status = "ended"
        elif self._event_s is None:
            status = "starting"
        else:
            status = "live" if time.monotonic() - self._event_s < STALLED_S else "stalled"
        legend = [(label, *entry) for label, entry in self._legend.entries.items()]
        return self._state.page() | {"status": status, "legend": legend, "target": self._controls.target()}

    async def _order(self, request: web.Request) -> web.Response:
        try:
            order = orders.DECODER.decode(await request.read())
            named = await asyncio.to_thread(self._controls.obey, order)
        except NameTaken as error:
            return web.json_response({"error": str(error), "taken": error.name}, status=400)
        except (msgspec.DecodeError, UnicodeDecodeError, Failure, OSError) as error:
            return web.json_response({"error": str(error)}, status=400)
        return web.json_response(named._asdict() if named else {})

    async def _states(self, request: web.Request) -> web.WebSocketResponse:
        """Answers each request of a page with the newest state, so a slow or hidden page gets fewer."""
        tick, shown, names = None, None, None
        async with self._connected(request) as link:
            self._pages.add(link)
            async for _ in link:
                if tick == self._state.verdict.tick:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._news.wait(), IDLE_S)
                tick, preview, page = self._state.verdict.tick, self._state.preview(), self._page()
                page["picture_size"] = preview and preview.size
                if names is not self._run.people.names:
                    page["enrolled"] = names = self._run.people.names
                if preview and preview is not shown:
                    shown = preview
                    await link.send_bytes(preview.jpeg)
                await _send(link, page)
        return link

    async def _events(self, request: web.Request) -> web.WebSocketResponse:
        unread: asyncio.Queue[Verdict] = asyncio.Queue(UNREAD_EVENTS)

        async def send() -> None:
            with contextlib.suppress(ConnectionError):
                while True:
                    await link.send_str(event_line((await unread.get()).event).decode().rstrip())

        async with self._connected(request) as link:
            self._readers.add(unread)
            sending = asyncio.create_task(send())
            try:
                async for _ in link:  # reading is what answers pings and notices the end
                    pass
            finally:
                self._readers.remove(unread)
                sending.cancel()
        return link

    @contextlib.asynccontextmanager
    async def _connected(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        if len(self._sockets) >= MOST_SOCKETS:
            raise web.HTTPServiceUnavailable(text=f"{MOST_SOCKETS} pages and programs are connected.\n")
        link = web.WebSocketResponse(timeout=CLOSE_S, compress=False, max_msg_size=MOST_BYTES)
        await link.prepare(request)
        self._sockets.add(link)
        try:
            with contextlib.suppress(ConnectionError):
                yield link
        finally:
            self._sockets.remove(link)
            self._pages.discard(link)


async def _send(link: web.WebSocketResponse, page: dict[str, Any]) -> None:
    await link.send_str(msgspec.json.encode(page, enc_hook=float).decode())
