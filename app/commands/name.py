"""`lookwho name`."""

import argparse

from lookwho.commands.options import add_engine_options, add_gallery_option, setup_from
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.gallery.names import is_guest
from lookwho.outputs.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=user_path, metavar="RESULTS", help="one recording's results, or a folder of them")
    add("label", metavar="LABEL", help="what the person is called now, such as guest-2")
    add("name", metavar="NAME", help="their name, or another label to merge them into")
    add("--enroll", action="store_true", help="also add their face and voice to the gallery")
    add_gallery_option(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> None:
    from lookwho.core.gallery.store import default_gallery_path
    from lookwho.study.drawing import draw_outdated
    from lookwho.study.naming import bearers, enrol_from, give_name

    if args.enroll and is_guest(args.name):
        raise BadInput(f"--enroll needs a name, and {args.name} is a guest's label")
    if args.gallery and not args.enroll:
        raise BadInput("--gallery goes with --enroll")
    folders, name = bearers(args.results, args.label, args.name)
    if args.enroll:
        gallery, setup = args.gallery or default_gallery_path(), setup_from(args, enrolled=False)
        added = enrol_from(folders, args.label, name, gallery, setup)
        faces, speech_s = sum(len(one.faces) for one in added), sum(one.speech_s for one in added)
        news = f"added {faces} face crops, {speech_s:.1f} s of speech" if added else "nothing new"
        print(printable(f"{name}: {news}"))
    for folder in folders:
        print(printable(f"{folder}: {give_name(folder, args.label, name) or 'nothing to change'}"))
    for folder in folders:
        draw_outdated(folder)
