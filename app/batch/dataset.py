"""A replay of many recordings: what is left to do, where to do it, and the table at the end."""

import contextlib
import functools
import logging
import os
from collections.abc import Collection, Generator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from lookwho.batch.replaying import default_workers, gains_from_actors, run_job
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import EVENTS, TIMELINE, TRANSCRIPT, TURNS, read_summary
from lookwho.core.formats.timeline_file import read_timeline
from lookwho.core.gallery.names import name_key
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job, failure_of
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.tables import Figures, Rows
from lookwho.outputs.terminal import progress_bar, with_progress
from lookwho.scoring.pairing import Found, Labels, Scored, ranking, read_labels, score
from lookwho.scoring.turns import Score, total
from lookwho.words.stored import relabel_words

log = logging.getLogger(__name__)

WORTH_RAY_S = 90  # of video that other workers could take over; with less, starting Ray costs more
SOUND_SHARE = 0.25  # of a video's cost, for sound alone
ALL = "all "  # the space keeps it apart from a recording called all

T = TypeVar("T")
Ended = Generator[tuple[Job, str | None], None, None]


def is_finished(job: Job, out: Path, *, transcribed: bool = False) -> bool:
    summary = read_summary(out / job.name)
    wanted = [EVENTS, TIMELINE, TURNS, *[TRANSCRIPT] * transcribed]
    same = summary.get("complete") and summary.get("fingerprint") == job.fingerprint
    return bool(same) and all((out / job.name / file).exists() for file in wanted)


def run_jobs(
    jobs: Sequence[Job], setup: Setup, out: Path, *, workers: int | None = None, address: str | None = None
) -> Ended:
    """Each job as it ends, with why it failed. Without `workers`, Ray is started only where it saves time."""
    if not jobs:
        return
    out.mkdir(parents=True, exist_ok=True)
    if len(jobs) == 1 and (gains_from_actors(jobs[0], workers) or not address):
        ended = _here(jobs, setup, out, workers, address)
    elif address or (workers > 1 if workers else default_workers() > 1 and _worth_ray(jobs)):
        ended = _on_workers(jobs, setup, out, workers or (None if address else default_workers()), address)
    else:
        ended = _here(jobs, setup, out, 1, None)
    with contextlib.closing(ended):
        for job, failure in ended:
            if address and not failure:  # words that were kept from an earlier run get the new speakers
                with contextlib.suppress(BadInput):
                    relabel_words(out / job.name, read_timeline(out / job.name / TIMELINE))
            yield job, failure


def _here(jobs: Sequence[Job], setup: Setup, out: Path, workers: int | None, address: str | None) -> Ended:
    for number, job in enumerate(jobs, 1):
        with progress_bar(f"{job.name} ({number} of {len(jobs)})") as progress:
            actors = gains_from_actors(job, workers)
            work = functools.partial(
                run_job, job, setup, out, progress, two_cores=workers != 1, actors=actors, address=address
            )
            yield job, failure_of(job, work)


def _on_workers(
    jobs: Sequence[Job], setup: Setup, out: Path, workers: int | None, address: str | None
) -> Ended:
    from lookwho.actors.batch import spread

    ordered = sorted(jobs, key=_size, reverse=True)  # so that no long one is left to run alone
    ended = spread(ordered, setup, out, "lookwho.batch.replaying:run_job", workers=workers, address=address)
    with contextlib.closing(ended):
        yield from with_progress(ended, "Replaying", len(jobs))


def _size(job: Job) -> int:
    return sum(Path(file).stat().st_size for file in job.files if os.access(file, os.F_OK))


def _worth_ray(jobs: Sequence[Job]) -> bool:
    total_s = longest_s = 0.0
    for job in jobs:
        with contextlib.suppress(Failure, OSError):  # it is reported when its turn comes
            recording = Recording(Path(job.source))
            cost_s = (recording.duration_s or 0) * (1 if recording.has_picture else SOUND_SHARE)
            total_s, longest_s = total_s + cost_s, max(longest_s, cost_s)
        if min(total_s - longest_s, total_s / 2) >= WORTH_RAY_S / 2:
            return True
    return False


def overview(
    jobs: Sequence[Job], setup: Setup, out: Path, states: Mapping[str, str]
) -> tuple[Rows, list[str]]:
    """A row for each recording and one for all, and why any labels could not be used."""
    enrolled = set(map(name_key, setup.enrolled.names))
    read = functools.lru_cache(maxsize=4)(lambda files: read_labels([Path(file) for file in files]))
    rows: Rows = {}
    scores, faces, failures = [], [], []
    media_s = talk_s = 0.0
    for job in jobs:
        row = rows[job.name] = {"state": states[job.name]}
        if states[job.name] not in ("done", "kept"):
            continue
        summary = read_summary(out / job.name)
        own_s, talk = float(summary.get("duration_s", 0)), summary.get("talk_time_s", {})
        media_s, talk_s = media_s + own_s, talk_s + sum(talk.values())
        row |= {"length_s": own_s, "people": len(talk), "talk_s": float(sum(talk.values()))}
        try:
            scored = _scored(job, out, read(job.labels), enrolled) if job.labels else Scored({}, {}, {})
        except (Failure, OSError) as error:
            failures.append(f"{job.name} is not scored: {error}")
            continue
        for alignment in scored.turns.values():
            scores.append(alignment.score())
            row |= _errors(scores[-1], by_name=bool(enrolled))
        for boxes in scored.faces.values():
            faces += boxes
            row["face_mAP"] = ranking(boxes).average_precision()
    rows[ALL] = {"length_s": media_s, "talk_s": talk_s}
    if scores:
        rows[ALL] |= _errors(total(scores), by_name=bool(enrolled))
    if faces:
        rows[ALL]["face_mAP"] = ranking(faces).average_precision()
    return rows, failures


def _errors(found: Score, *, by_name: bool) -> Figures:
    by_names = found.identification_error if by_name else None
    return {"labelled_s": found.speech_s, "DER": found.diarization_error, "IER": by_names}


def _scored(job: Job, out: Path, labels: Labels, enrolled: Collection[str]) -> Scored:
    own = Labels(_own(job, labels.turns), _own(job, labels.spans), _own(job, labels.faces))
    people = {turn.person for _, file in own.turns for turn in chain(*file.values())}
    return score(out / job.name, own, strangers=[name for name in people if name_key(name) not in enrolled])


def _own(job: Job, found: Found[T]) -> Found[T]:
    """What each file says of this recording, under its results' name. A file may cover a whole data set."""
    stem, own = Path(job.source).stem, []
    for path, recordings in found:
        named = [name for name in recordings if name_key(name) in (name_key(stem), name_key(job.name))]
        if not named and len(recordings) != 1:
            raise BadInput(f"{path} has no labels for {stem!r}")
        own.append((path, {Path(job.name).name: recordings[next(iter(named or recordings))]}))
    return list(own)
