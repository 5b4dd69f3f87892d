"""Naming, renaming and forgetting people while a run goes on."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lookwho.core.errors import BadInput, Failure
from lookwho.core.gallery.changes import Change, Enrolment, changes_between, enrolments_in, file_stamp
from lookwho.core.gallery.names import clean_name, is_guest, name_key
from lookwho.core.gallery.sample import Sample
from lookwho.core.gallery.store import Gallery
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryHistory, Verdict
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.people.guest_buffer import GuestBuffer, GuestMedia

NOBODY: Change = ("", None)  # hands over the gallery as it is now, and changes no label

log = logging.getLogger(__name__)


class Named(NamedTuple):
    """What the gallery gained. Both are zero in a run without one."""

    name: str
    faces: int = 0
    speech_s: float = 0.0


class NameTaken(BadInput):
    """Someone has the name, and the caller has not said that the guest is that person."""

    def __init__(self, guest: str, name: str) -> None:
        super().__init__(
            f"there is already someone called {name}: choose another name, or add {guest} to them"
        )
        self.name = name


class People:
    """Keeps the run and its gallery in step. Each call may take seconds, and come from any thread."""

    def __init__(self, setup: Setup, gallery: Path | None, send: Callable[[str, Message], object]) -> None:
        """`gallery` is the file that `setup.enrolled` came from. Without one, names last for the run."""
        self.gallery = gallery
        self.names = tuple(sorted(setup.enrolled.names, key=name_key))  # of everyone who is no guest
        self.guests = GuestBuffer(setup.rig.microphones)
        self._setup, self._send = setup, send
        self._history = GalleryHistory(0, setup.enrolled, ())
        self._lock = threading.Lock()
        self._stamp: tuple[int, ...] | None = None
        self._follower = threading.Thread()  # reading prints may load a model, or wait for a writer
        stored = enrolments_in(gallery) if gallery else {}
        self._stored: dict[str, Enrolment | None] = {name: stored.get(name) for name in self.names}

    def note(self, message: Message) -> None:
        """Takes the run's messages, or at least those of the kinds in `GuestBuffer.hears`. It never waits."""
        if request := self.guests.note(message):
            self._send("camera", request)
        may_look = isinstance(message, Verdict) and not self._follower.is_alive()
        if may_look and self.gallery and (stamp := file_stamp(self.gallery)) != self._stamp:
            self._stamp = stamp
            self._follower = threading.Thread(target=self._follow, name="gallery")
            self._follower.start()

    def name(
        self, guest: str, name: str, *, add: bool = False, cancelled: Callable[[], bool] = lambda: False
    ) -> Named:
        """Enrols a guest from what was just seen and heard. `add` says that they are someone known already.

        `cancelled` is asked at the last moment before anything is kept.
        """

        def confirm() -> None:
            if cancelled():
                raise Failure(f"naming {guest} was cancelled, and nothing was stored")

        with self._lock:
            self._catch_up()
            guest, name = name_key(guest), clean_name(name)
            media = self.guests.of(guest)
            if media is None:
                raise BadInput(f"no guest is called {guest!r} now")
            name = self._free_for(guest, name, add=add)
            if self.gallery:
                sample = self._enrol(guest, name, media, self.gallery, confirm)
                self._catch_up((guest, name))
            else:
                sample = Sample.of()
                confirm()
                self._announce(guest, name)
            return Named(name, len(sample.faces), round(sample.speech_s, 1))

    def rename(self, name: str, new_name: str) -> None:
        with self._lock:
            self._catch_up()
            name, new_name = self._known(name), clean_name(new_name)
            if (bearer := self._spelling(new_name)) not in (None, name):
                raise BadInput(f"there is already someone called {bearer}")
            if self.gallery:
                with Gallery(self.gallery) as gallery:
                    gallery.rename(name, new_name)
                self._catch_up()
            elif new_name != name:
                self._announce(name, new_name)

    def forget(self, name: str) -> None:
        """Erases a person from the gallery, or a guest from memory. If they stay they become a new guest."""
        with self._lock:
            self._catch_up()
            if is_guest(name):
                if not self.guests.has_met(name_key(name)):
                    raise BadInput(f"no guest is called {name!r} now")
                self._announce(name_key(name), None)
            elif self.gallery:
                name = self._known(name)
                with Gallery(self.gallery) as gallery:
                    gallery.forget(name)
                self._catch_up()
            else:
                self._announce(self._known(name), None)

    def _spelling(self, name: str) -> str | None:
        key = name_key(name)
        return next((known for known in self.names if name_key(known) == key), None)

    def _known(self, name: str) -> str:
        if spelling := self._spelling(name):
            return spelling
        raise BadInput(f"nobody called {name!r} is enrolled")

    def _free_for(self, guest: str, name: str, *, add: bool) -> str:
        """The spelling that the guest is to get, if they may have the name."""
        bearer = self._known(name) if add else self._spelling(name)
        if bearer and self.guests.seen_together(guest, bearer):
            raise BadInput(f"{guest} and {bearer} were in view together: choose another name")
        if bearer and not add:
            raise NameTaken(guest, bearer)
        return bearer or name

    def _follow(self) -> None:
        try:
            with self._lock:
                self._catch_up()
        except (Failure, OSError) as error:
            log.warning("%s; the run keeps the people whom it knows", error)

    def _catch_up(self, *named: Change) -> None:
        """Tells the run what has changed in the gallery, whoever changed it, and which guest was `named`."""
        if not self.gallery or ((stored := enrolments_in(self.gallery)) == self._stored and not named):
            return
        from lookwho.core.gallery.prints import load_enrolled

        enrolled = load_enrolled(self.gallery, self._setup) if stored else Enrolled()
        self._history = replace(self._history, enrolled=enrolled)
        for change in [*changes_between(self._stored, stored), *named] or [NOBODY]:
            self._announce(*change)
        self._stored, self.names = dict(stored), tuple(sorted(stored, key=name_key))

    def _announce(self, old: str, new: str | None) -> None:
        self._history = replace(self._history, changes=(*self._history.changes, (old, new)))
        self.names = tuple(sorted({*self.names} - {old} | ({new} if new else set()), key=name_key))
        self.guests.relabel(old, new)
        self._send("fusion", self._history)

    def _enrol(
        self, guest: str, name: str, media: GuestMedia, path: Path, confirm: Callable[[], None]
    ) -> Sample:
        from lookwho.core.gallery.prints import enrolled_in
        from lookwho.people.enrolment import Enroller

        enroller = Enroller(self._setup)
        candidate = enroller.salvage(media)
        if not candidate.sample.faces + candidate.sample.speech:
            raise BadInput(f"{guest} has been neither seen nor heard well enough yet: try again in a moment")
        with Gallery(path, create=True) as gallery, gallery.database.transaction(write=True):
            if (name in gallery) != (name in self.names):
                raise BadInput(f"another program has just changed {name} in the gallery: try again")
            ((sample, misfit),) = enroller.compare(gallery, name, [candidate])
            if sample is None:
                raise BadInput(f"{name} is enrolled with another {misfit}: choose another name for {guest}")
            gallery.add(name, sample)
            enrolled_in(gallery, self._setup)  # the slow part, done while the user can still cancel
            confirm()
        return sample
