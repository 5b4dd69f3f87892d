"""What a page or a program may ask of a run. Each order is one call of the API."""

import msgspec

from lookwho.live import Live
from lookwho.people.naming import Named


class Base(msgspec.Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Name(Base):
    person: str
    name: str


class Rename(Base):
    person: str
    name: str


class Forget(Base):
    person: str


class Point(Base):
    azimuth_deg: float
    elevation_deg: float = 0.0


class Hold(Base):
    pass


class Release(Base):
    pass


Order = Name | Rename | Forget | Point | Hold | Release
DECODER: msgspec.json.Decoder[Order] = msgspec.json.Decoder(Order)


def obey(order: Order, run: Live) -> Named | None:
    match order:
        case Name():
            return run.people.name(order.person, order.name)
        case Rename():
            run.people.rename(order.person, order.name)
        case Forget():
            run.people.forget(order.person)
        case Point():
            run.point(order.azimuth_deg, order.elevation_deg)
        case Hold():
            run.hold()
        case Release():
            run.release()
    return None
