"""Runs the demo from enrolment to its score and video."""

import logging
import math
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from lookwho.core.formats.results import EVENTS, VIDEO, Results, read_events
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.formats.text import replacing
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import FRAME_S, TICK_S, frame_times_s
from lookwho.core.messages.fusion import Event
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.events import with_hindsight
from lookwho.core.timeline.turns import Turn
from lookwho.demo.floor_plan import WithPlan
from lookwho.demo.participants import Participants, enrolled
from lookwho.hardware.devices.pan_tilt import PanTilt
from lookwho.hardware.heads.emulators.choice import emulate
from lookwho.hardware.room.conversation import Manner
from lookwho.hardware.room.device import room_sources
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.truth import true_turns
from lookwho.live import Live
from lookwho.outputs.terminal import print_talk, printable, progress_bar
from lookwho.outputs.video import AnnotatedVideo
from lookwho.scoring.head import CENTRED_DEG, looks

log = logging.getLogger(__name__)

BUSY_SHARE = 0.1
NAME = "conversation"
APART_DEG = 30  # a neighbour is in view, the next but one is not
LIVELY = Manner(gap_s=(0.4, 0.9), phrases=(1, 1))
DIAL_DEG, DIAL_COLUMNS = 90, 31


Serving = Callable[[Live], AbstractContextManager[None]]


def show(participants: Participants, setup: Setup, seconds: float, out: Path, serving: Serving) -> None:
    """The demo has a gallery of its own, which is gone afterwards."""
    with tempfile.TemporaryDirectory(prefix="lookwho-demo-") as folder:
        _show(participants, Path(folder) / "people.db", setup, seconds, out, serving)


def _show(
    participants: Participants, gallery: Path, setup: Setup, seconds: float, out: Path, serving: Serving
) -> None:
    _say(
        f"Enrolling {', '.join(participants.enrolment) or 'nobody'} with the {setup.settings.engine} engine."
    )
    setup = enrolled(participants, gallery, setup)
    strangers = [talker.name for talker in participants.talkers if talker.name not in setup.enrolled.names]
    if strangers:
        _say(f"Not enrolled, so to be called a guest: {', '.join(strangers)}.")
    spread_deg = APART_DEG * (len(participants.talkers) - 1)
    scenario = gathering(
        participants.talkers, seconds, spread_deg=spread_deg, strangers=strangers, manner=LIVELY
    )
    with emulate("dynamixel") as head:
        setup = replace(setup, rig=replace(scenario.rig, head=head.settings))
        run = Live.of(setup, room_sources(scenario, PanTilt()), gallery=gallery, watch=(Poses,))
        with Results(out / NAME, setup, "the simulated room", run.timeline) as results:
            poses = _follow(scenario, run, results, serving)
            events = list(with_hindsight(read_events(results.working / EVENTS), run.timeline))
            with replacing(results.working / "truth.rttm") as path:
                lines = (rttm_line(NAME, turn) for turn in true_turns(scenario))
                path.write_text("".join(lines), encoding="utf-8")
            _film(scenario, poses, events, results.working / VIDEO)
    print()
    print_talk(results.summary)
    _score(scenario, poses, run.timeline.turns(), strangers)
    if participants.synthetic:
        _say("These people are drawn and their voices synthesised: the score says nothing about real ones.")
    _say(f"Watch it: {results.folder / VIDEO}")


def _follow(scenario: Scenario, run: Live, results: Results, serving: Serving) -> list[Poses]:
    """Prints each change of speaker, and gives the head's poses in every block."""
    reported: dict[int, Poses] = {}

    def keep(message: Message) -> None:
        if isinstance(message, Poses):
            reported[message.tick] = message

    _say("Starting the actors and an emulated pan-tilt head.")
    run.listen([Poses], keep)
    with run, serving(run):
        _say(f"\n{'Time':>7}  {'left   head ^  voice o   right':^{DIAL_COLUMNS}}  Speaking")
        shown = None
        for verdict in run.verdicts():
            results.add(verdict)
            event, pan_deg = verdict.event, run.pose.azimuth_deg if run.pose else 0.0
            names = [one.person + " (out of view)" * (one.face is None) for one in event.speakers]
            if names and names != shown:
                _say(f"{event.t:5.1f} s  {_dial(event, pan_deg)}  {', '.join(names)}")
                shown = names
        results.extra |= run.actors.figures()._asdict() | {"picture_size": run.actors.picture_size}
    if run.actors.figures().dropped_frames > BUSY_SHARE * scenario.seconds / FRAME_S:
        log.warning("this machine was too busy to look at every picture, which lowers the score")
    poses = [held(0)]
    for tick in Room(scenario).ticks[1:]:
        poses.append(reported.get(tick) or held(tick, poses[-1].poses[-1]))
    return poses


def _dial(event: Event, pan_deg: float) -> str:
    def column(azimuth_deg: float) -> int:
        return round(min(max(0.5 - azimuth_deg / DIAL_DEG / 2, 0), 1) * (DIAL_COLUMNS - 1))

    marks = {column(one.azimuth_deg): "o" for one in event.speakers if one.azimuth_deg is not None}
    marks[column(pan_deg)] = "@" if column(pan_deg) in marks else "^"
    return "".join(marks.get(index, ".") for index in range(DIAL_COLUMNS))


def _film(scenario: Scenario, poses: Sequence[Poses], events: Sequence[Event], path: Path) -> None:
    """The room keeps no state, so the same poses give what the actors saw and heard."""
    room, by_tick = Room(scenario), {round(event.t / TICK_S): event for event in events}
    with AnnotatedVideo(path, scenario.frame_size) as video, progress_bar("Writing the video") as progress:
        for block in poses:
            pictures = tuple(_with_plans(scenario, room.frames(block), block))
            video.add(
                room.sound(block), Frames(block.tick, pictures), by_tick.get(block.tick), scenario.seconds
            )
            progress(block.tick * TICK_S, scenario.seconds)


def _with_plans(scenario: Scenario, frames: Frames, poses: Poses) -> Iterator[WithPlan]:
    for picture, pose, time_s in zip(frames.pictures, poses.poses, frame_times_s(poses.tick), strict=True):
        yield WithPlan(picture, scenario, max(time_s, 0), pose)


def _score(
    scenario: Scenario, poses: Sequence[Poses], turns: Sequence[Turn], strangers: Sequence[str]
) -> None:
    from lookwho.scoring.turns import score_turns

    score = score_turns(true_turns(scenario), turns, strangers=strangers)
    delays_s = [look.delay_s for look in looks(scenario, [pose for block in poses for pose in block.poses])]
    reached_s = [delay_s for delay_s in delays_s if math.isfinite(delay_s)]
    _say(f"\nScore: the right person in {score.right_steps:.0f} of {score.steps:.0f} seconds of speech.")
    pace = f", typically in {statistics.median(reached_s):.1f} s" if reached_s else ""
    _say(
        f"The head came within {CENTRED_DEG:.0f}° of {len(reached_s)} of {len(delays_s)} new speakers{pace}."
    )


def _say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), flush=True)
