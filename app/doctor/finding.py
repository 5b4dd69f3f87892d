"""What a check concludes."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from lookwho.configs.rig import Rig

# "corrected" is put right in the rig; a "fault" is for the user to mend; "unknown" could not be checked.
State = Literal["ok", "corrected", "fault", "unknown"]


class Finding(NamedTuple):
    state: State
    text: str
    rig: Rig | None = None  # with the correction


def amended(rig: Rig, table: Literal["camera", "microphones", "head"], **values: object) -> Rig:
    return replace(rig, **{table: replace(getattr(rig, table), **values)})
