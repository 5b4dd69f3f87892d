"""How `live` and `demo` offer the dashboard."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lookwho.live import Live


def add_dashboard_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=port, default=0, help="the dashboard's port on this machine (default: a free one)")
    add("--no-dashboard", action="store_true", help="serve no dashboard and no WebSocket")


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError("a port is a number up to 65535")
    return int(text)


@contextlib.contextmanager
def serving(run: "Live", args: argparse.Namespace) -> Iterator[None]:
    if args.no_dashboard:
        yield
        return
    from lookwho.web.server import Dashboard

    with Dashboard(run, args.port) as dashboard:
        print(f"Dashboard: {dashboard.url}", file=sys.stderr, flush=True)
        yield
