"""`lookwho doctor`."""

import argparse
import itertools
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from lookwho.commands.options import add_engine_options, add_rig_option, setup_from
from lookwho.configs.head import Driver
from lookwho.configs.rig import Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_url, user_path
from lookwho.core.formats.rigs import rig_text
from lookwho.core.formats.text import replacing
from lookwho.core.models.pretrained import models_at_hand
from lookwho.outputs.terminal import printable

SPACING_M = (0.01, 1.0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--list", action="store_true", help="only list devices and models")
    add_rig_option(parser)
    add("--camera", metavar="DEVICE", help="an index, a path or a stream's URL")
    add("--microphone", metavar="DEVICE", help="an index or a part of a name")
    add("--spacing", type=float, metavar="METRES", help="between the two microphones of a stereo pair")
    add("--head", choices=get_args(Driver), help="the pan-tilt unit's protocol")
    add("--port", metavar="DEVICE", help="the head's serial port")
    add("--source", metavar="FILE|URL", help="check a recording or a stream instead of the devices")
    add("--out", type=user_path, metavar="FILE", help="the rig file to write (default: a new rig.toml)")
    add_engine_options(parser)


def run(args: argparse.Namespace) -> int:
    from lookwho.doctor.examination import examine
    from lookwho.doctor.inventory import inventory
    from lookwho.hardware.devices.choice import sources_for

    setup = setup_from(args, enrolled=False, fetch_models=False)
    setup = replace(setup, rig=_with_options(setup.rig, args))
    for title, lines in inventory(setup).items():
        print("\n  ".join(map(printable, [title, *(lines or ["none"])])))
    if args.list:
        return 0
    if not models_at_hand(setup):  # the checks need only speech and a face, which either engine finds
        setup = replace(setup, settings=type(setup.settings)(engine="classic"))
    print()
    rig, status, sources = setup.rig, 0, sources_for(setup.rig, args.source)
    is_file = args.source is not None and not is_url(args.source)
    sources = sources._replace(head=None) if is_file else sources
    for finding in examine(sources, setup, lambda text: None if is_file else print(text, flush=True)):
        print(f"{finding.state:>10}  {printable(finding.text)}", flush=True)
        rig, status = finding.rig or rig, status or finding.state == "fault"
    text = rig_text(rig)
    path = args.out or _free_path(text)
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    print(f"\nWrote {printable(str(path))}: give it to other commands as --rig.")
    return int(status)


def _with_options(rig: Rig, args: argparse.Namespace) -> Rig:
    tables = msgspec.to_builtins(rig)
    for table, device in (("camera", args.camera), ("microphones", args.microphone)):
        if device is not None:
            tables[table]["device"] = int(device) if device.isdecimal() else device
    if args.spacing is not None:
        if not SPACING_M[0] <= args.spacing <= SPACING_M[1]:
            raise BadInput(f"--spacing is in metres, from {SPACING_M[0]} to {SPACING_M[1]}")
        tables["microphones"]["positions_m"] = [[0.0, args.spacing / 2], [0.0, -args.spacing / 2]]
    if given := {key: value for key, value in (("driver", args.head), ("port", args.port)) if value}:
        if rig.head is None and "driver" not in given:
            raise BadInput("--port goes with --head")
        tables["head"] = (tables["head"] or {}) | given
    try:
        return msgspec.convert(tables, Rig)
    except msgspec.ValidationError as error:
        raise BadInput(f"{str(error).partition(' - at ')[0]}, in a file given as --rig") from error


def _free_path(text: str) -> Path:
    """A rig that is there may hold the user's own work."""
    names = itertools.chain(["rig.toml"], (f"rig-{number}.toml" for number in itertools.count(2)))
    same = text.encode()
    return next(p for p in map(Path, names) if not p.exists() or (p.is_file() and p.read_bytes() == same))
