"""`lookwho models`."""

import argparse

from lookwho.commands.options import add_engine_options, setup_from
from lookwho.core.models.pretrained import (
    MODELS,
    absent_models,
    download_models,
    model_hash,
    models_folder,
    needed_models,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="download nothing; exit 1 if a model that the settings need is missing",
    )
    add_engine_options(parser)


def run(args: argparse.Namespace) -> int:
    setup = setup_from(args, enrolled=False, fetch_models=False)
    needed = needed_models(setup.settings)

    def state(name: str) -> str:
        if absent_models([name], setup):
            return "missing"
        if model_hash(name, setup) == MODELS[name].sha256:
            return "as published"
        return "your own" if setup.models_dir else "damaged"

    def lacking() -> list[str]:
        return [name for name in MODELS if state(name) in ("missing", "damaged")]

    if not args.check:
        download_models(lacking(), setup)
    print(f"In {models_folder(setup)}:")
    for name, model in MODELS.items():
        unused = "" if name in needed else " (these settings do not need it)"
        print(f"  {state(name):13} {model.licence:11} {model.file}{unused}")
        if name in lacking():
            print(f"    from {model.url}")
    return 1 if set(lacking()) & set(needed) else 0
