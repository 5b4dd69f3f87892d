"""What the page may ask for, and the correction that each request makes."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import guest_number, is_guest
from lookwho.study.corrections import Correction
from lookwho.study.edits import giving, label_for, naming
from lookwho.study.folder import Corrected

Seconds = Annotated[float, msgspec.Meta(ge=0)]


class _Request(msgspec.Struct, frozen=True, tag_field="do", forbid_unknown_fields=True):
    version: str  # of the results that the page shows


class NameLabel(_Request, frozen=True, tag="name"):
    label: str
    name: str
    merge: bool = False  # it is meant that someone else has the name


class GiveSpan(_Request, frozen=True, tag="give"):
    start_s: Seconds
    end_s: Seconds
    old: str | None
    new: str | None  # empty for a new guest, None for nobody


class UndoLast(_Request, frozen=True, tag="undo"):
    pass


PageRequest = NameLabel | GiveSpan | UndoLast


def obey(request: PageRequest, results: Corrected, highest_guest: Callable[[], int]) -> None:
    """`highest_guest` is the highest number in the recording's study."""
    if request.version != results.version():
        raise BadInput("the results were changed elsewhere, and are now shown as they are: try again")
    if isinstance(request, UndoLast):
        results.undo()
    elif isinstance(request, NameLabel):
        results.add(_named(request, results))
    else:
        results.add(_given(request, results, highest_guest))


def _named(request: NameLabel, results: Corrected) -> Correction:
    draft = results.draft
    if request.label not in draft.people():
        raise BadInput(f"nobody is called {request.label!r}")
    new = label_for(draft, request.name, own=request.label)
    if new == request.label or (is_guest(new) and new not in draft.people()):
        raise BadInput(f"give {request.label} a name, or merge them into someone else")
    if new in draft.people() and not request.merge:
        raise BadInput(f"there is already someone called {new}: merge the two if they are one person")
    return naming(draft, request.label, new)


def _given(request: GiveSpan, results: Corrected, highest_guest: Callable[[], int]) -> Correction:
    draft, new = results.draft, request.new
    if new == "":
        own = [guest_number(label) for label in draft.people() if is_guest(label)]
        new = f"guest-{max([highest_guest(), *own]) + 1}"
    span = round(request.start_s, 3), round(min(request.end_s, results.duration_s()), 3)
    return giving(draft, span, request.old, new and label_for(draft, new))
