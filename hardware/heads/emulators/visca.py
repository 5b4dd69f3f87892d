"""A Sony EVI-D100 at address 1."""

from lookwho.configs.head import Head as HeadSettings
from lookwho.configs.head import Visca as ViscaSettings
from lookwho.hardware.heads import visca
from lookwho.hardware.heads.motion import Axis

MODEL = visca.MODELS["EVI-D100"]
TOP_CODES = (0x18, 0x14)
ACCELERATION_DEG_S2 = 1500  # a guess: the manual gives none
SIGNS = (-1, 1)


class ViscaUnit:
    def __init__(self, *, takes_new_target: bool = True, takes_stop: bool = False) -> None:
        """Models differ in what they take during a move."""
        self.axes = Axis(0, ACCELERATION_DEG_S2), Axis(0, ACCELERATION_DEG_S2)
        self._takes_new_target, self._takes_stop = takes_new_target, takes_stop
        self._socket = 0  # of the move under way
        self._pending = b""

    def settings(self, port: str) -> HeadSettings:
        return HeadSettings("visca", port, visca=ViscaSettings("EVI-D100"))

    def receive(self, data: bytes) -> bytes:
        said = b"" if any(axis.moving for axis in self.axes) else self._finish()
        *packets, rest = (self._pending + data).split(b"\xff")
        self._pending = rest[-16:]
        for packet in packets:
            if packet == visca.ADDRESS_SET[:-1]:
                said += bytes.fromhex("88 30 02 FF")
            elif packet[:1] == b"\x81":
                said += self._obey(packet[1:])
        return said

    def _obey(self, body: bytes) -> bytes:
        free = 2 if self._socket == 1 else 1
        if body == visca.POSITION:
            steps = (
                round(s * a.position / d) for a, s, d in zip(self.axes, SIGNS, MODEL.step_deg, strict=True)
            )
            return _reply(visca.DONE, *b"".join(map(visca.to_nibbles, steps)))
        if body == visca.TOP_SPEEDS:
            return _reply(visca.DONE, *TOP_CODES)
        if body == visca.CLEAR:
            self._socket = 0
            return _reply(visca.DONE)
        if len(body) == 1 and (socket := body[0] - visca.CANCEL) in (1, 2):
            if socket != self._socket:
                return _reply(visca.ERROR + socket, visca.NO_SOCKET)
            self._halt()
            self._socket = 0
            return _reply(visca.ERROR + socket, visca.CANCELLED)
        is_move = body.startswith(visca.MOVE) and len(body) == 13
        if not is_move and body != visca.STOP:
            return _reply(visca.ERROR, visca.SYNTAX)
        if self._socket and not (self._takes_new_target if is_move else self._takes_stop):
            return _reply(visca.ERROR + free, visca.NOT_NOW)
        if not is_move:
            self._halt()
            return _reply(visca.ACCEPTED + free) + _reply(visca.DONE + free)
        if not self._start(body[3:5], (body[5:9], body[9:])):
            return _reply(visca.ERROR, visca.SYNTAX)
        said, self._socket = self._finish() + _reply(visca.ACCEPTED + free), free
        return said

    def _start(self, codes: bytes, positions: tuple[bytes, bytes]) -> bool:
        targets = [
            s * visca.from_nibbles(p) * d for p, s, d in zip(positions, SIGNS, MODEL.step_deg, strict=True)
        ]
        in_reach = all(abs(span.clip(at) - at) < 1e-6 for span, at in zip(MODEL.limits, targets, strict=True))
        if not in_reach or not all(1 <= code <= top for code, top in zip(codes, TOP_CODES, strict=True)):
            return False
        for axis, code, target in zip(self.axes, codes, targets, strict=True):
            axis.speed, axis.target = visca.D100_SPEEDS_DEG_S[code - 1], target
        return True

    def _halt(self) -> None:
        for axis in self.axes:
            axis.halt()

    def _finish(self) -> bytes:
        socket, self._socket = self._socket, 0
        return _reply(visca.DONE + socket) if socket else b""


def _reply(*body: int) -> bytes:
    return bytes([0x90, *body, 0xFF])
