"""How much CPU an open dashboard adds to a live run. The browser's own is not counted.

python -m lookwho.bench.dashboard --source FILE [other options of `lookwho live`]
"""

import asyncio
import re
import sys
from typing import NamedTuple

import aiohttp

from lookwho.bench.meter import Meter, Reading
from lookwho.core.errors import Failure

WARM_EVENTS = 25
SAMPLE_EVENTS = 10


class Cost(NamedTuple):
    cores: float  # of the command and all its processes, after the first five seconds
    pictures_hz: float  # that the page was sent


async def cost_of(arguments: list[str], *, page: bool) -> Cost:
    """Without a `page` there is no server either."""
    command = [sys.executable, "-m", "lookwho", "live", "--json", *arguments]
    command += [] if page else ["--no-dashboard"]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=asyncio.subprocess.STDOUT)
    assert process.stdout
    meter, events, said = Meter(process.pid), 0, ""
    samples: list[Reading] = []
    watching: asyncio.Task[float] | None = None
    async for line in process.stdout:
        if line.startswith(b"{"):
            events += 1
            if events >= WARM_EVENTS and events % SAMPLE_EVENTS == 0:
                samples.append(meter.sample())
        elif url := re.search(r"http://127\.0\.0\.1:\d+/\w+/", said := line.decode().strip()):
            watching = asyncio.create_task(_watch(url[0]))
    if await process.wait() or len(samples) < 3:
        raise Failure(said if process.returncode else "the recording is too short")
    first, last = samples[0], samples[-2]  # at the last, the actors may have ended
    return Cost((last.cpu_s - first.cpu_s) / (last.time_s - first.time_s), await watching if watching else 0)


async def _watch(url: str) -> float:
    """Asks as the page does, with no time spent on drawing."""
    pictures_s = []
    async with aiohttp.ClientSession() as session, session.ws_connect(url + "state") as link:
        await link.send_str("next")
        async for message in link:
            if message.type == aiohttp.WSMsgType.BINARY:
                pictures_s.append(asyncio.get_running_loop().time())
            else:
                await link.send_str("next")
    return (len(pictures_s) - 1) / (pictures_s[-1] - pictures_s[0]) if len(pictures_s) > 1 else 0


def main(arguments: list[str]) -> None:
    cores = {False: 0.0, True: 0.0}
    for page in [False, True, True, False]:  # so that a drift of the machine cancels
        cost = asyncio.run(cost_of(arguments, page=page))
        cores[page] += cost.cores
        label = "page open" if page else "no dashboard"
        print(f"{label:13} {cost.cores:.3f} cores, {cost.pictures_hz:.1f} pictures a second", flush=True)
    print(f"The page adds {cores[True] / cores[False] - 1:.1%}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Failure as error:
        sys.exit(str(error))
