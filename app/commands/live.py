"""`lookwho live`: the actors on the rig's devices, a stream, or a file at its own pace."""

import argparse
import contextlib
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lookwho.commands.options import (
    add_run_options,
    add_speakers_option,
    add_transcribe_options,
    gallery_option,
    setup_from,
)
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_url, shown, user_path
from lookwho.core.formats.results import Results, event_line, read_summary
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.timeline import Timeline
from lookwho.outputs.terminal import print_talk, printable
from lookwho.web.options import add_dashboard_options, serving
from lookwho.words.transcript import Utterance

if TYPE_CHECKING:
    from lookwho.live import Live


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", metavar="FILE|URL", help="a recording or a stream (default: the camera and microphone)")
    add("--audio", type=user_path, metavar="FILE", help="a separate file with the recording's sound")
    add("--out", type=user_path, metavar="DIR", help="where to keep the results (default: nowhere)")
    add("--record", action="store_true", help="also keep sound, picture and head poses there, for replay")
    add("--json", action="store_true", help="print each event as a line of JSON")
    add("--address", metavar="HOST:PORT", help="join this Ray cluster (default: start a private one)")
    add_speakers_option(parser)
    add_transcribe_options(parser)
    add_run_options(parser)
    add_dashboard_options(parser)


def run(args: argparse.Namespace) -> None:
    from lookwho.hardware.devices.choice import sources_for
    from lookwho.hardware.media.run_recording import RECORDING

    is_file = args.source is not None and not is_url(args.source)
    if args.audio and not is_file:
        raise BadInput("--audio goes with a file as --source")
    if args.record and not args.out:
        raise BadInput("--record needs --out DIR, to say where the recording goes")
    setup = setup_from(args)
    sources = sources_for(setup.rig, args.source, args.audio)
    setup = sources.fitted(setup)

    from lookwho.live import Live
    from lookwho.loading import gallery_path
    from lookwho.study.folder import bring_up_to_date
    from lookwho.words.stored import keeping_words

    listener = Live.of(setup, sources, gallery=gallery_path(gallery_option(args)), address=args.address)
    live = listener.actors
    results = _results(args, setup, live.timeline) if args.out else None
    if results:
        bring_up_to_date(results.folder)  # an earlier run's turns may have been edited
    try:
        with results or contextlib.nullcontext(), contextlib.ExitStack() as stack:
            if results and args.record:
                live.record = results.working / RECORDING
            if results and listener.words:
                stack.enter_context(keeping_words(results, listener.words.wording))
            stack.enter_context(listener)
            stack.enter_context(serving(listener, args))
            stack.callback(listener.__exit__)  # however it ends, the page stays for the last pass
            print(
                f"Listening to {printable(shown(args.source or 'devices'))}. Ctrl-C stops.", file=sys.stderr
            )
            try:
                _follow(listener, results, as_json=args.json)
            except KeyboardInterrupt:
                live.stop()
                _follow(listener, results, as_json=args.json)  # until the last pass is made
                raise
            finally:
                if results:
                    actors = msgspec.to_builtins(live.health())
                    results.extra |= live.figures()._asdict() | {"actors": actors}
                    results.extra["picture_size"] = live.picture_size
                    if listener.words:
                        results.extra["untranscribed_s"] = listener.words.dropped_s
                    if not is_file and isinstance(sys.exception(), KeyboardInterrupt):
                        results.extra["complete"] = True  # devices have no other end
    finally:
        if results and results.summary:
            corrected = bring_up_to_date(results.folder, warn=True) and results.working == results.folder
            if not args.json:
                print_talk(read_summary(results.folder) if corrected else results.summary)


def _results(args: argparse.Namespace, setup: Setup, timeline: Timeline) -> Results:
    from lookwho.batch.plan import sparing
    from lookwho.core.pipeline.job import Job, sample

    if args.source is None or is_url(args.source):
        folder = args.out / time.strftime("%Y-%m-%d_%H-%M-%S")
        return Results(folder, setup, shown(args.source or "devices"), timeline)
    path = Path(args.source).absolute()
    (job,) = sparing([Job(str(path), path.stem)], args.out)
    results = Results(args.out / job.name, setup, args.source, timeline)
    results.extra["source_sample"] = sample(path)
    return results


def _follow(listener: "Live", results: Results | None, *, as_json: bool) -> None:
    speaking = None
    for verdict in listener.verdicts():
        event = verdict.event
        if results:
            results.add(verdict)
        if as_json:
            sys.stdout.buffer.write(event_line(event))
        elif (names := sorted(speaker.person for speaker in event.speakers)) != speaking:
            print(f"{event.t:8.1f} s  {printable(', '.join(names)) or '-'}")
            speaking = names
        _show(listener.said(), as_json=as_json)
    _show(listener.said(last=True), as_json=as_json)


def _show(said: Iterable[Utterance], *, as_json: bool) -> None:
    """With --json they go to standard error, so that every line of the output stays an event."""
    for one in said:
        line = printable(f"{one.start_s:8.1f} s  {one.label}: {one.text}")
        print(line, file=sys.stderr if as_json else sys.stdout)
    sys.stdout.flush()
