"""Gives each group of a new clustering its label, so that labels stay put unless the evidence moves."""

from collections import Counter, defaultdict

import msgspec

from lookwho.core.gallery.names import is_guest
from lookwho.core.identity.grouping import Grouping
from lookwho.core.identity.units import LOOK_WEIGHT, TALK_S

TAKE_BACK = 0.05  # how far a match must fall below its threshold to lose the name
FACE_S = 10.0  # when a person is split, their face holds the label as firmly as this much talk
WHOLE = 0.8  # a label has merged into another when this share of it has


class Labeller(msgspec.Struct):
    guests: int = 0
    given: list[str] = []  # the names that the user gave during the run, which need no match

    def new_guest(self) -> str:
        self.guests += 1
        return f"guest-{self.guests}"

    def carry(self, grouping: Grouping) -> tuple[dict[int, str], list[tuple[str, str]]]:
        """The label of each group that has one, and the aliases of the guests that have merged."""
        clustering = grouping.clustering
        votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
        talk_s: defaultdict[str, float] = defaultdict(float)
        for unit, group in zip(clustering.units, clustering.group.tolist(), strict=True):
            if unit.label:
                votes[unit.label][group] += 1 + round(
                    10 * (unit.sums[TALK_S] + FACE_S * (unit.sums[LOOK_WEIGHT] > 0))
                )
                talk_s[unit.label] += unit.sums[TALK_S]
        heirs = {label: counts.most_common(1)[0][0] for label, counts in votes.items()}
        labels = {group: label for label, group in heirs.items() if label in self.given}
        for group, match in grouping.matches.items():
            slack = TAKE_BACK * (heirs.get(match.name) == group)
            if match.margin + slack >= 0 and match.name not in labels.values():
                labels.setdefault(group, match.name)
        aliases = []
        for guest in sorted(filter(is_guest, heirs), key=lambda label: (-talk_s[label], len(label), label)):
            label = labels.setdefault(heirs[guest], guest)
            if label != guest and votes[guest][heirs[guest]] >= WHOLE * votes[guest].total():
                aliases.append((guest, label))
        # Whoever has lost a name is still someone.
        labels |= {group: self.new_guest() for group in sorted(set(heirs.values()) - set(labels))}
        return labels, aliases
