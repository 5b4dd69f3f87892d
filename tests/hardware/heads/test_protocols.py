"""The manuals' own examples, and parsers under noise."""

import contextlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.configs.head import Dynamixel, Head, Servo, Visca
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads import dynamixel, ptu, servo, visca
from lookwho.hardware.heads.emulators.choice import UNITS
from lookwho.hardware.heads.emulators.dynamixel import DynamixelUnit, packet
from lookwho.hardware.heads.emulators.ptu import PtuUnit
from lookwho.hardware.heads.emulators.visca import ViscaUnit
from lookwho.hardware.heads.head import HeadError, NoAnswer
from lookwho.hardware.heads.motion import Axis, PoseHistory

quick = settings(derandomize=True, deadline=None, max_examples=100)
hexed = bytes.fromhex


def noise(*pieces):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=4), max_size=12).map(b"".join)


class Wire:
    """A link that records what is sent, and ends with its answers."""

    baud = 57_600

    def __init__(self, answer):
        self.answer, self.sent, self.waiting = answer, [], b""

    def drain(self):
        self.waiting = b""

    def write(self, data):
        self.sent.append(data)
        self.waiting = self.answer(data)

    def read(self, count):
        if not self.waiting:
            raise NoAnswer("it does not answer")
        data, self.waiting = self.waiting[:count], self.waiting[count:]
        return data

    def ask(self, request, parse):
        self.write(request)
        return parse(self.waiting)


@pytest.mark.parametrize(
    ("command", "received", "number"),
    [
        ("PP", b"PP * 22\r", 22),
        ("PP", b"\nPP * Current Pan position is -500\r\n", -500),
        ("PR", b"PR * 185.1428 seconds arc per Pan position\r\n", 185.1428),
        ("PN", b"PN * Minimum Pan position is -3090\r\n", -3090),
        ("PU", b"PU * Maximum Pan speed is 2902 positions/sec\r\n", 2902),
        ("PP", b"independent (default) speed control mode\r\nPP * 10!T00\r\n", 1000),
        ("TP", b"PP * 1000\r\nTP * 7\r\n", 7),
    ],
)
def test_ptu_replies(command, received, number):
    assert ptu.parse_number(ptu.parse_reply(command, received)) == number


def test_ptu_refusals_and_unfinished_lines():
    assert ptu.parse_reply("PP", b"PP * 10") is None
    assert ptu.parse_reply("R", b"R !T!T!P!P*\r\n") == ""
    refusal = PtuUnit().receive(b"PP3200 ")
    assert refusal == b"PP3200 ! Maximum allowable Pan position is 3090\r\n"
    with pytest.raises(HeadError, match="Maximum allowable"):
        ptu.parse_reply("PP3200", refusal)


def test_ptu_turns_left_for_a_positive_pan():
    wire = Wire(PtuUnit().receive)
    ptu.Ptu(wire).move(Bearing(51.43, -10), 200)
    assert wire.sent[-4:] == [b"PS2902 ", b"PP1000 ", b"TS2902 ", b"TP-194 "]


def test_visca_packets():
    wire = Wire(ViscaUnit().receive)
    camera = visca.ViscaDriver(wire, Visca("EVI-D70"))
    assert wire.sent[:2] == [hexed("88 30 01 FF"), hexed("81 01 00 01 FF")]
    camera.move(Bearing(30, 15), 300)
    assert wire.sent[-1] == hexed("81 01 06 02 18 14 0F 0E 07 00 00 00 0C 08 FF")
    wire.answer = lambda _: hexed("90 51 FF 90 38 FF 90 50 0F 07 02 05 00 04 0B 00 FF")
    assert camera.pose() == pytest.approx((170, 90), abs=0.05)
    assert wire.sent[-1] == hexed("81 09 06 12 FF")


def test_dynamixel_packets():
    def whole(text):
        return hexed("FF FF FD 00" + text)

    read, position = whole("01 07 00 02 84 00 04 00 1D 15"), whole("01 08 00 55 00 A6 00 00 00 8C C0")
    write, done = whole("01 09 00 03 74 00 00 02 00 00 CA 89"), whole("01 04 00 55 00 A1 0C")
    bus = dynamixel.Bus(Wire({read: done + position, write: position + done}.__getitem__))
    assert bus.read(1, dynamixel.POSITION, 4) == bytes([166, 0, 0, 0])
    bus.write(1, dynamixel.GOAL, bytes([0, 2, 0, 0]))
    unit = DynamixelUnit()
    unit.axes[0].position = (166 - 2048) * 360 / 4096
    assert unit.receive(read + write) == position + done
    assert packet(1, b"\x01") == whole("01 03 00 01 19 4E")
    assert packet(1, hexed("55 00 06 04 26")) == whole("01 07 00 55 00 06 04 26 65 5D")


@pytest.mark.parametrize(
    ("camera", "codes"),
    [(Visca("EVI-D30"), [3, 4]), (Visca("EVI-D100"), [8, 8]), (Visca("EVI-D30", None, (5, 9, 20)), [2, 2])],
)
def test_visca_keeps_a_cap_of_ten_degrees_a_second_by_the_models_own_table(camera, codes):
    wire = Wire(ViscaUnit().receive)
    visca.ViscaDriver(wire, camera).move(Bearing(30, 15), 10)
    assert list(wire.sent[-1][4:6]) == codes


@pytest.mark.parametrize(
    ("bits", "cause"),
    [(0x01, "a supply voltage"), (0x24, "overheating and an overload"), (2, "a hardware error")],
)
def test_a_dynamixel_alert_is_named(bits, cause):
    unit = DynamixelUnit()
    head = dynamixel.DynamixelDriver(Wire(unit.receive), Dynamixel())
    unit.servos[2].memory[70] = bits
    with pytest.raises(HeadError, match=f"servo 2 reports {cause}"):
        head.pose()


def test_a_missing_dynamixel_is_named_with_the_baud_rate():
    with pytest.raises(HeadError, match=r"servo 3 does not answer at 57600 baud.*ID 1"):
        dynamixel.DynamixelDriver(Wire(DynamixelUnit().receive), Dynamixel(tilt_id=3))


def test_servo_commands():
    assert servo.command(Servo(), Bearing(30.7, -10.7)) == b"120,80\n"
    assert servo.command(Servo("#0P{pan_us}#1P{tilt_us:05}\r"), Bearing(45, -90)) == b"#0P2000#1P00500\r"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"servo": {"command": "{pan}"}}, "may hold only"),
        ({"servo": {"command": "{pan_us.real}"}}, "may hold only"),
        ({"servo": {"command": "{pan_us:999999}"}}, "may hold only"),
        ({"servo": {"command": "{tilt_us}"}}, "neither"),
        ({"servo": {"command": "{pan_us"}}, "expected '}'"),
        ({"servo": {"command": r"{pan_us}\n"}}, "double quotes"),
        ({"driver": "visca"}, "step size"),
        ({"pan_limits_deg": [50, -50]}, "lower limit first"),
        ({"dynamixel": {"tilt_id": 1}}, "the same"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(table, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert({"driver": "servo", "port": "COM3"} | table, Head)


@quick
@given(noise(b"PP", b" * ", b" ! ", b"-12", b"9" * 400, b"nan", b".", b"!P", b"\r\n"))
def test_noise_is_a_ptu_number_or_an_error(received):
    with contextlib.suppress(HeadError):
        assert abs(ptu.parse_number(ptu.parse_reply("PP", received) or "")) <= 1e9


@quick
@given(noise(b"\x90", b"\x50", b"\x0f\x0f", b"\xff"), st.integers(-32768, 32767), st.integers(-32768, 32767))
def test_a_visca_position_is_found_after_noise(junk, pan, tilt):
    visca.parse_position(visca.parse_replies(1, junk))
    reply = b"\x90\x50" + visca.to_nibbles(pan) + visca.to_nibbles(tilt) + b"\xff"
    assert visca.parse_position(visca.parse_replies(1, junk + reply)[-1:]) == (pan, tilt)


STATUSES = [packet(1, body) for body in (b"", b"\x55", b"\x55\0", b"\x55\x80", b"\x55\0\1\2")]


@quick
@given(
    noise(hexed("FF FF FD 00"), hexed("01 00 00 55"), hexed("01 08 00 55"), *STATUSES),
    st.binary(min_size=4, max_size=4) | st.just(hexed("FF FF FD 01")),
)
def test_a_dynamixel_read_after_noise_is_right_or_an_error(junk, value):
    reply = packet(1, b"\x55\0" + value)
    assert dynamixel.Bus(Wire(lambda _: reply)).read(1, 132, 4) == value
    with contextlib.suppress(HeadError):
        assert dynamixel.Bus(Wire(lambda _: junk + reply)).read(1, 132, 4) == value


@quick
@given(
    st.sampled_from(list(UNITS.values())),
    noise(b"PP", b" ", b"\x81\x01\x06\x02", b"\xff", b"9,\n", *STATUSES),
)
def test_noise_moves_no_emulator_past_its_ends(make, received):
    unit = make()
    unit.receive(received)
    assert all(abs(axis.target) <= 180 for axis in unit.axes)


@quick
@given(st.lists(st.tuples(st.floats(-20, 20), st.floats(0, 0.3)), max_size=4), st.sampled_from([0, 50]))
def test_an_axis_arrives_and_keeps_between_its_targets(moves, start_speed):
    axis = Axis(140, 500, start_speed)
    for axis.target, seconds in moves:
        axis.advance(seconds)
        assert abs(axis.position) <= 20.01 and abs(axis.velocity) <= 140
    axis.advance(3)
    assert not axis.moving


def test_history_interpolates_and_forgets():
    history = PoseHistory()
    for second in range(100):
        history.add(second, Bearing(second, -second))
    assert [history.at(at) for at in (0, 80.25, 200)] == [(69, -69), (80.25, -80.25), (99, -99)]
