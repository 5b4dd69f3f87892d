"""What every head does behind the guard, each through its own protocol on a pseudo-terminal."""

import contextlib
import itertools
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from msgspec.structs import replace

from lookwho.configs.head import Head
from lookwho.core.errors import BadInput, Failure
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads import dynamixel
from lookwho.hardware.heads.emulators.choice import UNITS, emulate
from lookwho.hardware.heads.emulators.ptu import PtuUnit
from lookwho.hardware.heads.emulators.terminal import Emulator
from lookwho.hardware.heads.emulators.visca import ViscaUnit
from lookwho.hardware.heads.guard import MAX_PACE_S, GuardedHead

NEAR_DEG = 1.01  # a servo board takes whole degrees
JITTER = itertools.cycle([0, 0.01, 0.02])  # keeps commands, and so replies, coming


def on_every_head(check):
    """Runs a test on all four at once, since it mostly waits for motors."""

    def run(driver):
        with Emulator(UNITS[driver](), baud=115_200) as emulator:
            try:
                check(emulator)
            except BaseException as error:
                error.add_note(f"with the driver {driver}")
                raise

    def test():
        with ThreadPoolExecutor(len(UNITS)) as pool:
            list(pool.map(run, UNITS))

    return test


def guard(emulator, **changes):
    return GuardedHead(replace(emulator.settings, **changes))


def until(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        meanwhile()
        time.sleep(0.005)


def go(head, emulator, target, truly=None):
    """Commands until the unit is there and the guard knows it."""

    def there():
        aims = [(emulator.pose(), truly or head.point(target)), (head.pose(), head.point(target))]
        return all(abs(a - b) < NEAR_DEG for pose, aim in aims for a, b in zip(pose, aim, strict=True))

    until(there)


def halted(emulator):
    """At rest, well short of the 85 degrees that it was sent to."""
    now = emulator.pose()
    resting = now == emulator.pose_at(time.monotonic() - 0.12) and not emulator.unit.axes[0].moving
    return resting and 1 < now.azimuth_deg < 80


def change_course(emulator):
    with guard(emulator) as head:
        until(lambda: emulator.pose().azimuth_deg < -2, lambda: head.point(Bearing(-60, 0)))
        go(head, emulator, Bearing(4, -6))


def test_it_goes_where_it_is_pointed_also_when_told_in_mid_move():
    on_every_head(change_course)()


@on_every_head
def test_it_keeps_within_the_rigs_limits_and_its_own(emulator):
    with guard(emulator, pan_limits_deg=(-5, 8), tilt_limits_deg=(-180, 180)) as head:
        start_s = time.monotonic()
        assert -180 <= head.limits[1].low <= -25
        assert head.point(Bearing(0, 999)).elevation_deg == head.limits[1].high < 180
        assert head.point(Bearing(170, 3)) == (8, 3)
        go(head, emulator, Bearing(170, 3))
        go(head, emulator, Bearing(-170, 3))
        times = [start_s + step / 200 for step in range(int((time.monotonic() - start_s) * 200))]
        assert all(-5 <= emulator.pose_at(at).azimuth_deg <= 8 for at in times)
        with pytest.raises(BadInput):
            head.point(Bearing(math.nan, 0))


@on_every_head
def test_it_keeps_below_the_speed_cap_and_remembers_its_way(emulator):
    with guard(emulator, max_speed_deg_s=40) as head:
        start_s = time.monotonic()
        go(head, emulator, Bearing(12, 0))
        end_s = time.monotonic()
        step_deg = 40 * MAX_PACE_S if emulator.settings.driver == "servo" else 0
        assert emulator.pose().azimuth_deg <= 40 * (end_s - start_s) + step_deg
        assert emulator.settings.driver == "servo" or emulator.unit.axes[0].speed <= 40
        way = [head.pose_at(start_s + (end_s - start_s) * step / 50).azimuth_deg for step in range(51)]
        assert way == sorted(way) and way[0] < 6 < way[-1] and len(set(way)) > 2


@pytest.mark.parametrize("why", ["told", "silence", "closed"])
def test_it_stops_short(why):
    on_every_head(lambda emulator: stop_short(emulator, why))()


def stop_short(emulator, why):
    with guard(emulator, max_speed_deg_s=20, command_timeout_s=0.1 if why == "silence" else 99) as head:
        until(lambda: emulator.pose().azimuth_deg > 1.5, lambda: head.point(Bearing(85, 0)))
        {"told": head.stop, "silence": lambda: None, "closed": head.close}[why]()
        until(lambda: halted(emulator))


@on_every_head
def test_a_mirrored_unit_off_centre_works_in_the_base_frame(emulator):
    with guard(emulator, reverse_pan=True, centre_deg=(3, -2)) as head:
        go(head, emulator, Bearing(8, 5), truly=Bearing(-5, 3))


@on_every_head
def test_spoiled_replies_give_no_wrong_pose(emulator):
    with guard(emulator) as head:
        go(head, emulator, Bearing(6, -6))
        start_s = time.monotonic()
        for fault in ("stray", "late", "partial", "lost"):
            emulator.inject(fault)
            until(lambda: not emulator.faults_left, lambda: head.point(Bearing(6 + next(JITTER), -6)))
        end_s = time.monotonic()
        go(head, emulator, Bearing(3, -6))
        poses = [head.pose_at(start_s + (end_s - start_s) * step / 200) for step in range(200)]
        assert max(math.dist(pose, (6, -6)) for pose in poses) < 3.1


def test_it_comes_back_after_unplugging(caplog):
    on_every_head(replug)()
    assert caplog.text.count("lost the head") == caplog.text.count("is back") == len(UNITS)


def replug(emulator):
    with guard(emulator) as head:
        emulator.unplug()
        until(lambda: head.problem)
        assert head.pose() == (0, 0) and not head.connected
        emulator.plug()
        go(head, emulator, Bearing(5, 5))
        until(lambda: not head.problem)


@pytest.mark.parametrize("unit", [PtuUnit(echo=False, verbose=False), ViscaUnit(takes_new_target=False)])
def test_units_in_other_moods_work_alike(unit):
    with Emulator(unit, baud=115_200) as emulator:
        change_course(emulator)


def test_a_servo_that_lost_power_gets_its_torque_and_speed_back():
    with emulate("dynamixel") as emulator, guard(emulator) as head:
        go(head, emulator, Bearing(3, 0))
        emulator.unit.servos[1].restart()
        go(head, emulator, Bearing(-3, 0))
        assert emulator.unit.axes[0].speed <= 140


def test_a_servo_in_wheel_mode_is_refused():
    with emulate("dynamixel") as emulator:
        emulator.unit.servos[2].memory[dynamixel.OPERATING_MODE] = 1
        with pytest.raises(BadInput, match="servo 2 to position control"):
            guard(emulator)


def test_the_head_stops_when_the_program_ends_without_closing_it():
    program = (
        "import sys, time, msgspec\n"
        "from lookwho.hardware.heads.guard import Bearing, GuardedHead, HeadSettings\n"
        "head = GuardedHead(msgspec.json.decode(sys.argv[1], type=HeadSettings))\n"
        "while head.pose().azimuth_deg < 2: head.point(Bearing(85, 0)); time.sleep(0.01)"
    )
    with emulate("ptu") as emulator:
        settings = msgspec.json.encode(replace(emulator.settings, max_speed_deg_s=20))
        subprocess.run([sys.executable, "-c", program, settings], check=True, timeout=60)
        until(lambda: halted(emulator))


def test_what_cannot_work_is_said_at_the_start(tmp_path):
    with pytest.raises(Failure, match=r"ptu head on .*nowhere: No such file"):
        GuardedHead(Head("ptu", str(tmp_path / "nowhere")))
    with emulate("visca") as emulator, pytest.raises(Failure, match="does not answer"):
        guard(emulator, driver="dynamixel")
    with emulate("visca") as emulator:
        with pytest.raises(BadInput, match="slowest speed"):
            guard(emulator, max_speed_deg_s=1)
        with pytest.raises(BadInput, match="outside the head's own"):
            guard(emulator, pan_limits_deg=(120, 130))
        with guard(emulator), pytest.raises(Failure, match="another program"):
            guard(emulator)


def test_a_head_that_is_not_required_is_taken_when_it_appears():
    with emulate("dynamixel") as emulator:
        emulator.unplug()
        with contextlib.closing(GuardedHead(emulator.settings, required=False)) as head:
            assert head.pose() is None
            emulator.plug()
            until(head.pose)
