"""`lookwho models`."""

import argparse

from lookwho.commands.options import setup_from
from lookwho.core.formats.paths import user_path
from lookwho.core.models.pretrained import MODELS, absent_models, download_models, model_hash, models_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--models", type=user_path, metavar="DIR", help="download into this folder (also LOOKWHO_MODELS)")
    add("--check", action="store_true", help="download nothing; exit 1 if a model is missing")


def run(args: argparse.Namespace) -> int:
    setup = setup_from(args, enrolled=False, fetch_models=False)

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
        print(f"  {state(name):13} {model.licence:11} {model.file}")
        if name in lacking():
            print(f"    from {model.url}")
    return 1 if lacking() else 0
