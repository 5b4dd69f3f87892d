"""Naming, renaming and forgetting people while a run goes on."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import clean_name, is_guest, name_key
from lookwho.core.gallery.sample import Sample
from lookwho.core.gallery.store import Gallery
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryHistory
from lookwho.core.messages.setup import Setup
from lookwho.people.guest_buffer import GuestBuffer, GuestMedia


class Named(NamedTuple):
    """What the gallery gained. Both are zero in a run without one."""

    name: str
    faces: int = 0
    speech_s: float = 0.0


class People:
    """Changes the gallery and the run together. Each call may take seconds, and come from any thread."""

    def __init__(self, setup: Setup, gallery: Path | None, send: Callable[[str, Message], object]) -> None:
        """`gallery` is the file that `setup.enrolled` came from. Without one, names last for the run."""
        self.gallery = gallery
        self.names = tuple(sorted(setup.enrolled.names, key=name_key))  # of everyone who is no guest
        self.guests = GuestBuffer(setup.rig.microphones)
        self._setup, self._send = setup, send
        self._history = GalleryHistory(0, setup.enrolled, ())
        self._lock = threading.Lock()

    def note(self, message: Message) -> None:
        """Takes the run's messages, or at least those of the kinds in `GuestBuffer.hears`."""
        if request := self.guests.note(message):
            self._send("camera", request)

    def name(self, guest: str, name: str) -> Named:
        """Enrols a guest from what was just seen and heard. A name that is enrolled gains the samples."""
        with self._lock:
            guest, name = name_key(guest), clean_name(name)
            name = self._spelling(name) or name
            media = self.guests.of(guest)
            if media is None:
                raise BadInput(f"no guest is called {guest!r} now")
            sample = self._enrol(guest, name, media, self.gallery) if self.gallery else Sample.of()
            self._announce(guest, name)
            return Named(name, len(sample.faces), round(sample.speech_s, 1))

    def rename(self, name: str, new_name: str) -> None:
        with self._lock:
            name, new_name = self._known(name), clean_name(new_name)
            if (bearer := self._spelling(new_name)) not in (None, name):
                raise BadInput(f"there is already someone called {bearer}")
            if new_name == name:
                return
            if self.gallery:
                with Gallery(self.gallery) as gallery:
                    gallery.rename(name, new_name)
            self._announce(name, new_name)

    def forget(self, name: str) -> None:
        """Erases a person from the gallery, or a guest from memory. If they stay they become a new guest."""
        with self._lock:
            name = name_key(name) if is_guest(name) else self._known(name)
            if self.gallery and not is_guest(name):
                with Gallery(self.gallery) as gallery:
                    if name in gallery:
                        gallery.forget(name)
            self._announce(name, None)

    def _spelling(self, name: str) -> str | None:
        key = name_key(name)
        return next((known for known in self.names if name_key(known) == key), None)

    def _known(self, name: str) -> str:
        if spelling := self._spelling(name):
            return spelling
        raise BadInput(f"nobody called {name!r} is enrolled")

    def _announce(self, old: str, new: str | None) -> None:
        enrolled = self._history.enrolled
        if self.gallery and self.gallery.exists():
            from lookwho.core.gallery.prints import load_enrolled

            enrolled = load_enrolled(self.gallery, self._setup)
        self._history = GalleryHistory(0, enrolled, (*self._history.changes, (old, new)))
        names = {*self.names, *enrolled.names} - {old} | ({new} if new else set())
        self.names = tuple(sorted(names, key=name_key))
        self.guests.drop(old)
        self._send("fusion", self._history)

    def _enrol(self, guest: str, name: str, media: GuestMedia, path: Path) -> Sample:
        from lookwho.people.enrolment import Enroller

        enroller = Enroller(self._setup)
        candidate = enroller.salvage(media)
        sample = candidate.sample
        if not sample.faces + sample.speech:
            raise BadInput(f"{guest} has been neither seen nor heard well enough yet: try again in a moment")
        with Gallery(path, create=True) as gallery:
            if name in gallery and gallery.spelling(name) != name:
                raise BadInput(f"{gallery.spelling(name)} was enrolled meanwhile: spell the name in that way")
            if enroller.misfits(gallery, name, [candidate]):
                raise BadInput(f"{name} is enrolled with another face: choose another name for {guest}")
            gallery.add(name, sample)
        return sample
