"""Results made from given speech, as a run writes them."""

import json

from lookwho.configs.settings import Settings
from lookwho.core.formats.labels import read_rttm
from lookwho.core.formats.results import Results
from lookwho.core.messages.fusion import Event, Face, Revision, Segment, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.words.stored import keeping_words
from lookwho.words.transcript import Word, Wording


def write_results(folder, speech, *, faces=None, words=(), source="gone.mp4", seconds=20):
    """`speech` has (person, start, end[, confidence]), `faces` (person, x), `words` (word, start)."""
    faces = faces or {}
    seen = tuple(Face(track, (x, 10, 40, 40), one, False, 0.0) for track, (one, x) in faces.items())
    segments = tuple(Segment(n, a, b, one, *(sure or [0.9])) for n, (one, a, b, *sure) in enumerate(speech))
    revision = Revision(segments, faces=tuple((face.id, face.person) for face in seen))
    wording = Wording("en", [Word(word, float(at), at + 0.3) for word, at in words]) if words else None
    with (
        Results(folder, Setup(Settings(engine="classic")), str(source)) as results,
        keeping_words(results, lambda: wording),
    ):
        results.extra |= {"source_sample": f"{seconds}"}
        for tick in range(1, 5 * seconds + 1):
            results.add(
                Verdict(tick, Event(tick / 5, (), seen), revision=revision if tick == 1 else Revision())
            )
    return folder


def turns(folder):
    found = read_rttm(folder / "turns.rttm").values()
    return [(turn.person, turn.start_s, turn.end_s) for own in found for turn in own]


def said(folder):
    return [
        (one["person"], one["text"]) for one in json.loads((folder / "transcript.json").read_text())["turns"]
    ]
