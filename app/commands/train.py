"""`lookwho train`."""

import argparse
import json
import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lookwho.commands.options import add_engine_options, add_rig_option, setup_from
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.outputs.terminal import printable

if TYPE_CHECKING:  # its libraries take seconds to load, which `--help` should not wait for
    from lookwho.training.material import Material

log = logging.getLogger(__name__)

CLASSIC_PARTS = ("svm", "background", "gplm")
# In the order of fitting: fusion is last, since it weighs what the others give it.
ALL_PARTS = (*CLASSIC_PARTS, "hmm", "synchrony", "direction", "fusion")
MAX_SCENES = 1000

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", type=user_path, nargs="+", metavar="DIR", help="labelled recordings, or talkers' clips")
    add(
        "--out", type=user_path, metavar="FILE", help="for the setting trained_file; its other parts are kept"
    )
    add("--parts", nargs="+", choices=ALL_PARTS, metavar="PART", help=f"only these of {', '.join(ALL_PARTS)}")
    add("--folds", action="store_true", help="run both papers' experiments, with a table per person")
    add(
        "--plots",
        type=user_path,
        metavar="DIR",
        help="with --folds: ROC curve, confusion matrices, descriptors",
    )
    add("--seed", type=int, default=0, metavar="N")
    add("--scenes", type=int, default=12, metavar="N", help="how many to compose from talkers (default: 12)")
    add(
        "--gallery",
        type=user_path,
        metavar="FILE",
        help="people whom the labels call by name (default: nobody)",
    )
    add_rig_option(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> None:
    _check(args)
    setup = setup_from(args, enrolled=False, fetch_models=False)
    neural = setup.settings.engine == "neural"
    parts = [part for part in ALL_PARTS if part in (args.parts or (ALL_PARTS if neural else CLASSIC_PARTS))]
    if "fusion" in parts and not neural:
        raise BadInput("the part fusion belongs to the neural engine: leave out --engine classic")
    from lookwho.training.material import Material

    with tempfile.TemporaryDirectory(prefix="lookwho-train-") as scratch:
        rig = setup.rig if args.rig else None
        material = Material(args.folders, setup, Path(scratch), args.gallery, rig, args.scenes, args.seed)
        if args.out:
            _train(material, parts, args.out)
        if args.folds:
            _experiment(material, parts, args.plots)


def _check(args: argparse.Namespace) -> None:
    if not args.out and not args.folds:
        raise BadInput("give --out FILE to train, or --folds to run the papers' experiments")
    if args.plots and not args.folds:
        raise BadInput("--plots goes with --folds")
    if args.folds and args.parts and not {"gplm", "hmm"} & {*args.parts}:
        raise BadInput("--folds has experiments for the parts gplm and hmm only")
    if not 0 <= args.seed < 2**31 or not 1 <= args.scenes <= MAX_SCENES:
        raise BadInput(f"--seed is from 0 to {2**31 - 1}, and --scenes from 1 to {MAX_SCENES}")
    if args.gallery and not args.gallery.exists():
        raise BadInput(f"there is no gallery {args.gallery}")


def _train(material: "Material", parts: Sequence[str], out: Path) -> None:
    from lookwho.training.parts import PARTS, read_parts, write_parts

    earlier = read_parts(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()  # fail now, not after the work
    for part in earlier.keys() - {*parts}:
        material.adopt(part, earlier[part])

    def fit(part: str) -> None:
        earlier[part] = PARTS[part](material)
        material.adopt(part, earlier[part])
        write_parts(out, earlier)  # after each, so that an interruption costs one part at most

    fitted = _each(parts, fit, "Fitting")
    kept = f", and kept {', '.join(others)}" if (others := [p for p in earlier if p not in fitted]) else ""
    print(f"Fitted {', '.join(fitted)}{kept}. To use it, give --settings a file with the line")
    print(f"trained_file = {printable(json.dumps(str(out.absolute()), ensure_ascii=False))}")


def _experiment(material: "Material", parts: Sequence[str], pictures: Path | None) -> None:
    from lookwho.training.protocols import PROTOCOLS

    chosen = [part for part in parts if part in PROTOCOLS]
    print("\n\n".join(_each(chosen, lambda part: PROTOCOLS[part](material, pictures), "Testing").values()))


def _each(parts: Sequence[str], work: Callable[[str], T], label: str) -> dict[str, T]:
    """Passes over the parts for which the data is not enough, unless that is all of them."""
    from tqdm import tqdm

    from lookwho.training.parts import TooLittle

    done, skipped = {}, {}
    with tqdm(parts, bar_format="{desc} |{bar}| {n}/{total}", leave=False, disable=None) as bar:
        for part in bar:
            bar.set_description_str(f"{label} {part}")
            try:
                done[part] = work(part)
            except TooLittle as error:
                skipped[part] = error
    if not done:
        raise BadInput("too little data: " + "; ".join(map(str, skipped.values())))
    for part, reason in skipped.items():
        log.warning("skipped %s: %s", part, reason)
    return done
