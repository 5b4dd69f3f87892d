"""The `[attention]` table of the settings."""

from lookwho.configs.section import Positive, Section


class Attention(Section, frozen=True):
    turn_after_s: Positive = 0.2  # how much speech draws the head to someone who starts in a pause
    interruption_s: Positive = 0.8  # and to someone who cuts in, counted from the other's last word
    return_after_s: Positive = 3.0  # how long the head waits where it heard a voice but finds no face
    deadband_deg: Positive = 2.0  # a face this near the centre is left alone
    prefer_facing: bool = False  # someone seen turned away must speak for `interruption_s` to draw the head
