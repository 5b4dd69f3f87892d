"""Chromium by its own protocol. Playwright keeps every tab visible, and here one behind another is hidden."""

import asyncio
import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import aiohttp

from tests.app.conftest import QUIET


@contextlib.contextmanager
def tab_opener(chromium, folder):
    """Gives a function that opens an address in front. That gives one which evaluates JavaScript there."""

    async def new(url):
        async with aiohttp.request("PUT", f"http://127.0.0.1:{port[0]}/json/new?{url}") as response:
            return (await response.json())["webSocketDebuggerUrl"]

    async def evaluate(tab, script):
        async with aiohttp.ClientSession() as session, session.ws_connect(tab) as link:
            await link.send_json({"id": 1, "method": "Runtime.evaluate", "params": {"expression": script}})
            return (await link.receive_json()).get("result", {}).get("result", {}).get("value")

    def open_tab(url):
        tab = thread.submit(asyncio.run, new(url)).result()  # Playwright has this thread's event loop
        return lambda script: thread.submit(asyncio.run, evaluate(tab, script)).result()

    options = ["--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={folder}", *QUIET]
    with (
        subprocess.Popen([chromium, *options], stderr=subprocess.DEVNULL) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        try:
            while not (
                port := "".join(path.read_text() for path in folder.glob("DevToolsActivePort")).split()
            ):
                assert process.poll() is None
                time.sleep(0.1)
            yield open_tab
        finally:
            process.terminate()


def wait_for(tab, script):
    while not tab(script):
        time.sleep(0.1)
