"""Which recordings a replay is asked for, and where each one's results go."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_bag, shown, user_path
from lookwho.core.formats.results import EVENTS, VIDEO, read_summary
from lookwho.core.formats.table import Row, read_table
from lookwho.core.gallery.names import name_key
from lookwho.core.pipeline.job import Job, sample
from lookwho.hardware.media.folders import media_in
from lookwho.loading import load_rig

log = logging.getLogger(__name__)

LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list")
# A column that went unrecognised would be passed over, and the results would be wrong without a word.
COLUMNS = {
    "rig": ("rig", "rig_file"),
    "audio": ("audio", "audio_file", "sound", "sound_file"),
    "offset_s": ("offset_s", "offset", "delay_s", "delay"),
    "labels": ("labels", "label", "rttm"),
}
MAX_OFFSET_S = 10


def is_collection(path: Path) -> bool:
    return _is_folder(path) or path.suffix.lower() in LIST_SUFFIXES


def plan(
    paths: Sequence[Path], *, audio: Path | None = None, video: bool = False, report: bool = False
) -> list[Job]:
    """A job for each file named, and for each recording in the folders and list files named."""
    paths = [_absolute(path) for path in paths]
    found = (job for path in paths for job in _listed_or_found(path))
    jobs = list({(job.source, job.audio, job.rig, job.offset_s, job.problem): job for job in found}.values())
    if audio and len(jobs) > 1:
        raise BadInput(f"--audio goes with one recording, but there are {len(jobs)}")
    sources = [Path(job.source) for job in jobs]
    root = Path(os.path.commonpath([*filter(_is_folder, paths), *(source.parent for source in sources)]))
    names = _names([source.relative_to(root) for source in sources])
    sound = str(_absolute(audio)) if audio else None
    return [
        replace(job, name=name, audio=sound or job.audio, video=video, report=report)
        for job, name in zip(jobs, names, strict=True)
    ]


def sparing(jobs: Sequence[Job], out: Path) -> list[Job]:
    """The jobs, renamed where an earlier command left another recording's results under the same name."""
    taken, spared = {name_key(job.name) for job in jobs}, []
    for job in jobs:
        name, number = job.name, 1
        while _is_anothers(out / name, job) or (name != job.name and name_key(name) in taken):
            number += 1
            name = f"{job.name}-{number}"
        if name != job.name:
            log.warning("%s holds another recording's results: using %s", out / job.name, out / name)
            taken.add(name_key(name))
        spared.append(replace(job, name=name))
    return spared


def _is_anothers(folder: Path, job: Job) -> bool:
    summary, source = read_summary(folder), Path(job.source)
    if "source" not in summary or not os.access(source, os.R_OK):
        return False
    elsewhere = _absolute(Path(str(summary["source"]))) != _absolute(source)
    return elsewhere and summary.get("source_sample") != sample(source)  # or it has only been moved


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_bag(path)


def _absolute(path: Path) -> Path:
    """Keeps the name of a link, which is the name that the user knows."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _listed_or_found(path: Path) -> Iterable[Job]:
    if path.is_dir() or not is_collection(path):
        return _found(path)
    columns = [name for names in COLUMNS.values() for name in names]
    rows = read_table(path, ["media"], columns, headerless=["media"])
    if not (jobs := [job for row in rows for job in _listed(row)]):
        raise BadInput(f"{path} lists no recordings")
    if not any(os.access(job.source, os.F_OK) for job in jobs):
        raise BadInput(
            f"{path}: none of its files exists, such as {jobs[0].source}. "
            "A list has a path on each line, or a header with the column `media`"
        )
    return jobs


def _found(path: Path) -> Iterator[Job]:
    sources = [path]
    if _is_folder(path):
        sources = [
            each
            for each in media_in(path, bags=True)
            if each.name != VIDEO or not each.with_name(EVENTS).exists()
        ]
    if not sources:
        raise BadInput(f"{path} holds no video or sound files")
    for source in sources:
        beside = [source.parent / (source.stem + suffix) for suffix in (".rttm", ".RTTM", ".uem", ".UEM")]
        labels = {file.suffix.lower(): str(file) for file in beside if os.access(file, os.F_OK)}
        parts = tuple(sorted(file.name for file in source.glob("*") if file.is_file()))
        yield Job(str(source), "", labels=tuple(labels.values()) if ".rttm" in labels else (), parts=parts)


def _listed(row: Row) -> list[Job]:
    """A row that cannot be used gives a job that fails, so that it stops no other."""
    media = Path(shown(row.text("media")))
    try:
        media = _cell_path(row, "media")
        return list(_described(row, list(_found(media))))
    except BadInput as error:
        problem = row.error(str(error).removeprefix(f"{row.path}, line {row.line}: "))
        return [Job(str(_absolute(media)), "", problem=str(problem))]


def _described(row: Row, jobs: list[Job]) -> Iterator[Job]:
    given = {column: name for column, names in COLUMNS.items() for name in names if row.get(name)}
    rig = offset_s = audio = None
    if "rig" in given:
        path = _cell_path(row, given["rig"])
        rig = load_rig(path if path.suffix or path.exists() else row.get(given["rig"]))  # or a ready one
    if "offset_s" in given and abs(offset_s := row.number(given["offset_s"])) > MAX_OFFSET_S:
        raise BadInput(f"the offset is in seconds, from -{MAX_OFFSET_S} to {MAX_OFFSET_S}")
    if "audio" in given:
        if len(jobs) > 1:
            raise BadInput("a sound file goes with one recording, not with a folder")
        audio = str(_cell_path(row, given["audio"]))
    for job in jobs:
        labels = job.labels
        if "labels" in given:
            labels = (str(_cell_path(row, given["labels"])), *labels[1:])  # a UEM beside the media stays
        yield replace(job, audio=audio, rig=rig, offset_s=offset_s, labels=labels)


def _cell_path(row: Row, column: str) -> Path:
    """Relative to the list, with Windows' separators too."""
    text = row.text(column)
    path = row.path.parent / user_path(text)
    return _absolute(path if os.access(path, os.F_OK) else row.path.parent / text.replace("\\", "/"))


def _names(paths: list[Path]) -> list[str]:
    """The stem; where stems clash, the relative path, with its suffix if need be; as a last resort a number.

    Names that differ only in case clash too, as they do on many drives.
    """
    bare = [path.with_suffix("") if path.stem.strip(".") else path for path in paths]
    choices = [[short.name, str(short), str(path)] for short, path in zip(bare, paths, strict=True)]
    while True:
        uses = Counter(name_key(left[0]) for left in choices)
        clashing = [(index, left) for index, left in enumerate(choices) if uses[name_key(left[0])] > 1]
        if not clashing:
            return [left[0] for left in choices]
        for index, left in clashing:
            left[:] = left[1:] or [f"{left[0]}-{index + 1}"]
