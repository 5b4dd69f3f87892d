"""`lookwho live`: the actors on the rig's devices, a stream, or a file at its own pace."""

import argparse
import contextlib
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lookwho.commands.options import add_run_options, setup_from
from lookwho.core.errors import BadInput

if TYPE_CHECKING:
    from lookwho.actors.run import LiveRun
    from lookwho.core.results import Results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", metavar="FILE|URL", help="a recording or a stream (default: the camera and microphone)")
    add("--audio", type=Path, metavar="FILE", help="a separate file with the recording's sound")
    add("--out", type=Path, metavar="DIR", help="where to keep the results (default: nowhere)")
    add("--json", action="store_true", help="print each event as a line of JSON")
    add("--address", metavar="HOST:PORT", help="join this Ray cluster (default: start a private one)")
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    from lookwho.hardware.devices.choice import sources_for
    from lookwho.hardware.media.recording import Recording
    from lookwho.hardware.media.source import is_url, shown

    is_file = args.source is not None and not is_url(args.source)
    if args.audio and not is_file:
        raise BadInput("--audio goes with a file as --source")
    setup = setup_from(args)
    if is_file:
        Recording(args.source, setup.rig.microphones, args.audio)  # refuses a bad file before Ray starts

    from lookwho.actors.run import LiveRun
    from lookwho.core.results import Results, event_line
    from lookwho.display import print_talk, printable

    name = Path(args.source).stem if is_file else time.strftime("%Y-%m-%d_%H-%M-%S")
    source = shown(args.source or "devices")
    live = LiveRun(setup, sources_for(setup.rig, args.source, args.audio), address=args.address)
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    results = None
    try:
        with live, contextlib.ExitStack() as stack:
            if args.out:
                results = stack.enter_context(Results(args.out / name, setup, source=source))
                stack.callback(_add_figures, live, results)
            print(f"Listening to {printable(source)}. Ctrl-C stops.", file=sys.stderr)
            speaking = None
            for verdict in live:
                event = verdict.event
                if results:
                    results.add(verdict)
                if args.json:
                    sys.stdout.buffer.write(event_line(event))
                elif (names := sorted(speaker.person for speaker in event.speakers)) != speaking:
                    print(f"{event.t:8.1f} s  {printable(', '.join(names)) or '-'}")
                    speaking = names
                sys.stdout.flush()
    finally:
        if results and results.summary and not args.json:
            print_talk(results.summary)


def _add_figures(live: "LiveRun", results: "Results") -> None:
    results.extra |= live.figures()._asdict()
    results.extra["actors"] = msgspec.to_builtins(live.health())
