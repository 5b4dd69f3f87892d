"""Where people were last seen, and what that says about a voice that is heard both in front and behind."""

from collections.abc import Sequence

from lookwho.core.geometry import Bearing, wrap_deg

MAX_PLACES = 64
SAME_PLACE_DEG = 14.0
BEHIND_DEG = 105.0  # nearer to the side, a voice and its mirror image are one
CONFUSED_DEG = 4.0  # a mirror image this near someone in front cannot be told from them
UNTRIED_MISS_DEG = 2.5
LEAST_MISS_DEG = 1.5


class Places:
    def __init__(self) -> None:
        self.of: dict[str, Bearing] = {}
        self._miss_deg = UNTRIED_MISS_DEG

    def see(self, person: str, bearing: Bearing) -> None:
        self.of.pop(person, None)
        self.of[person] = bearing
        if len(self.of) > MAX_PLACES:
            del self.of[next(iter(self.of))]

    def missed(self, miss_deg: float) -> None:
        """Learn how far from their voices people are found: some rooms and rigs mislead the ears."""
        self._miss_deg += 0.5 * (min(miss_deg, SAME_PLACE_DEG) - self._miss_deg)

    def too_far(self, miss_deg: float) -> bool:
        """Whether a voice this far from a person is more than the ears' usual error."""
        return miss_deg > 2.5 * max(self._miss_deg, LEAST_MISS_DEG)

    def near(self, azimuth_deg: float) -> tuple[float, str | None]:
        """How far away the nearest person is, and who that is; nobody if the place is not theirs."""
        away_deg, person = min(
            ((apart(at, azimuth_deg), who) for who, at in self.of.items()), default=(180, "")
        )
        return away_deg, person if away_deg < SAME_PLACE_DEG else None

    def behind(self, images_deg: Sequence[float]) -> str | None:
        """Who fits a voice's second image so much better than the person at its first that it is theirs."""
        if len(images_deg) < 2:
            return None
        (front_deg, in_front), (back_deg, person) = map(self.near, images_deg)
        return person if in_front and self.too_far(front_deg - 2 * back_deg) else None

    def confused(self, pan_deg: float) -> bool:
        """Whether microphones that face this way hear two people in one place, as at a round table."""
        behind = (at for at in self.of.values() if apart(at, pan_deg) > BEHIND_DEG)
        return any(self.near(2 * pan_deg + 180 - at.azimuth_deg)[0] < CONFUSED_DEG for at in behind)


def apart(bearing: Bearing, azimuth_deg: float) -> float:
    return abs(wrap_deg(bearing.azimuth_deg - azimuth_deg))
