"""Joins audio tracks, each with its own rate and timestamps, into the channels of one sound."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from lookwho.configs.rig import Microphones
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, block_at, block_start_s
from lookwho.core.messages.inputs import Sound
from lookwho.core.pipeline.blocks import SoundCutter
from lookwho.hardware.media.tracks import AudioTrack, MediaTrack, TimedSound


class TrackMerger:
    def __init__(self, tracks: Sequence[AudioTrack], patience_s: float) -> None:
        """A track that falls `patience_s` behind another has paused or ended, and is silent."""
        self._tracks, self._patience_s = tracks, patience_s
        self._cutters: dict[MediaTrack, SoundCutter] = {}
        self._blocks: dict[MediaTrack, deque[Sound]] = {track: deque() for track in tracks}
        self._end_s = 0.0

    def push(self, track: MediaTrack, sound: TimedSound) -> Iterator[TimedSound]:
        if not self._cutters:  # reading may begin anywhere
            first_tick = max(block_at(sound.time_s - self._patience_s), 0)
            self._cutters = {
                one: SoundCutter(Microphones(), first_tick, as_wired=True) for one in self._tracks
            }
        self._blocks[track] += self._cutters[track].push(*sound)
        self._end_s = max(self._end_s, sound.time_s + sound.samples.shape[1] / sound.rate_hz)
        for one, cutter in self._cutters.items():
            self._blocks[one] += cutter.advance(sound.time_s - self._patience_s)
        return self._joined()

    def finish(self) -> Iterator[TimedSound]:
        for one, cutter in self._cutters.items():
            self._blocks[one] += cutter.finish(block_at(self._end_s))
        return self._joined()

    def _joined(self) -> Iterator[TimedSound]:
        while self._cutters and all(self._blocks.values()):
            blocks = [waiting.popleft() for waiting in self._blocks.values()]
            if any(block.samples is not None for block in blocks):
                parts = [
                    np.zeros((track.channels, BLOCK_SAMPLES), np.float32)
                    if block.samples is None
                    else block.samples
                    for track, block in zip(self._tracks, blocks, strict=True)
                ]
                yield TimedSound(np.concatenate(parts), RATE_HZ, block_start_s(blocks[0].tick))
