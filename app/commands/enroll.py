"""`lookwho enroll`."""

import argparse
import logging
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from lookwho.commands.options import add_engine_options, add_gallery_option, add_rig_option, setup_from
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.gallery.names import clean_name

if TYPE_CHECKING:
    from lookwho.people.enrolment import Outcome

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME")
    add(
        "files",
        nargs="*",
        type=user_path,
        metavar="FILE",
        help="videos, photos, sound or folders of one person",
    )
    add(
        "--from", dest="folder", type=user_path, metavar="DIR", help="a folder with one sub-folder per person"
    )
    add("--live", action="store_true", help="take ten seconds from the camera and microphone")
    add_rig_option(parser)
    add_gallery_option(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> int:
    outcomes = _enrol(args)
    taken = [outcome for outcome in outcomes if not outcome.refusal]
    for name, group in groupby(taken, lambda outcome: outcome.name):
        added = [outcome for outcome in group if outcome.faces or outcome.speech_s]
        faces, speech_s = sum(o.faces for o in added), sum(o.speech_s for o in added)
        print(
            f"{name}: "
            + (f"added {faces} face crops, {speech_s:.1f} s of speech" if added else "nothing new")
        )
    for outcome in outcomes:
        if outcome.refusal:
            log.error("refused %s", outcome.refusal)
    return 0 if len(taken) == len(outcomes) else 1 if taken else 2


def _enrol(args: argparse.Namespace) -> "list[Outcome]":
    from lookwho.people.enrolment import enrol, people_in

    if bool(args.files) + bool(args.folder) + args.live != 1 or (args.name is None) != bool(args.folder):
        raise BadInput(
            "give a NAME and files, a NAME and --live, or --from DIR (see `lookwho enroll --help`)"
        )
    people = people_in(args.folder) if args.folder else {clean_name(args.name): args.files}
    if _is_media(args.name):
        raise BadInput(f"{args.name} is a file: give the person's name first")
    setup = setup_from(args, enrolled=False)
    if not args.live:
        return enrol(people, args.gallery, setup)
    from lookwho.hardware.devices.choice import sources_for
    from lookwho.people.live_enrolment import enrol_live

    return enrol_live(clean_name(args.name), sources_for(setup.rig), args.gallery, setup)


def _is_media(name: str | None) -> bool:
    """`lookwho enroll ada/*.jpg` would otherwise enrol someone under the first file's name."""
    from lookwho.hardware.media.folders import PHOTOS, RECORDINGS

    return name is not None and Path(name).suffix.lower() in PHOTOS | RECORDINGS and Path(name).is_file()
