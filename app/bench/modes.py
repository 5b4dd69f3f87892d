"""What `lookwho bench` can measure. A mode's code is imported only when it runs."""

from typing import NamedTuple

ACTORS = ("microphone", "localiser", "voice", "camera", "finder", "tracker", "fusion")
STAGE_FIGURES = ("decoding_ms", *(f"{actor}_ms" for actor in ACTORS[1:]))
LATENCIES = ("p50_ms", "p95_ms", "p99_ms")


class Mode(NamedTuple):
    function: str  # under lookwho.bench, as module:function
    about: str
    charts: tuple[tuple[str, ...], ...]  # the figures that each one shows


_COSTS = (STAGE_FIGURES,)
_COMMAND = ("cpu_s_per_s",), ("wall_s_per_s",), ("memory_mb",)
_LIVE = LATENCIES, ("cores",), ("memory_mb",)

MODES = {
    "actors": Mode("alone:actors", "each actor alone", (("cpu_ms",), LATENCIES, ("memory_mb",))),
    "codec": Mode("alone:codec", "encoding and decoding each kind of message", (LATENCIES,)),
    "graph": Mode("graph:graph", "all actors: flat out, live, and starved of CPU", (LATENCIES,)),
    "faces": Mode("stages:faces", "CPU per tick with 1 to 16 faces", _COSTS),
    "microphones": Mode("stages:microphones", "CPU per tick with 2 to 8 microphones", _COSTS),
    "sizes": Mode("stages:sizes", "CPU per tick from 360p to 1080p", _COSTS),
    "people": Mode("stages:people", "CPU per tick with 10 to 10,000 people enrolled", _COSTS),
    "stages": Mode("stages:stages", "CPU per tick in each stage of a replay", _COSTS),
    "replay": Mode("commands:replay", "replay: plain, --video, classic, on the actors", _COMMAND),
    "workers": Mode("commands:workers", "20 recordings on one worker and on two", _COMMAND),
    "long": Mode("commands:long", "a long recording and one a tenth as long", _COMMAND),
    "live": Mode("graph:live", "live, with all its processes together", _LIVE),
    "soak": Mode("graph:soak", "a long live run in which people come and go", (*_LIVE[::2], ("files_mb",))),
    "startup": Mode("commands:startup", "the time to --help and to the first event", (("wall_s",),)),
    "enrolment": Mode("commands:enrolment", "enrolling a folder of people", (("s_per_person",),)),
    "direction": Mode(
        "direction:direction", "direction against other methods", (("median_deg", "rival_median_deg"),)
    ),
    "cues": Mode("cues:cues", "engines and single cues on the labelled recordings of --data", (("IER",),)),
    "attention": Mode("robot:attention", "the head in closed loop", (("delay_p50_s", "delay_p90_s"),)),
}
GROUPS = {"sweeps": ("faces", "microphones", "sizes", "people")}
DEFAULT = ("actors", "codec", "graph")
