"""A web server on a thread of its own, on loopback and behind a token."""

import asyncio
import errno
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from aiohttp import web

from lookwho.core.errors import BadInput
from lookwho.web import access

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MOST_BYTES = 4096  # of anything that a client sends
CLOSE_S = 0.5


class LocalServer:
    def __init__(
        self,
        port: int,
        routes: Iterable[web.RouteDef],
        files: Iterable[Path],
        closing: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Port 0 takes a free one. Routes begin with `/{token}`. A later file replaces its namesake."""
        self.url = ""
        self.ending = asyncio.Event()
        self._port, self._routes, self._closing = port, routes, closing
        self._token = secrets.token_hex(16)
        self._files = {path.name: path for path in files if path.suffix in TYPES}

    def __enter__(self) -> Self:
        try:
            listener = socket.create_server(("127.0.0.1", self._port))
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else "may not be used"
            raise BadInput(f"port {self._port} {cause}: choose another for the page") from error
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{self._token}/"
        started: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener, started)), name="dashboard", daemon=True
        )
        self._thread.start()
        started.result()
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.call_soon_threadsafe(self.ending.set)
        self._thread.join()

    async def _serve(self, listener: socket.socket, started: Future[None]) -> None:
        try:
            self.loop = asyncio.get_running_loop()
            app = web.Application(middlewares=[access.admitting(self._token)], client_max_size=MOST_BYTES)
            app.on_response_prepare.append(access.add_headers)
            app.router.add_get("/{token}", self._redirect)
            app.router.add_routes(self._routes)
            app.router.add_get("/{token}/{file:[^/]*}", self._file)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=CLOSE_S)
            await runner.setup()
            await web.SockSite(runner, listener).start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await self.ending.wait()
        if self._closing:
            await self._closing()
        await runner.cleanup()

    async def _redirect(self, _: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{self._token}/")

    async def _file(self, request: web.Request) -> web.Response:
        path = self._files.get(request.match_info["file"] or "index.html")
        if path is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=TYPES[path.suffix], charset="utf-8")
