"""Makes corrections of what a user does: giving a name, changing a turn, or editing `turns.rttm`."""

from collections import Counter
from collections.abc import Iterable, Sequence

from lookwho.core.errors import BadInput
from lookwho.core.formats.labels import Span
from lookwho.core.gallery.names import clean_name, is_guest, name_key
from lookwho.core.timeline.turns import Turn
from lookwho.study.corrections import Correction, Relabelling, Statement
from lookwho.study.draft import WHOLE, Draft
from lookwho.study.spans import by_person, length_s, shared_s, stretches

ROUNDING_S = 0.0105  # other programs write times in hundredths

Change = tuple[Span, set[str], set[str]]  # with who speaks all through it, and whose speech stays


def label_for(draft: Draft, text: str, own: str | None = None) -> str:
    """A name or a guest's label as typed, in the results' spelling. One's `own` may be spelt anew."""
    if (known := draft.spelling(text)) and known != own:
        return known
    return name_key(text) if is_guest(text) else clean_name(text)


def naming(draft: Draft, label: str, new: str) -> Correction:
    """If someone else is called `new`, the two are merged."""
    text = f"merge {label} into {new}" if new in draft.people() else f"call {label} {new}"
    return Correction(text, (Relabelling(draft.whole(label), draft.anchor(new)),))


def giving(draft: Draft, span: Span, old: str | None, new: str | None) -> Correction:
    """The span is `new`'s and not `old`'s. Whoever else speaks in it goes on doing so."""
    if not 0 <= span[0] <= span[1] - ROUNDING_S:
        raise BadInput("a turn must end after it starts")
    near = [turn for turn in draft.timeline().turns() if turn.end_s > span[0] and turn.start_s < span[1]]
    parts = stretches([("", *span), *((turn.person, turn.start_s, turn.end_s) for turn in near)])
    speakers = {new} if new else set()
    changes = [(part, speakers, people - {"", old, new}) for part, people in parts if "" in people]
    verb = "confirm {} as {}" if new == old else "give {} to {}"
    return _stating(draft, verb.format(f"{span[0]:.1f}-{span[1]:.1f} s", new or "nobody"), changes)


def differences(draft: Draft, before: Sequence[Turn], after: Sequence[Turn]) -> list[Correction]:
    """What makes the turns `after` of those `before`, which are the draft's."""
    labels: dict[str, str] = {}
    for spelling, _ in Counter(turn.person for turn in after).most_common():
        labels.setdefault(name_key(spelling), label_for(draft, spelling))
    old = by_person(before)
    new = by_person(Turn(labels[name_key(one.person)], True, one.start_s, one.end_s, 1) for one in after)
    draft, renamings = draft.fork(), list[Correction]()
    for gone in [label for label in old if label not in new]:
        gained_s = {
            one: shared_s(old[gone], own) - shared_s(old[gone], old.get(one, [])) for one, own in new.items()
        }
        heir = max(gained_s, key=gained_s.__getitem__, default=None)
        # Replaced throughout, so the face goes too.
        if heir and gained_s[heir] >= WHOLE * length_s(old[gone]):
            draft.apply(renaming := naming(draft, gone, heir))
            renamings.append(renaming)
    if renamings:
        old = by_person(draft.timeline().turns())
    sides = (((side, one), *span) for side in (0, 1) for one, own in (old, new)[side].items() for span in own)
    changes: list[Change] = []
    for span, keys in stretches(sides):
        was, now = ({person for own, person in keys if own == side} for side in (0, 1))
        if was != now and span[1] - span[0] > ROUNDING_S:
            changes.append((span, now - was, now & was))
    return [*renamings, _stating(draft, "the edits of turns.rttm", changes)] if changes else renamings


def _stating(draft: Draft, text: str, changes: Sequence[Change]) -> Correction:
    people = sorted({person for _, speakers, others in changes for person in speakers | others})

    def indices(some: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(map(people.index, some)))

    statements = (Statement(*span, indices(speakers), indices(others)) for span, speakers, others in changes)
    return Correction(text, people=tuple(map(draft.anchor, people)), statements=tuple(statements))
