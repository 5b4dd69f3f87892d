"""`lookwho people`."""

import argparse
import json
import sys

from lookwho.commands.options import add_gallery_option
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.gallery.store import Gallery, default_gallery_path
from lookwho.people.transfer import export_people, import_people


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gallery_option(parser)
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        # Without defaults of its own, an action keeps a --gallery that came before it.
        command = actions.add_parser(name, help=summary, argument_default=argparse.SUPPRESS)
        command.set_defaults(action=ACTIONS[name])
        add_gallery_option(command)
        return command

    action("list", "show who is enrolled").add_argument("--json", action="store_true", help="print JSON")
    add = action("rename", "change a person's name").add_argument
    add("name", metavar="NAME")
    add("new_name", metavar="NEW_NAME")
    action("forget", "erase people from the gallery").add_argument("names", nargs="+", metavar="NAME")
    add = action("export", "write people's samples to a new file").add_argument
    add("file", type=user_path, metavar="FILE")
    add("names", nargs="*", default=[], metavar="NAME", help="default: everyone")
    add = action("import", "add the people of an export, or of another gallery").add_argument
    add("file", type=user_path, metavar="FILE")
    add("--merge", action="store_true", default=False, help="a name in both galleries is one person")


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _list(args: argparse.Namespace) -> None:
    people = []
    if args.gallery or default_gallery_path().exists():
        with _open(args) as gallery:
            people = gallery.people()
    if args.json:
        print(
            json.dumps([person._asdict() for person in people], ensure_ascii=sys.stdout.encoding != "utf-8")
        )
    elif not people:
        print("Nobody is enrolled.")
    else:
        print("faces   speech  name")
        for name, faces, speech_s in people:
            print(f"{faces:5} {speech_s:6.1f} s  {name}")


def _rename(args: argparse.Namespace) -> None:
    with _open(args) as gallery:
        name = gallery.spelling(args.name)
        gallery.rename(name, args.new_name)
        print(f"Renamed {name} to {gallery.spelling(args.new_name)}.")


def _forget(args: argparse.Namespace) -> None:
    with _open(args) as gallery:
        names = dict.fromkeys(map(gallery.spelling, args.names))
        gallery.forget(*names)
    print(f"Forgot {', '.join(names)}.")


def _export(args: argparse.Namespace) -> None:
    with _open(args) as gallery:
        print(f"Wrote {_count(export_people(gallery, args.file, args.names))} to {args.file}.")


def _import(args: argparse.Namespace) -> None:
    if args.file.is_file() and not args.file.stat().st_size:
        raise BadInput(f"{args.file} is empty")
    with Gallery(args.file) as other, _open(args, create=True) as gallery:
        print(f"Added samples of {_count(import_people(gallery, other, merge=args.merge))}.")


def _open(args: argparse.Namespace, *, create: bool = False) -> Gallery:
    return Gallery(args.gallery or default_gallery_path(), create=create)


def _count(names: list[str]) -> str:
    return "1 person" if len(names) == 1 else f"{len(names)} people"


ACTIONS = {"list": _list, "rename": _rename, "forget": _forget, "export": _export, "import": _import}
