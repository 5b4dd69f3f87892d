"""`lookwho export`."""

import argparse
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import AvaFace, by_video, read_ava, write_ava
from lookwho.core.formats.paths import user_path
from lookwho.core.formats.text import replacing
from lookwho.outputs import exports
from lookwho.outputs.terminal import printable
from lookwho.scoring.runs import Run, runs_in

FILES = {"vtt": "turns.vtt", "csv": "turns.csv", "elan": "turns.eaf", "ava": "ava.csv"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=user_path, metavar="RESULTS", help="a folder that `replay` or `live` wrote")
    add("--format", choices=FILES, required=True)
    add("--boxes", type=user_path, metavar="FILE", help="score the boxes of this AVA file, not lookwho's own")
    add("--out", type=user_path, metavar="FILE", help="default: beside the results")
    add("--force", action="store_true", help="replace a file that is there")


def run(args: argparse.Namespace) -> None:
    runs = runs_in(args.results)
    if args.format == "ava":
        folder = args.results if args.results.is_dir() else args.results.parent
        faces = _scored_boxes(args.boxes, runs) if args.boxes else _own_faces(runs)
        write_ava(text := io.StringIO(), faces)
        files = {args.out or folder / FILES["ava"]: text.getvalue()}
    elif args.boxes:
        raise BadInput("--boxes goes with --format ava")
    elif args.out and len(runs) > 1:
        raise BadInput(f"--out takes one recording's results, but {args.results} holds {len(runs)}")
    else:
        files = {
            args.out or each.folder / FILES[args.format]: _turns(each, args.format) for each in runs.values()
        }
    contents = {path: text.encode(errors="replace") for path, text in files.items()}
    for path, content in contents.items():
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a plain file: --out names the file to write")
        # People annotate an ELAN file or a spreadsheet where it lies.
        if path.exists() and not args.force and path.read_bytes() != content:
            raise BadInput(f"{path} exists and differs: give --out another name, or replace it with --force")
    for path, content in contents.items():
        with replacing(path) as partial:
            partial.write_bytes(content)
        print(printable(str(path)))


def _turns(run: Run, kind: str) -> str:
    if kind == "elan":
        media = Path(run.facts.source or "")
        return exports.elan(run.turns(), media if media.is_file() else None)
    return exports.webvtt(run.turns()) if kind == "vtt" else exports.turns_csv(run.turns())


def _own_faces(runs: Mapping[str, Run]) -> Iterable[AvaFace]:
    seen = [run for run in runs.values() if run.facts.picture_size] or runs.values()
    return (face for run in seen for face in exports.ava_faces(run.name, run.events(), run.picture_size()))


def _scored_boxes(path: Path, runs: Mapping[str, Run]) -> list[AvaFace]:
    """In the file's own order: some evaluation scripts pair rows by position."""
    boxes = read_ava(path, labelled=False)
    videos = by_video(boxes)
    if len(videos) == len(runs) == 1:
        runs = dict(zip(videos, runs.values(), strict=True))
    if lacking := [video for video in videos if video not in runs]:
        raise BadInput(f"{path} has boxes of {len(lacking)} videos without results, such as {lacking[0]!r}")
    scored = {video: iter(runs[video].scored(own)) for video, own in videos.items()}
    return [next(scored[box.video]) for box in boxes]
