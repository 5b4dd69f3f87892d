"""`lookwho models`."""

import argparse
from pathlib import Path

from lookwho.commands.options import add_engine_options, setup_from
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import (
    MODELS,
    absent_models,
    download_models,
    model_hash,
    models_folder,
    needed_models,
)
from lookwho.words.weights import RELEASES, download_weights, find_weights, url_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="download nothing; exit 1 if a model that the settings need is missing",
    )
    parser.add_argument("--transcribe", action="store_true", help="also get the speech recogniser's models")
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
    has_words = not setup.settings.words.transcribe or _speech_models(setup, download=not args.check)
    return 1 if set(lacking()) & set(needed) or not has_words else 0


def _speech_models(setup: Setup, *, download: bool) -> bool:
    """Says whether those of `replay` and of `live` are both there."""
    words, found = setup.settings.words, []
    print("To transcribe:")
    for model in dict.fromkeys([words.model, words.live_model]):
        folder = find_weights(model, setup.models_dir)
        in_place = folder and (not setup.models_dir or folder.parent == Path(setup.models_dir))
        if download and model in RELEASES and not in_place:
            folder = download_weights(model, setup.models_dir)
        print(
            f"  {'present' if folder else 'missing':13} Whisper {model}" + (f" in {folder}" if folder else "")
        )
        if not folder and model in RELEASES:
            print(f"    from {url_of(model)}/")
        found.append(folder)
    return all(found)
