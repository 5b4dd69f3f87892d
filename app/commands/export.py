"""`lookwho export`."""

import argparse
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from lookwho.commands.options import add_transcript_option
from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import AvaFace, by_video, read_ava, write_ava
from lookwho.core.formats.paths import user_path
from lookwho.core.formats.results import REPORT, VIDEO
from lookwho.core.formats.text import replacing
from lookwho.outputs import exports, subtitles
from lookwho.outputs.terminal import printable
from lookwho.scoring.runs import Run, runs_in
from lookwho.words.imported import read_wording
from lookwho.words.stored import transcript_of

FILES = {
    "srt": "turns.srt",
    "vtt": "turns.vtt",
    "txt": "transcript.txt",
    "csv": "turns.csv",
    "words": "words.csv",
    "elan": "turns.eaf",
    "ava": "ava.csv",
}
DRAWN = {"report": REPORT, "video": VIDEO}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=user_path, metavar="RESULTS", help="a folder that `replay` or `live` wrote")
    add("--format", choices=[*FILES, *DRAWN], required=True)
    add_transcript_option(parser)
    add("--boxes", type=user_path, metavar="FILE", help="score the boxes of this AVA file, not lookwho's own")
    add(
        "--out", type=user_path, metavar="FILE", help="default: beside the results; one CSV can hold them all"
    )
    add("--force", action="store_true", help="replace a file that is there")


def run(args: argparse.Namespace) -> None:
    runs = runs_in(args.results)
    if args.boxes and args.format != "ava":
        raise BadInput("--boxes goes with --format ava")
    if args.format in DRAWN:
        _draw(args, runs)
        return
    if args.transcript and args.format == "ava":
        raise BadInput("--format ava holds no words: leave out --transcript")
    if len(runs) > 1 and (args.transcript or (args.out and args.format not in ("csv", "words", "ava"))):
        option = "--transcript" if args.transcript else "--out"
        raise BadInput(f"{option} takes one recording's results, but {args.results} holds {len(runs)}")
    files = _ava(args, runs) if args.format == "ava" else _speech(args, runs)
    contents = {path: text.encode(errors="replace") for path, text in files.items()}
    for path, content in contents.items():
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a plain file: --out names the file to write")
        if args.transcript and path.exists() and path.samefile(args.transcript):
            raise BadInput(f"{path} is your own transcript: give --out another name")
        # People annotate an ELAN file or a spreadsheet where it lies.
        if path.exists() and not args.force and path.read_bytes() != content:
            raise BadInput(f"{path} exists and differs: give --out another name, or replace it with --force")
    for path, content in contents.items():
        with replacing(path) as partial:
            partial.write_bytes(content)
        print(printable(str(path)))


def _draw(args: argparse.Namespace, runs: Mapping[str, Run]) -> None:
    from lookwho.study.drawing import draw_again

    if args.out or args.transcript:
        raise BadInput(f"--format {args.format} is part of the results, and takes no --out or --transcript")
    for each in runs.values():
        draw_again(each.folder, [DRAWN[args.format]])
        print(printable(str(each.folder / DRAWN[args.format])))


def _speech(args: argparse.Namespace, runs: Mapping[str, Run]) -> dict[Path, str]:
    own = read_wording(args.transcript) if args.transcript else None
    spoken = {name: exports.Spoken(each.turns(), transcript_of(each, own)) for name, each in runs.items()}
    worded = {name: one.transcript for name, one in spoken.items() if one.transcript}
    if args.format in ("txt", "words") and (lacking := [name for name in runs if name not in worded]):
        raise BadInput(
            f"{runs[lacking[0]].folder} has no words: replay with --transcribe, or give --transcript"
        )
    if args.out and args.format == "words":
        return {args.out: exports.words_csv(worded)}
    if args.out and args.format == "csv":
        return {args.out: exports.turns_csv(spoken, named=len(runs) > 1)}
    return {
        args.out or each.folder / FILES[args.format]: _text(each, spoken[name], args.format)
        for name, each in runs.items()
    }


def _text(run: Run, spoken: exports.Spoken, kind: str) -> str:
    turns, transcript = spoken
    if kind == "elan":
        media = Path(run.facts.source or "")
        return exports.elan(spoken, media if media.is_file() else None)
    if kind == "csv":
        return exports.turns_csv({run.name: spoken})
    if transcript and kind in ("txt", "words"):
        return (
            subtitles.plain_text(transcript) if kind == "txt" else exports.words_csv({run.name: transcript})
        )
    cues = subtitles.word_subtitles(transcript) if transcript else subtitles.name_subtitles(turns)
    return subtitles.webvtt(cues) if kind == "vtt" else subtitles.srt(cues)


def _ava(args: argparse.Namespace, runs: Mapping[str, Run]) -> dict[Path, str]:
    folder = args.results if args.results.is_dir() else args.results.parent
    write_ava(text := io.StringIO(), _scored_boxes(args.boxes, runs) if args.boxes else _own_faces(runs))
    return {args.out or folder / FILES["ava"]: text.getvalue()}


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
