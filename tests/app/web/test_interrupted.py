import asyncio
import signal
import subprocess
import sys

import aiohttp

from lookwho.core.formats.results import read_summary


def test_after_ctrl_c_the_page_ends_with_the_talk_times_of_the_summary(data, models, tmp_path):
    async def last_state(url):
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}state") as link:
            state, stopped = None, False
            await link.send_str("")
            async for message in link:
                if message.type == aiohttp.WSMsgType.TEXT:
                    state = message.json()
                    if not stopped and any(seconds > 2 for _, seconds in state["talk_time_s"]):
                        stopped = True
                        process.send_signal(signal.SIGINT)
                    elif not stopped:
                        await link.send_str("")
            return state

    options = ["--source", data / "voices/people/ls27/voice.flac", "--out", tmp_path, "--models", models]
    command = [sys.executable, "-m", "lookwho", "live", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        url = next(line for line in process.stderr if line.startswith("Dashboard: ")).split()[1]
        state = asyncio.run(last_state(url))
        process.communicate()
    assert process.returncode == 130 and state["status"] == "ended"
    shown = {person: seconds for person, seconds in state["talk_time_s"] if seconds}
    assert shown and shown == read_summary(tmp_path / "voice")["talk_time_s"]
