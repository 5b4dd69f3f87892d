import av
import pytest
from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.core.formats.config import read_config
from lookwho.core.wiring import build_stage


@pytest.fixture(scope="package")
def scene_setup(setup, data):
    setup = replace(setup, rig=read_config(data / "scenes/rig.toml", Rig))
    for stage in ("localiser", "voice", "tracker"):
        build_stage(stage, setup)  # makes the derived models once, not in every actor
    return setup


@pytest.fixture(scope="package")
def clip(data, tmp_path_factory):
    """The first four seconds of five people."""
    path = tmp_path_factory.mktemp("clip") / "five.mkv"
    with av.open(data / "scenes/five.mkv") as source, av.open(path, "w") as target:
        streams = {stream.index: target.add_stream_from_template(stream) for stream in source.streams}
        for packet in source.demux():
            if packet.size and (packet.pts if packet.dts is None else packet.dts) * packet.time_base < 4:
                packet.stream = streams[packet.stream.index]
                target.mux(packet)
    return path
