"""The one table through which `core` reaches the papers, which it loads by name as it does plug-ins."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

PACKAGES = ("lookwho.papers.marchegiani", "lookwho.papers.stefanov")  # each has its own `fits/`
PARTS = {
    "classic": "lookwho.papers.marchegiani.engine:ClassicEngine",
    "beta-binomial": "lookwho.papers.marchegiani.lips:BetaBinomialReader",
    "hmm": "lookwho.papers.stefanov.hmm_reader:HmmReader",
}


def paper_part(name: str) -> Callable[..., Any]:
    """The class of the engine or lip reader that the settings call `name`. It is made with a `Setup`."""
    part: Callable[..., Any] = resolve_name(PARTS[name])
    return part
