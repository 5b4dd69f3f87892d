"""The options that several commands share, and the `Setup` that they describe."""

import argparse
from pathlib import Path
from typing import get_args

from lookwho.configs.settings import EngineName
from lookwho.core.formats.paths import user_path
from lookwho.core.messages.setup import Setup


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--engine", choices=get_args(EngineName), help="classic needs no download (default: neural)")
    add("--settings", type=user_path, metavar="FILE", help="a TOML file of settings")
    add(
        "--models", type=user_path, metavar="DIR", help="a folder that holds the models (also LOOKWHO_MODELS)"
    )


def add_gallery_option(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """`optional` adds --no-gallery."""
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--gallery", type=user_path, metavar="FILE", help="the enrolled people (default: in your data folder)"
    )
    if optional:
        add("--no-gallery", action="store_true", help="treat everyone as a guest")


def add_rig_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rig", metavar="FILE", help="a TOML file that describes the devices, or a ready rig such as laptop"
    )


def add_speakers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speakers", metavar="N|MIN-MAX", help="how many people speak, such as 3 or 2-5 (default: find out)"
    )


def add_transcribe_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--transcribe", action="store_true", help="also find who said what (needs lookwho[transcribe])")
    add("--language", metavar="CODE", help="the language spoken, such as en or de (default: find out)")


def add_transcript_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--transcript",
        type=user_path,
        metavar="FILE",
        help="take the words from SRT, WebVTT or Whisper's JSON",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """The gallery, the rig and the engine."""
    add_gallery_option(parser, optional=True)
    add_rig_option(parser)
    add_engine_options(parser)


def gallery_option(args: argparse.Namespace) -> Path | bool:
    """As the API takes it: a file, True for the default one, or False for none."""
    return not vars(args).get("no_gallery") and (vars(args).get("gallery") or True)


def setup_from(args: argparse.Namespace, *, enrolled: bool = True, fetch_models: bool = True) -> Setup:
    """An option that the command lacks takes its default. Without `enrolled` no gallery is read."""
    from lookwho.loading import load_setup

    given = vars(args)
    return load_setup(
        gallery=enrolled and gallery_option(args),
        rig=given.get("rig"),
        settings=given.get("settings"),
        engine=given.get("engine"),
        models=given.get("models"),
        speakers=given.get("speakers"),
        transcribe=given.get("transcribe") or None,
        language=given.get("language"),
        fetch_models=fetch_models,
    )
