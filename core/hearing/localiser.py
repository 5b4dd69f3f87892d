"""The stage that hears: is there speech, and from where."""

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.geometry import AZIMUTHS_DEG
from lookwho.core.hearing.channels import Leveller, Mixer, usable_pairs
from lookwho.core.hearing.clipping import declipped
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Engine, Inputs
from lookwho.core.sight.lips.choice import lips_sound


class Localiser:
    def __init__(self, setup: Setup, engine: Engine) -> None:
        self._microphones = len(setup.rig.microphones.positions_m)
        self._mixer = Mixer(spaced=self._microphones > 1)
        self._leveller = Leveller()
        self._detector = engine.speech_detector()
        self._finder = engine.direction_finder() if self._microphones > 1 else None
        self._lips_sound = lips_sound(setup)
        self._after_speech = False

    def step(self, inputs: Inputs) -> list[Hearing]:
        sound = inputs.one(Sound)
        if sound is None or sound.samples is None or sound.lost_s > TICK_S - 1e-3:
            return [Hearing(inputs.tick, own_voice=sound is not None and sound.own_voice)]
        samples = declipped(np.nan_to_num(sound.samples, posinf=0, neginf=0))
        mono = self._leveller(mixed := self._mixer(samples), after_speech=self._after_speech)
        gain = float(mono.std() / (mixed.std() + 1e-9)) or 1.0
        speech = self._detector(mono)
        self._after_speech = bool(speech.max() > 0.5)
        lips, articulation = self._lips_sound(mono) if self._lips_sound else (None, None)
        direction = self._direction(samples, speech)
        return [Hearing(inputs.tick, speech, direction, mono, lips, sound.own_voice, articulation, gain)]

    def _direction(self, samples: Floats, speech: Floats) -> Floats | None:
        if self._finder is None or len(samples) == 1:
            return None
        if len(samples) != self._microphones:
            raise BadInput(
                f"the sound has {len(samples)} channels but the rig has {self._microphones} microphones: "
                "set `channels` or `positions_m` under [microphones]"
            )
        direction = self._finder(samples, speech)
        return direction if usable_pairs(samples).any() else np.zeros_like(AZIMUTHS_DEG)
