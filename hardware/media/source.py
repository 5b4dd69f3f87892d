"""Opens a file or a stream's address, and nothing else that it may point to."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from lookwho.configs.rig import MAX_PIXELS
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_url, shown

Location = str | Path

TIMEOUT_S = 10.0
# Formats that hold their own data. Playlists, concat scripts and image patterns name other files.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,"
    "wav,w64,flac,mp3,aac,aiff,caf,ac3,eac3,amr,au,wv,nistsphere"
)
STREAM_FORMATS = f"{FORMATS},rtsp,rtp,mpjpeg,mjpeg,jpeg_pipe,live_flv"
STREAM_PROTOCOLS = "http,https,rtmp,rtmps,rtp,srtp,tcp,tls,udp"
# Before PyAV 19, which needs Python 3.12, a tag that is not UTF-8 is an error unless this is given.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(source: Location, **demuxing: str) -> InputContainer:
    if is_url(source):
        address, formats, protocols = str(source), STREAM_FORMATS, STREAM_PROTOCOLS
        if address.lower().startswith("rtsp"):  # FFmpeg would begin with UDP, which NAT and firewalls drop
            demuxing["rtsp_flags"] = "prefer_tcp"
    else:
        if Path(source).exists() and not Path(source).is_file():
            raise BadInput(f"{source} is not a file")
        address, formats, protocols = f"file:{Path(source).absolute()}", FORMATS, "file"
    try:
        container: InputContainer = av.open(
            address,
            container_options={"format_whitelist": formats, "protocol_whitelist": protocols, **demuxing},
            options={"max_pixels": str(MAX_PIXELS)},
            timeout=TIMEOUT_S if is_url(source) else None,
            **ANY_TAGS,
        )
    except av.FFmpegError as error:
        unreadable = isinstance(error, ValueError | EOFError) or error.errno in (1, 5, 22)
        cause = "not a video or sound recording that lookwho can read" if unreadable else error.strerror
        if unreadable and not is_url(source) and _begins_as_mp4(Path(source)):
            cause = "the MP4 file has no index, as when its recorder was stopped before it could finish"
        raise BadInput(f"{shown(source)}: {cause}") from None  # PyAV's error repeats the password
    return container


def stated_pixels(source: Location, stream: av.VideoStream) -> int:
    """A decoder that refuses a picture for its size also forgets that size, so ask again without decoders."""
    if stream.width or is_url(source):
        return stream.width * stream.height
    with open_container(source, codec_whitelist="none") as container:
        return sum(one.width * one.height for one in container.streams.video if one.index == stream.index)


def _begins_as_mp4(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8)[4:] == b"ftyp"
