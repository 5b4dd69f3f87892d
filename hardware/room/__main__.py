"""`python -m lookwho.hardware.room TALKERS --out DIR` composes a seeded training set."""

import argparse
import sys
from pathlib import Path

from lookwho.core.errors import BadInput, Failure
from lookwho.hardware.media.samples import read_sound
from lookwho.hardware.room.film import filming
from lookwho.hardware.room.talkers import Talker, clips_in, read_talkers
from lookwho.hardware.room.turning import scripted_poses, turning_scenario
from lookwho.hardware.room.untidy import untidy_scenario
from lookwho.hardware.room.variety import SceneMaterial, varied_scenario
from lookwho.hardware.room.writing import write_recording


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m lookwho.hardware.room", description="Compose training scenes."
    )
    parser.add_argument(
        "talkers", type=Path, nargs="?", help="a folder with one sub-folder of clips per person"
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--seed", type=int, default=0, help="of the first scene; the others count up")
    parser.add_argument("--voices", type=Path, help="talkers who are only heard, from out of view")
    parser.add_argument("--voices-from-s", type=float, default=0, help="leave out each voice clip's start")
    parser.add_argument("--enrolment", type=Path, help="write those starts here, for `lookwho enroll --from`")
    parser.add_argument("--noise", type=Path, help="a folder of noise recordings")
    parser.add_argument("--stranger", action="append", default=[], help="a talker who is never enrolled")
    parser.add_argument("--sound-only", action="store_true")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--turning", action="store_true", help="people all round, and a head that turns")
    kind.add_argument("--untidy", action="store_true", help="one microphone, and the faults of real footage")
    try:
        _compose(parser.parse_args(arguments))
    except Failure as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0


def _compose(args: argparse.Namespace) -> None:
    if args.seed < 0 or args.count < 1 or not 1 <= args.seconds <= 86_400:
        raise BadInput("--seed must be at least 0, --count at least 1 and --seconds from 1 to 86400")
    if not args.talkers and not args.voices:
        raise BadInput("name a folder of talkers, or --voices, or both")
    if args.enrolment and not (args.voices and args.voices_from_s > 0):
        raise BadInput("--enrolment needs --voices and --voices-from-s")
    voices = read_talkers(args.voices, from_s=args.voices_from_s) if args.voices else []
    noises = clips_in(args.noise) if args.noise else []
    if args.noise and not noises:
        raise BadInput(f"{args.noise} holds no recordings")
    talkers = read_talkers(args.talkers) if args.talkers else voices
    material = SceneMaterial(talkers, voices if args.talkers else [], noises, args.stranger)
    for voice in voices if args.enrolment else ():
        _write_starts(voice, args.voices_from_s, args.enrolment / voice.name)
    picture = bool(args.talkers) and not args.sound_only
    compose = turning_scenario if args.turning else untidy_scenario if args.untidy else varied_scenario
    for seed in range(args.seed, args.seed + args.count):
        scenario = compose(material, args.seconds, seed)
        poses = scripted_poses(scenario) if args.turning else ()
        print(
            write_recording(scenario, args.out, f"scene{seed:02}", poses=poses, picture=picture), flush=True
        )


def _write_starts(voice: Talker, seconds: float, folder: Path) -> None:
    for index, path in enumerate(dict.fromkeys(phrase.path for phrase in voice.phrases)):
        with filming(folder / f"start{index}.mka", 1, None) as film:
            film.add_sound(read_sound(path, seconds)[None])


if __name__ == "__main__":
    sys.exit(main())
