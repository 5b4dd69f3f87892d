"""`lookwho review`."""

import argparse
import contextlib
import sys
import threading

from lookwho.core.formats.paths import user_path
from lookwho.web.options import port


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=user_path, metavar="RESULTS", help="one recording's results, or a folder of them")
    add("--port", type=port, default=0, help="the page's port on this machine (default: a free one)")


def run(args: argparse.Namespace) -> None:
    from lookwho.review.server import Review
    from lookwho.study.drawing import draw_outdated

    with Review(args.results, args.port) as review, contextlib.suppress(KeyboardInterrupt):
        print(
            f"Review: {review.url}\nEach change is saved at once. Ctrl-C stops.", file=sys.stderr, flush=True
        )
        threading.Event().wait()
    for folder in review.folders:
        draw_outdated(folder)
