"""The command line. Only the chosen command's module is imported, so `--help` is quick."""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from lookwho.commands.environment import ensure_folders, is_out_of_memory, print_any_text, restart_in_utf8
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.paths import masked
from lookwho.core.pipeline.machine import ONE_THREAD

COMMANDS = {
    "enroll": "add people to the gallery from videos, photos or sound",
    "people": "list, rename, forget, export or import people",
    "replay": "say who speaks in recordings",
    "live": "say who is speaking now, and turn the head to them",
    "demo": "follow a conversation in a simulated room",
    "doctor": "check devices and models, and write a rig file",
    "models": "download the neural engine's models",
    "score": "compare results with labels",
    "export": "write results as subtitles, text, CSV, ELAN, AVA, a report or a video",
    "name": "put a name on a label in results, or merge two labels",
    "review": "correct results on a page",
    "stats": "count talk, turns, gaps, overlaps and interruptions",
    "train": "refit the project's own small models on labelled media",
    "bench": "stress each actor and the whole graph",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{masked([message])[0]} (see `{self.prog} --help`)")


class Terminated(KeyboardInterrupt):
    """A service manager or a closing terminal ends a command as cleanly as Ctrl-C does."""


def _terminate(number: int, _: object) -> NoReturn:
    raise Terminated(number)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        restart_in_utf8()
    os.environ.update(ONE_THREAD | os.environ)
    print_any_text()
    logging.basicConfig(format="lookwho: %(message)s")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # not under `nohup`
            signal.signal(number, _terminate)
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        args = parse(argv)
        ensure_folders()
        return int(args.run(args) or 0)
    except Failure as error:
        return _report(error.line(masked(argv)), error.exit_status)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit's flush fails again
        return 1
    except OSError as error:
        bad_path = isinstance(
            error, FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        )
        where = f"{error.filename}: " if error.filename else ""
        return _report(f"{where}{error.strerror or error}", 2 if bad_path else 1)
    except Terminated as ending:
        return 128 + int(ending.args[0])
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return _report("out of memory", 1)


def parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser(prog="lookwho", description="Tells a robot who is speaking.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if argv[:1] == [name]:
            module = importlib.import_module(f"lookwho.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv or ["--help"])


def _report(message: str, status: int) -> int:
    print(f"lookwho: {message}", file=sys.stderr)
    return status
