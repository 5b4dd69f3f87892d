"""A virtual microphone and a network camera for tests."""

import base64
import contextlib
import http.client
import itertools
import os
import socketserver
import struct
import subprocess
import threading
import time
import wave
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np

TONES_HZ = (400, 700, 1100, 1500)  # one per channel
RATE_HZ = 44_100
PASSWORD = "s3cret-Zx9"


def tones(start, count, channels):
    times_s = np.arange(start, start + count)[:, None] / RATE_HZ
    return (8000 * np.sin(2 * np.pi * times_s * TONES_HZ[:channels])).astype(np.int16)


class SoundServer:
    """PulseAudio with a null sink that plays `TONES_HZ`. In `environment` ALSA knows of nothing else."""

    def __init__(self, folder, program, speech=None):
        """`speech`, one channel at 16 kHz, is repeated in place of the tones."""
        self._folder, self._programs = folder, (program("pulseaudio"), program("paplay"), program("pactl"))
        self._processes = []
        (folder / "alsa.conf").write_text(
            'pcm.default { type pulse device "room.monitor" }\n'
            'pcm.desk_array { type pulse device "room.monitor" }\n'
            'pcm.desk_spare { type pulse device "room.monitor" }\n'
        )
        (folder / "client.conf").write_text(f"autospawn = no\ncookie-file = {folder}/cookie\n")
        self.environment = {
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
            "PULSE_CLIENTCONFIG": str(folder / "client.conf"),
            "PULSE_SERVER": f"unix:{folder}/socket",
        }
        with wave.open(str(folder / "tones.wav"), "wb") as file:
            rate_hz = RATE_HZ if speech is None else 16_000
            loop = tones(0, rate_hz, 4) if speech is None else np.tile(speech[:, None] * 30_000, 4)
            file.setparams((4, 2, rate_hz, 0, "NONE", ""))
            file.writeframes(loop.astype(np.int16).tobytes() * (120 * rate_hz // len(loop)))

    def plug(self):
        folder, (server, player, control) = self._folder, self._programs
        environment = os.environ | self.environment | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        environment["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder}/no-bus"
        layout = "front-left,front-right,rear-left,rear-right"
        modules = [
            f"-Lmodule-null-sink sink_name=room rate={RATE_HZ} channel_map={layout} norewinds=1",
            f"-Lmodule-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        ]
        plain = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "--high-priority=no"]
        (folder / "socket").unlink(missing_ok=True)
        self._processes = [subprocess.Popen([server, *plain, "--disable-shm", *modules], env=environment)]
        while subprocess.run([control, "info"], env=environment, capture_output=True).returncode:
            assert self._processes[0].poll() is None
            time.sleep(0.02)
        playing = [player, f"--channel-map={layout}", folder / "tones.wav"]
        self._processes.append(subprocess.Popen(playing, env=environment))

    def unplug(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()


class NetworkCamera(ThreadingHTTPServer):
    """Serves motion JPEG at /picture and sound with pictures at /both, in real time, behind a password."""

    def __init__(self, pictures=()):
        """`pictures` are repeated in place of a plain grey."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self._pictures = itertools.cycle(pictures)
        self.plugged = True
        self.grey = 60
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, path, password=PASSWORD):
        return f"http://admin:{password}@127.0.0.1:{self.server_port}/{path}?token={password}"

    def frames(self):
        start_s, index = time.monotonic(), 0
        while self.plugged:
            time.sleep(max(0, start_s + index / 25 - time.monotonic()))
            yield next(self._pictures, np.full((120, 160, 3), self.grey, np.uint8))
            index += 1

    def __exit__(self, *_):
        self.plugged = False
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = (
            self.headers["Authorization"]
            == "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        )
        self.send_response(401 if not allowed else 200 if self.server.plugged else 503)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        is_jpeg = self.path.startswith("/picture")
        self.send_header(
            "Content-Type", "multipart/x-mixed-replace;boundary=cut" if is_jpeg else "video/x-nut"
        )
        self.end_headers()
        if allowed and self.server.plugged:
            with contextlib.suppress(OSError, av.FFmpegError):
                self._send_jpeg() if is_jpeg else self._send_both()

    def _send_jpeg(self):
        for pixels in self.server.frames():
            jpeg = cv2.imencode(".jpg", pixels)[1].tobytes()
            self.wfile.write(
                b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            )

    def _send_both(self):
        with av.open(self.wfile, "w", "nut", options={"flush_packets": "1"}) as stream:
            video = stream.add_stream("mpeg4", 25, width=160, height=120)
            audio = stream.add_stream("pcm_s16le", RATE_HZ, layout="stereo")
            for index, pixels in enumerate(self.server.frames()):
                count = RATE_HZ // 25
                sound = av.AudioFrame.from_ndarray(
                    tones(index * count, count, 2).reshape(1, -1), "s16", "stereo"
                )
                sound.sample_rate, sound.pts, sound.time_base = RATE_HZ, index * count, Fraction(1, RATE_HZ)
                stream.mux([*video.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")), *audio.encode(sound)])

    def log_message(self, *_):
        pass


class RtspCamera(socketserver.ThreadingTCPServer):
    """Sends a tone over RTSP. As behind NAT, it agrees to UDP, but only TCP arrives."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RtspHandler)
        self.url, self.transports = f"rtsp://127.0.0.1:{self.server_address[1]}/main", []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _RtspHandler(socketserver.StreamRequestHandler):
    SDP = "v=0\r\ns=camera\r\nt=0 0\r\nm=audio 0 RTP/AVP 11\r\na=control:sound\r\n"  # 11 is 16-bit mono

    def handle(self):
        while request := self.rfile.readline():
            method, headers = request.split()[0], http.client.parse_headers(self.rfile)
            reply = f"RTSP/1.0 200 OK\r\nCSeq: {headers['CSeq']}\r\nSession: 1\r\n"
            if method == b"SETUP":
                self.server.transports.append(headers["Transport"].split(";")[0])
                reply += f"Transport: {headers['Transport']}\r\n"
            body = self.SDP if method == b"DESCRIBE" else ""
            self.wfile.write(f"{reply}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            if method == b"PLAY" and self.server.transports[-1].endswith("TCP"):
                with contextlib.suppress(OSError):
                    self._send_tone()
                return

    def _send_tone(self):
        count, start_s = RATE_HZ // 100, time.monotonic()
        for index in itertools.count():
            time.sleep(max(0, start_s + index / 100 - time.monotonic()))
            rtp = struct.pack(">BBHII", 0x80, 11, index, index * count, 1)
            rtp += tones(index * count, count, 1).astype(">i2").tobytes()
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
