"""Who takes part in the demo, and from which clips they are enrolled."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import clean_name
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.messages.setup import Setup
from lookwho.hardware.cast import PEOPLE_DIR, STRANGER, TALKERS_DIR
from lookwho.hardware.room.talkers import Talker, read_talkers
from lookwho.people.enrolment import enrol, people_in

log = logging.getLogger(__name__)

MOST_PEOPLE = 5
ENROLMENT_CLIPS = 3


class Participants(NamedTuple):
    talkers: list[Talker]
    enrolment: dict[str, list[Path]]  # a talker who is not here is a stranger
    synthetic: bool = False


def built_in_participants(*, stranger: bool) -> Participants:
    talkers = [talker for talker in read_talkers(TALKERS_DIR) if stranger or talker.name != STRANGER]
    return Participants(talkers, people_in(PEOPLE_DIR), synthetic=True)


def participants_in(folder: Path) -> Participants:
    """Up to half of each person's clips are for enrolment, and are not played in the room."""
    found = read_talkers(folder)
    if len(found) < 2:
        raise BadInput(f"{folder} holds one person's clips, and a conversation takes two")
    talkers, enrolment = [], {}
    for talker in found[:MOST_PEOPLE]:
        name, clips = clean_name(talker.name), sorted({phrase.path for phrase in talker.phrases})
        if kept := clips[: min(len(clips) // 2, ENROLMENT_CLIPS)]:
            enrolment[name] = kept
        phrases = tuple(phrase for phrase in talker.phrases if phrase.path not in kept)
        rests = tuple(rest for rest in talker.rests if rest.path not in kept) or talker.rests
        talkers.append(dataclasses.replace(talker, name=name, phrases=phrases, rests=rests))
    return Participants(talkers, enrolment)


def enrolled(participants: Participants, gallery: Path, setup: Setup) -> Setup:
    for outcome in enrol(participants.enrolment, gallery, setup):
        if outcome.refusal:
            log.warning("not enrolled from %s", outcome.refusal)
    return replace(setup, enrolled=load_enrolled(gallery, setup))
