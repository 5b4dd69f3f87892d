"""`python -m lookwho.hardware.cast DIR` writes the cast's clips to DIR/talkers and DIR/people."""

import argparse
import json
from pathlib import Path

import numpy as np

from lookwho.core.messages.clock import FRAME_S
from lookwho.hardware.cast import STRANGER
from lookwho.hardware.cast.face import DrawnFace, Expression
from lookwho.hardware.cast.roles import ROLES
from lookwho.hardware.cast.speech import STEP_S, Sentence, sentence
from lookwho.hardware.cast.voice import VocalTract, speak
from lookwho.hardware.room.film import filming
from lookwho.hardware.room.talkers import PORTRAIT_PX

TALKER_CLIPS = 9
ENROLMENT_CLIPS = 3
LIPS_LEAD_S = 0.02  # a mouth takes its shape a little before the sound


def write_cast(folder: Path) -> None:
    for seed, (name, (looks, voice)) in enumerate(ROLES.items()):
        face = DrawnFace(looks)
        for index in range(TALKER_CLIPS):
            path = folder / "talkers" / name / f"{index}.mp4"
            rng = np.random.default_rng([seed, 0, index])
            said = sentence(int(rng.integers(6, 13)), voice.pace, 2.2 if index < 3 else 0.3, rng)
            write_clip(path, face, voice, said, rng)
            path.with_suffix(".json").write_text(json.dumps({"speech": [said.span_s]}) + "\n")
        for index in range(0 if name == STRANGER else ENROLMENT_CLIPS):
            rng = np.random.default_rng([seed, 1, index])
            said = sentence(15, voice.pace, 0.5, rng)
            write_clip(folder / "people" / name / f"{index}.mp4", face, voice, said, rng)


def write_clip(
    path: Path, face: DrawnFace, voice: VocalTract, said: Sentence, rng: np.random.Generator
) -> None:
    steps_s = np.arange(len(said.melody)) * STEP_S
    times_s = np.arange(0, steps_s[-1], FRAME_S)
    opening, spread, melody = (
        np.interp(times_s + LIPS_LEAD_S, steps_s, track)
        for track in (said.track("opening"), said.track("spread"), said.melody)
    )
    blink = np.clip(1.3 - np.abs(times_s - rng.uniform(0.3, times_s[-1])) / 0.08, 0, 1)
    roll_deg = 0.8 * np.sin(1.7 * times_s + rng.uniform(0, 6))
    with filming(path, 1, (PORTRAIT_PX, PORTRAIT_PX), small=True) as film:
        film.add_sound(speak(voice, said, rng)[None])
        for values in zip(opening, spread, blink, roll_deg, -0.04 * melody, strict=True):
            film.add_frame(face.draw(Expression(*map(float, values))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m lookwho.hardware.cast", description="Make the demo's people.")
    parser.add_argument("folder", type=Path)
    write_cast(parser.parse_args().folder)
