"""CAM++: what a stretch of speech sounds like, as 192 numbers."""

from pathlib import Path

import kaldi_native_fbank
import numpy as np

from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.setup import Setup
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import derived_path

LONGEST_S = 2.0


class CamPlusPlus:
    def __init__(self, setup: Setup) -> None:
        self._network = Network(derived_path("campplus", "short-1.onnx", setup, _for_short_speech))
        self._options = kaldi_native_fbank.FbankOptions()
        self._options.frame_opts.dither = 0
        self._options.mel_opts.num_bins = 80

    def __call__(self, speech: Floats) -> Floats:
        """A unit vector, for speech of up to LONGEST_S."""
        # Quiet input is raised first, or the filter bank's floor would hide it.
        level = max(float(np.sqrt(np.mean(np.square(speech)))), 1e-6)
        bank = kaldi_native_fbank.OnlineFbank(self._options)
        bank.accept_waveform(self._options.frame_opts.samp_freq, (speech * (0.1 / level)).tolist())
        frames = np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)])
        return unit(self._network(x=(frames - frames.mean(axis=0))[None])[0][0])


def _for_short_speech(path: Path) -> bytes:
    """The network with its pooling over 2 s segments cut out, which is two thirds of its nodes.

    Each layer adds the mean of all frames to the mean of each segment. With one segment they are the same.
    """
    import onnx

    model = onnx.load(path)
    maker = {output: node for node in model.graph.node for output in node.output}
    for node in model.graph.node:
        makers = [maker[name].op_type for name in node.input if name in maker]
        if node.op_type == "Add" and makers == ["ReduceMean", "Slice"]:
            node.input[1] = node.input[0]
    needed = {output.name for output in model.graph.output}
    for index in reversed(range(len(model.graph.node))):
        if needed.isdisjoint(model.graph.node[index].output):
            del model.graph.node[index]
        else:
            needed.update(model.graph.node[index].input)
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())
