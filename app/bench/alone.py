"""Each real actor alone, fed with the messages that it got in a replay; and the codec on those messages."""

import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from lookwho.actors.cluster import RaySession
from lookwho.actors.isolated import IsolatedActor
from lookwho.bench.inputs import Bench, Footage
from lookwho.bench.meter import MB, Meter, percentiles
from lookwho.bench.stages import MAKERS, WARM_TICKS
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.inputs import Frames
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.local import Pipeline
from lookwho.core.wiring import STAGES, Wire
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.tables import Figures, Rows

OVERLOAD = 2  # times the highest rate
CODEC_ROUNDS = 5


def actors(bench: Bench, roles: Sequence[str]) -> Rows:
    clip = bench.clip()
    setup = bench.setup(clip)
    recorded = _record(clip, setup, bench.seconds)
    with RaySession():
        return {role: _stress(role, clip, setup, recorded) for role in roles}


def codec(bench: Bench) -> Rows:
    kinds = defaultdict(list)
    for message in _record(bench.clip(), bench.setup(bench.clip()), bench.seconds):
        kinds[type(message).__name__].append(message)
    rows: Rows = {}
    for kind, messages in kinds.items():
        trips_s, size = [], 0
        for message in messages * CODEC_ROUNDS:
            start_s = time.perf_counter()
            decode(data := encode([message]), list[Wire])
            trips_s.append(time.perf_counter() - start_s)
            size += len(data)
        rows[kind] = {"size_kb": size / len(trips_s) / 1000, "rate_hz": len(trips_s) / sum(trips_s)}
        rows[kind] |= {"mb_per_s": size / MB / sum(trips_s), **percentiles(trips_s)}
    return rows


def _record(clip: Footage, setup: Setup, seconds: float) -> list[Message]:
    recorded: list[Message] = []
    pipeline = Pipeline(
        setup, lambda message: None if isinstance(message, Frames) else recorded.append(message)
    )
    blocks = Recording(clip.path, setup.rig.microphones).blocks()
    for block in itertools.islice(blocks, round(seconds / TICK_S)):
        pipeline.step(block)
    return recorded


def _stress(role: str, clip: Footage, setup: Setup, recorded: Sequence[Message]) -> Figures:
    """Three actors in turn: one flat out, one a tick at a time, and one at twice what the first sustained."""
    lags, last = STAGES.get(role, {}), recorded[-1].tick
    inputs: dict[int, list[Message]] = {} if lags else {tick: [] for tick in range(last + 1)}
    for message in recorded:
        if type(message) in lags and (due := message.tick + lags[type(message)]) <= last:
            inputs.setdefault(due, []).append(message)
    ticks = sorted(inputs)
    if len(ticks) <= WARM_TICKS + 1:
        return {"state": "has no work in this input"}
    warming = ticks[:WARM_TICKS] if lags else []  # the microphone waits for nothing, once begun
    timed = ticks[len(warming) :]
    sources = sources_for(setup.rig, clip.path)
    source = {"microphone": sources.sound, "camera": sources.picture}.get(role)
    outputs = [kind for kind, maker in MAKERS.items() if maker == role] or ["Sound"]

    @contextlib.contextmanager
    def warm(*, lossless: bool) -> Iterator[IsolatedActor]:
        with IsolatedActor(role, setup, source, outputs, lossless=lossless) as actor:
            for tick in warming:
                actor.send(tick, inputs[tick])
                actor.wait(tick)
            yield actor

    with warm(lossless=True) as actor:
        meter = Meter(actor.health.pid)
        before = meter.sample()
        start_s = time.monotonic()
        for tick in timed:
            actor.send(tick, inputs[tick])
        actor.wait(timed[-1])
        rate_hz = len(timed) / (actor.answered_s[timed[-1]] - start_s)
        after = meter.sample()
    cpu_ms = (after.cpu_s - before.cpu_s) / len(timed) * 1000
    row: Figures = {"rate_hz": rate_hz, "times_live": rate_hz * TICK_S, "cpu_ms": cpu_ms}
    row["memory_mb"] = after.memory_mb
    if not lags:
        return row
    with warm(lossless=True) as actor:
        for tick in timed:
            actor.send(tick, inputs[tick])
            actor.wait(tick)
        row |= percentiles(actor.latencies_s(timed))
    if source:  # a live device sets its own pace
        return row
    with warm(lossless=False) as actor:
        start_s = time.monotonic()
        for count, tick in enumerate(timed):
            actor.idle_until(start_s + count / (OVERLOAD * rate_hz))
            actor.send(tick, inputs[tick])
        actor.drain(timed[-1])
        late_s = actor.latencies_s(timed)
        row |= {"at_2x_answered": len(late_s) / len(timed), "at_2x_shed": actor.health.shed}
        return row | {"at_2x_p95_ms": percentiles(late_s).get("p95_ms")}
