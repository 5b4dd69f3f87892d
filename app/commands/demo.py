"""`lookwho demo`."""

import argparse
import logging
from pathlib import Path

from msgspec.structs import replace

from lookwho.commands.options import add_engine_options, setup_from
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.messages.setup import Setup
from lookwho.web.options import add_dashboard_options, serving

log = logging.getLogger(__name__)

SECONDS = (5, 3600)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--talkers", type=user_path, metavar="DIR", help="real people: a folder of clips for each")
    add("--seconds", type=float, default=40, help="how long the conversation lasts (default: 40)")
    add("--out", type=user_path, default=Path("demo"), metavar="DIR", help="for the results (default: demo)")
    add_engine_options(parser)
    add_dashboard_options(parser)


def run(args: argparse.Namespace) -> None:
    if not SECONDS[0] <= args.seconds <= SECONDS[1]:
        raise BadInput(f"--seconds must be from {SECONDS[0]} to {SECONDS[1]}")
    from lookwho.demo.participants import built_in_participants, participants_in
    from lookwho.demo.show import show

    participants = participants_in(args.talkers) if args.talkers else None
    setup = _setup_without_download(args)
    # The classic engine's method was made for people who are all enrolled.
    participants = participants or built_in_participants(stranger=setup.settings.engine == "neural")
    show(participants, setup, args.seconds, args.out, lambda run: serving(run, args))


def _setup_without_download(args: argparse.Namespace) -> Setup:
    """With the classic engine where the neural one lacks its models and was not asked for."""
    from lookwho.core.models.pretrained import model_hashes, models_at_hand

    setup = setup_from(args, enrolled=False, fetch_models=False)
    if not models_at_hand(setup) and not args.engine:
        log.warning(
            "the neural models are not here, so this runs on the classic engine, which makes more "
            "mistakes; `lookwho models` downloads them"
        )
        setup = replace(setup, settings=replace(setup.settings, engine="classic"))
    model_hashes(setup)  # says which are missing, if any still is
    return setup
