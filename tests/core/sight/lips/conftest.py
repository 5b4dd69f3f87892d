import functools
import json
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest

from lookwho.core.sight.yunet import YuNet


class Sentence(NamedTuple):
    frames: list
    boxes: list
    mono: np.ndarray
    speaking: np.ndarray


@pytest.fixture(scope="session")
def sentence(data, setup):
    """`sentence("s1", 0)` is that talker's first clip: 14 blocks."""
    detect = YuNet(setup)

    @functools.cache
    def read(person, index):
        path = sorted((data / "talkers" / person).glob("*.mp4"))[index]
        with av.open(path) as file:
            frames = [frame.to_ndarray(format="gray") for frame in file.decode(video=0)][:70]
        with av.open(path) as file:
            resample = av.AudioResampler("flt", "mono", 16000).resample
            mono = np.concatenate(
                [part.to_ndarray()[0] for f in file.decode(audio=0) for part in resample(f)]
            )
        ((start_s, end_s), *_) = json.loads(path.with_suffix(".json").read_text())["speech"]
        times_s = (np.arange(70) + 0.5) * 0.04
        box = detect(cv2.cvtColor(frames[35], cv2.COLOR_GRAY2BGR))[0].box
        return Sentence(frames, [box] * 70, mono[: 70 * 640], (times_s > start_s) & (times_s < end_s))

    return read


@pytest.fixture(scope="session")
def scores():
    """Each frame's log odds through the parts that `setup` selects; NaN where there are none."""
    from lookwho.core.sight.lips.choice import lip_reader, lips_sound

    def run(setup, frames, boxes, mono=None, reads=lambda block: True):
        reader, encode = lip_reader(setup), lips_sound(setup)
        result = np.full(len(frames), np.nan)
        for block in range(len(frames) // 5):
            at = slice(5 * block, 5 * block + 5)
            sound = None if mono is None else encode(mono[3200 * block : 3200 * (block + 1)])[0]
            reader.watch(frames[at], boxes[at], sound)
            if reads(block) and (log_odds := reader.read()) is not None:
                result[at] = log_odds
        return result

    return run
