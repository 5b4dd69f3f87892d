"""`lookwho bench`: tables in the terminal, and the same figures as JSON and as a picture."""

import argparse
import logging
import pkgutil
import sys
import tempfile
from pathlib import Path

from lookwho.bench.modes import ACTORS, DEFAULT, GROUPS, MODES
from lookwho.commands.options import add_engine_options, add_rig_option
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path

log = logging.getLogger(__name__)

LIMITS = {"seconds": (2, 600), "minutes": (0.1, 1440), "faces": (1, 18), "height": (180, 2160)}
PASSED_ON = (*LIMITS, "input", "rig", "talkers", "data", "gallery", "engine", "settings", "models")
OWN_ROOMS = ("faces", "microphones", "sizes", "enrolment", "direction", "attention")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    abouts = {name: mode.about for name, mode in MODES.items()} | {n: ", ".join(m) for n, m in GROUPS.items()}
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(
        [
            "actors:",
            f"  {', '.join(ACTORS)}",
            "",
            "modes:",
            *(f"  {n:13}{text}" for n, text in abouts.items()),
        ]
    )
    add = parser.add_argument
    add("modes", nargs="*", metavar="ACTOR|MODE", help=f"what to measure (default: {' '.join(DEFAULT)})")
    add("--out", type=user_path, default=Path("bench"), metavar="DIR", help="for bench.json and bench.png")
    add(
        "--compare",
        type=user_path,
        metavar="OLD.json",
        help="list what has become worse, and then exit with 1",
    )
    add("--input", type=user_path, metavar="FILE", help="your recording, in place of the simulated room")
    add("--talkers", type=user_path, metavar="DIR", help="your talkers, in place of the room's drawn people")
    add("--gallery", type=user_path, metavar="FILE", help="the enrolled people (default: the drawn people)")
    add("--data", type=user_path, metavar="DIR", help="for direction, attention, enrolment and cues")
    add("--seconds", type=float, default=20.0, help="the length of a simulated recording (default: 20)")
    add("--minutes", type=float, help="the length of soak (default: 45) and of long (default: 60)")
    add("--faces", type=int, metavar="N", help="in the simulated room (default: 5)")
    add("--height", type=int, metavar="PIXELS", help="of the room's picture (default: 720)")
    add_rig_option(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> int:
    modes, roles = _chosen(args.modes or DEFAULT)
    _check(args, modes)
    from lookwho.bench.inputs import Bench
    from lookwho.bench.report import new_report, read_report, regressions, write_report
    from lookwho.outputs.tables import table
    from lookwho.outputs.terminal import printable

    old = read_report(args.compare) if args.compare else None  # first, as it may be about to be replaced
    options = {name: vars(args)[name] for name in PASSED_ON}
    report = new_report({name: printable(str(value)) for name, value in options.items() if value is not None})
    args.out.mkdir(parents=True, exist_ok=True)
    # Not in the system's temporary folder, which may be in memory: an hour of video is large.
    with tempfile.TemporaryDirectory(dir=args.out, prefix=".inputs-") as folder:
        bench = Bench(Path(folder).absolute(), **options)
        for mode in modes:
            print(f"Measuring {MODES[mode].about}", file=sys.stderr)
            measure = pkgutil.resolve_name(f"lookwho.bench.{MODES[mode].function}")
            report.tables[mode] = measure(bench, roles) if mode == "actors" else measure(bench)
            print(table(mode, report.tables[mode]), end="\n\n", flush=True)
            write_report(report, args.out)
    print(f"The figures are in {args.out / 'bench.json'}, and drawn in {args.out / 'bench.png'}")
    if old is None:
        return 0
    if (old.machine, old.options) != (report.machine, report.options):
        log.warning("%s was measured on another machine or with other options", args.compare)
    worse = regressions(old, report)
    print(f"\n{table('regression', worse)}" if worse else f"Nothing is worse than in {args.compare}")
    return 1 if worse else 0


def _chosen(words: list[str] | tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The modes, and the actors for the mode `actors`."""
    if unknown := [word for word in words if word not in (*ACTORS, *MODES, *GROUPS)]:
        raise BadInput(f"there is no actor or mode {unknown[0]!r} (see `lookwho bench --help`)")
    modes = [mode for word in words for mode in GROUPS.get(word, ["actors" if word in ACTORS else word])]
    return list(dict.fromkeys(modes)), [actor for actor in ACTORS if actor in words or "actors" in words]


def _check(args: argparse.Namespace, modes: list[str]) -> None:
    for name, (least, most) in LIMITS.items():
        if vars(args)[name] is not None and not least <= vars(args)[name] <= most:
            raise BadInput(f"--{name} must be from {least} to {most}")
    if (args.height or 0) % 2:
        raise BadInput("--height must be even")
    if args.rig and not args.input:
        raise BadInput("--rig goes with --input: the simulated room has its own")
    if args.input and (args.faces or args.height):
        raise BadInput("--faces and --height describe the simulated room, which --input replaces")
    if args.input and (own := [mode for mode in modes if mode in OWN_ROOMS]):
        raise BadInput(f"{own[0]} makes its own input, so it takes no --input; see --talkers and --data")
