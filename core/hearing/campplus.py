"""CAM++: what a stretch of speech sounds like, as 192 numbers."""

import kaldi_native_fbank
import numpy as np

from lookwho.core.arrays import Floats, unit
from lookwho.core.inference import Network
from lookwho.core.models import model_path
from lookwho.core.setup import Setup


class CamPlusPlus:
    def __init__(self, setup: Setup) -> None:
        self._network = Network(model_path("campplus", setup))
        self._options = kaldi_native_fbank.FbankOptions()
        self._options.frame_opts.dither = 0
        self._options.mel_opts.num_bins = 80

    def __call__(self, speech: Floats) -> Floats:
        """A unit vector. Quiet input is raised first, or the filter bank's floor would hide it."""
        level = max(float(np.sqrt(np.mean(np.square(speech)))), 1e-6)
        bank = kaldi_native_fbank.OnlineFbank(self._options)
        bank.accept_waveform(self._options.frame_opts.samp_freq, (speech * (0.1 / level)).tolist())
        frames = np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)])
        return unit(self._network(x=(frames - frames.mean(axis=0))[None])[0][0])
