"""Cuts timestamped sound and pictures into blocks. Files, devices and the push API all go through here.

Both cutters give every block once, in order, as soon as it is complete. Times are seconds from the start.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import soxr

from lookwho.configs.rig import MAX_CHANNELS, Microphones
from lookwho.core.errors import BadInput
from lookwho.core.hearing.channels import Polarity
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    FRAME_S,
    RATE_HZ,
    TICK_S,
    block_end_s,
    block_start_s,
)
from lookwho.core.messages.inputs import Frames, Sound

if TYPE_CHECKING:  # a process that only listens need not load OpenCV
    from lookwho.core.sight.picture import Picture

RATES_HZ = (4_000, 384_000)
JITTER_S = 0.03  # timestamps that differ from the count of samples by less are rounding, not a gap
PLAYBACK_RMS = 0.003  # -50 dB: a playback channel is digital, so its silence is far below this
HOLD_S = 1.0  # how long a picture stands in for later ones
# A frame takes the last picture up to just short of its middle, where rounding would flip the choice.
REACH_S = 0.44 * FRAME_S


def last_tick(duration_s: float) -> int:
    """The tick of an input's last event. Containers round times to a millisecond."""
    return max(math.ceil((duration_s - 0.002) / TICK_S), 0)


def microphone_channels(count: int, microphones: Microphones) -> list[int]:
    """Which of an input's channels are microphones."""
    if not 1 <= count <= MAX_CHANNELS:
        raise BadInput(f"the sound has {count} channels; the limit is {MAX_CHANNELS}")
    if count == 1:
        return [0]
    playback = microphones.playback_channel
    chosen = list(microphones.channels) or [channel for channel in range(count) if channel != playback]
    if (highest := max(*chosen, playback or 0)) >= count:
        raise BadInput(f"the rig names channel {highest}, but the sound has channels 0 to {count - 1}")
    if len(chosen) > 1 and len(microphones.positions_m) not in (0, len(chosen)):
        raise BadInput(
            f"the sound has {len(chosen)} microphone channels, but the rig has "
            f"{len(microphones.positions_m)} positions_m: name the right ones in microphones.channels"
        )
    return chosen


def _resampler(rate_hz: float, channels: int) -> soxr.ResampleStream:
    """To `RATE_HZ`, samples x channels."""
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise BadInput(f"a sample rate of {rate_hz} Hz is outside {RATES_HZ[0]} to {RATES_HZ[1]} Hz")
    return soxr.ResampleStream(rate_hz, RATE_HZ, channels, quality="MQ")  # 16 bits, with less delay


class SoundCutter:
    """Gaps become silence and count in `lost_s`. A block with no sample at all has `samples` None.

    Unless `as_wired`, an inverted channel is turned over, so that every reader may average the channels.
    """

    def __init__(self, microphones: Microphones, first_tick: int = 0, *, as_wired: bool = False) -> None:
        self.tick = first_tick  # of the next block
        self._microphones = microphones
        self._polarity = None if as_wired else Polarity(spaced=len(microphones.positions_m) > 1)
        self._shape = (0.0, 0)  # the input's rate and channels
        self._rows: list[int] = []  # the microphones' channels, then the playback channel
        self._has_playback = False
        self._resampler: soxr.ResampleStream | None = None  # of the current unbroken stretch
        self._next_s: float | None = None  # where the input has got to
        self._block: Floats = np.zeros((0, 0), np.float32)
        self._filled = self._heard = self._lost = self._skip = 0
        self._was_playing = False

    def push(self, samples: Floats, rate_hz: float, time_s: float | None = None) -> list[Sound]:
        """`samples` is channels x samples, all of the input's channels, and begins at `time_s`.

        Without `time_s` it follows what came before. Sound for a time that is already past is left out.
        """
        if time_s is not None:
            start_s = time_s - self._microphones.delay_s
        else:
            start_s = -self._microphones.delay_s if self._next_s is None else self._next_s
        blocks = []
        jumped = self._next_s is None or abs(start_s - self._next_s) > JITTER_S
        if jumped or self._resampler is None or self._shape != (rate_hz, len(samples)):
            blocks = self._begin(start_s, rate_hz, len(samples))
        assert self._resampler is not None and self._next_s is not None
        self._next_s += samples.shape[1] / rate_hz
        chosen = np.ascontiguousarray(samples[self._rows].T, np.float32)
        if not np.isfinite(chosen).all():
            chosen = np.nan_to_num(chosen, posinf=1, neginf=-1)
        return blocks + self._write(chosen if rate_hz == RATE_HZ else self._resampler.resample_chunk(chosen))

    def advance(self, time_s: float) -> list[Sound]:
        """Stop waiting: give every block that ends by `time_s`, counting what is missing as lost."""
        return self._close(time_s, lost=self._next_s is not None)

    def finish(self, tick: int) -> list[Sound]:
        """The input has ended: the remaining blocks up to and including `tick`."""
        return [sound for sound in self._close(block_end_s(tick), lost=False) if sound.tick <= tick]

    def _close(self, time_s: float, *, lost: bool) -> list[Sound]:
        blocks = []
        while block_end_s(self.tick) <= time_s + 1e-6:
            blocks += self._flush() or self._pad(BLOCK_SAMPLES - self._filled, lost=lost)
        return blocks

    def _begin(self, start_s: float, rate_hz: float, channels: int) -> list[Sound]:
        rows = microphone_channels(channels, self._microphones)
        blocks = self._flush()
        playback = self._microphones.playback_channel if channels > 1 else None
        self._has_playback = playback is not None
        self._rows = rows if playback is None else [*rows, playback]
        if len(self._block) != len(self._rows):
            self._block = np.zeros((len(self._rows), BLOCK_SAMPLES), np.float32)
        self._resampler = _resampler(rate_hz, len(self._rows))
        self._shape = rate_hz, channels
        ahead = round((start_s - block_start_s(self.tick)) * RATE_HZ) - self._filled
        self._skip = max(-ahead, 0)
        blocks += self._pad(ahead, lost=self._next_s is not None)
        self._next_s = start_s
        return blocks

    def _flush(self) -> list[Sound]:
        stream, self._resampler = self._resampler, None
        if stream is None or self._shape[0] == RATE_HZ:
            return []
        return self._write(stream.resample_chunk(np.zeros((0, len(self._rows)), np.float32), last=True))

    def _write(self, samples: Floats) -> list[Sound]:
        samples, self._skip = samples[self._skip :], max(self._skip - len(samples), 0)
        blocks = []
        while count := min(len(samples), BLOCK_SAMPLES - self._filled):
            self._block[:, self._filled : self._filled + count] = samples[:count].T
            samples = samples[count:]
            self._heard += count
            blocks += self._move(count)
        return blocks

    def _pad(self, missing: int, *, lost: bool) -> list[Sound]:
        blocks = []
        while (count := min(missing, BLOCK_SAMPLES - self._filled)) > 0:
            missing -= count
            self._lost += count * lost
            blocks += self._move(count)
        return blocks

    def _move(self, count: int) -> list[Sound]:
        self._filled += count
        if self._filled < BLOCK_SAMPLES:
            return []
        block = np.clip(self._block, -1, 1)
        playing = self._has_playback and float(np.sqrt(np.mean(block[-1] ** 2))) > PLAYBACK_RMS
        microphones = block[:-1] if self._has_playback else block
        microphones = self._polarity(microphones) if self._polarity else microphones
        # The room still rings with the robot's voice in the block after it stops.
        own_voice = playing or self._was_playing
        sound = Sound(self.tick, microphones if self._heard else None, self._lost / RATE_HZ, own_voice)
        self._block.fill(0)
        self._filled = self._heard = self._lost = 0
        self._was_playing = playing
        self.tick += 1
        return [sound]


class FrameCutter:
    """Picks a picture for each frame of a block, whatever the source's rate, and keeps no others."""

    def __init__(self, first_tick: int = 0) -> None:
        self.tick = first_tick  # of the next block
        self.dropped = 0  # a device adds what it lost; it goes out with the next block
        self._latest: Picture | None = None
        self._latest_s = -math.inf
        self._chosen: list[Picture | None] = []

    def push(self, picture: Picture, time_s: float) -> list[Frames]:
        """A picture older than the last one is left out."""
        if time_s < self._latest_s:
            return []
        blocks = self.advance(time_s)
        self._latest, self._latest_s = picture, time_s
        return blocks

    def advance(self, time_s: float) -> list[Frames]:
        """Stop waiting: no picture from before `time_s` will come. Gives every block that ends by then."""
        blocks = []
        while (frame_s := block_start_s(self.tick) + len(self._chosen) * FRAME_S) + REACH_S < time_s:
            self._chosen.append(self._latest if frame_s - self._latest_s <= HOLD_S else None)
            if len(self._chosen) == BLOCK_FRAMES:
                blocks.append(Frames(self.tick, _filled(self._chosen), self.dropped))
                self.tick, self.dropped, self._chosen = self.tick + 1, 0, []
        return blocks

    def finish(self, tick: int) -> list[Frames]:
        """The input has ended: the remaining blocks up to and including `tick`."""
        return self.advance(block_end_s(tick))


def _filled(chosen: list[Picture | None]) -> tuple[Picture, ...]:
    """Frames without a picture take the nearest that has one."""
    present = [(index, picture) for index, picture in enumerate(chosen) if picture is not None]
    if not present:
        return ()
    return tuple(min(present, key=lambda pair: abs(pair[0] - index))[1] for index in range(len(chosen)))
