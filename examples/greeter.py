"""Greet whoever arrives, live, with asyncio. Without a file it uses the camera and the microphone.

python greeter.py [FILE]
"""

import asyncio
import sys

import lookwho


async def main(source: str | None = None) -> None:
    async with lookwho.Live(source) as run:
        async for update in run:
            for person in update.arrived:
                print(f"Hello, {person}")
            for turn in update.finished:
                print(f"{turn.person} spoke for {turn.duration_s:.1f} s")
            for person in update.left:
                print(f"Goodbye, {person}")


asyncio.run(main(*sys.argv[1:]))
