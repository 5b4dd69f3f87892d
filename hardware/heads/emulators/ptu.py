"""A PTU-D46 as it leaves the factory, with the commands that a driver needs."""

import re

from lookwho.configs.head import Head as HeadSettings
from lookwho.hardware.heads.motion import Axis

STEP_SECONDS = 185.1428
STEP_DEG = STEP_SECONDS / 3600
LIMITS = {"P": (-3090, 3090), "T": (-907, 604)}
NAMES = {"P": "Pan", "T": "Tilt"}
MIN_SPEED, MAX_SPEED, START_SPEED, ACCELERATION = 31, 2902, 1000, 2000  # in steps
ILLEGAL = "! Illegal Command Entered"


class PtuUnit:
    def __init__(self, *, echo: bool = True, verbose: bool = True) -> None:
        pan, tilt = (Axis(*(n * STEP_DEG for n in (START_SPEED, ACCELERATION, START_SPEED))) for _ in "PT")
        self.axes = pan, tilt
        self._echo, self._verbose = echo, verbose
        self._typed = ""

    def settings(self, port: str) -> HeadSettings:
        return HeadSettings("ptu", port)

    def receive(self, data: bytes) -> bytes:
        said = ""
        for letter in data.decode("latin-1"):
            said += letter if self._echo else ""
            if letter not in " \r\n":
                self._typed = self._typed[-32:] + letter
            elif self._typed:
                said, self._typed = f"{said}{self._obey(self._typed.upper())}\r\n", ""
        return said.encode("latin-1")

    def _obey(self, command: str) -> str:
        if on_axis := re.fullmatch(r"([PT])([A-Z])(-?[0-9]+)?", command):
            letter, item, value = on_axis.groups()
            return self._query(letter, item) if value is None else self._set(letter, item, int(value))
        if command in ("EE", "ED"):
            self._echo = command == "EE"
        elif command in ("FV", "FT"):
            self._verbose = command == "FV"
        elif command == "H":
            for axis in self.axes:
                axis.halt()
        elif command not in ("CI", "I", "LE"):  # the modes that it is always in
            return ILLEGAL
        return "*"

    def _query(self, letter: str, item: str) -> str:
        axis, name = self.axes[letter == "T"], NAMES[letter]
        answers = {
            "P": (round(axis.position / STEP_DEG), f"Current {name} position is {{}}"),
            "R": (STEP_SECONDS, f"{{}} seconds arc per {name} position"),
            "N": (LIMITS[letter][0], f"Minimum {name} position is {{}}"),
            "X": (LIMITS[letter][1], f"Maximum {name} position is {{}}"),
            "L": (MIN_SPEED, f"Minimum {name} speed is {{}} positions/sec"),
            "U": (MAX_SPEED, f"Maximum {name} speed is {{}} positions/sec"),
        }
        if item not in answers:
            return ILLEGAL
        value, sentence = answers[item]
        return f"* {sentence.format(value) if self._verbose else value}"

    def _set(self, letter: str, item: str, value: int) -> str:
        axis, name, (low, high) = self.axes[letter == "T"], NAMES[letter], LIMITS[letter]
        if item == "P" and not low <= value <= high:
            end, limit = ("Maximum", high) if value > high else ("Minimum", low)
            return f"! {end} allowable {name} position is {limit}"
        if item == "S" and value > MAX_SPEED:
            return f"! {name} speed cannot exceed {MAX_SPEED} pos/sec"
        if item == "P":
            axis.target = value * STEP_DEG
        elif item == "S" and value >= MIN_SPEED:
            axis.speed = value * STEP_DEG
        else:
            return ILLEGAL
        return "*"
