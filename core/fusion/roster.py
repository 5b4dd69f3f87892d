"""Who has been seen or heard in this run. Faces and voices are transient; persons last."""

import msgspec

from lookwho.core.messages.arrays import Floats

MOST_PERSONS = 500
MOST_LOOKS = 6
PLACE_SHARE = 0.15


class Person(msgspec.Struct):
    key: int
    name: str | None = None  # from the gallery
    guest: str | None = None
    named_by_voice: bool = False  # such a name is taken back if more speech tells against it
    looks: dict[int, Floats] = {}  # their face here, by the id of each recent track
    voice: Floats | None = None  # how they sound here: the mean embedding of their speech
    voice_s: float = 0.0
    place: Floats | None = None  # over AZIMUTHS_DEG, where their speech out of view has come from
    azimuth_deg: float | None = None
    placed_tick: int = 0  # when they were last seen or heard there
    present_tick: int = 0
    spoke_tick: int | None = None
    spoken_s: float = 0.0
    speaking: float = 0.0  # the belief of the last tick
    floor: float = 0.0  # the belief that they spoke last, which outlasts a pause

    @property
    def label(self) -> str | None:
        return self.name or self.guest

    def see(self, face: int, look: Floats) -> None:
        self.looks[face] = look
        for oldest in list(self.looks)[:-MOST_LOOKS]:
            del self.looks[oldest]

    def locate(self, place: Floats) -> None:
        self.place = place if self.place is None else self.place + PLACE_SHARE * (place - self.place)

    def hear(self, embedding: Floats, seconds: float, memory_s: float = 30.0) -> None:
        """Older speech fades, since a voice changes as its owner moves about the room."""
        share = seconds / (min(self.voice_s, memory_s) + seconds)
        self.voice = embedding if self.voice is None else self.voice + share * (embedding - self.voice)
        self.voice_s += seconds


class Roster(msgspec.Struct):
    persons: dict[int, Person] = {}
    keys_used: int = 0
    guests_used: int = 0
    aliases: list[tuple[str, str]] = []  # not yet announced
    heirs: dict[int, int] = {}  # for each lately merged key, the key that took it over

    def add(self, tick: int) -> Person:
        if len(self.persons) >= MOST_PERSONS:
            del self.persons[min(self.persons.values(), key=lambda person: person.present_tick).key]
        self.keys_used += 1
        person = self.persons[self.keys_used] = Person(self.keys_used, present_tick=tick)
        return person

    def find(self, key: int) -> Person | None:
        while key in self.heirs:
            key = self.heirs[key]
        return self.persons.get(key)

    def called(self, name: str) -> Person | None:
        return next((person for person in self.persons.values() if person.label == name), None)

    def make_guest(self, person: Person) -> None:
        if person.label is None:
            self.guests_used += 1
            person.guest = f"guest-{self.guests_used}"

    def give_name(self, person: Person, name: str, *, by_voice: bool) -> Person:
        """Returns the one person who now bears the name."""
        bearer = self.called(name)
        if bearer and bearer is not person:
            bearer.named_by_voice &= by_voice
            return self.merge(person, bearer)
        if person.guest and not person.name:
            self.aliases.append((person.guest, name))
        person.name, person.named_by_voice = name, by_voice
        return person

    def take_name_back(self, person: Person) -> None:
        """Their old guest label was announced to be that name, so it is announced again as a new one."""
        earlier, person.guest, person.name, person.named_by_voice = person.guest, None, None, False
        self.make_guest(person)
        if earlier and person.guest:
            self.aliases.append((earlier, person.guest))

    def relabel(self, old: str, new: str | None) -> None:
        """As the user says: a new name, or with None, forget what was learned of them."""
        person = self.called(old)
        if person and new:
            self.aliases += [(old, new)] if person.name else []
            self.give_name(person, new, by_voice=False)
        elif person:
            del self.persons[person.key]

    def merge(self, person: Person, heir: Person) -> Person:
        if person.guest and not person.name and heir.label:
            self.aliases.append((person.guest, heir.label))
        for face, look in person.looks.items():
            heir.see(face, look)
        if person.voice is not None:
            heir.hear(person.voice, person.voice_s)
        if person.azimuth_deg is not None and person.placed_tick >= heir.placed_tick:
            heir.azimuth_deg, heir.placed_tick = person.azimuth_deg, person.placed_tick
        if person.place is not None:
            heir.locate(person.place)
        heir.present_tick = max(heir.present_tick, person.present_tick)
        heir.spoke_tick = max(filter(None, [heir.spoke_tick, person.spoke_tick]), default=None)
        heir.spoken_s += person.spoken_s
        heir.speaking = min(heir.speaking + person.speaking, 1.0)
        heir.floor = min(heir.floor + person.floor, 1.0)
        del self.persons[person.key]
        self.heirs[person.key] = heir.key
        for oldest in list(self.heirs)[:-MOST_PERSONS]:
            del self.heirs[oldest]
        return heir
