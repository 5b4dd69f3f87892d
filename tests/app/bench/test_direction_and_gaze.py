import numpy as np

from lookwho.bench.closed_loop import follow, noise_alone
from lookwho.bench.direction import SQUARE, DirectionTrial, compare, recorded
from lookwho.core.messages.clock import RATE_HZ
from lookwho.core.parts import Inputs
from lookwho.core.wiring import build_stage
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.talkers import clips_in, read_talkers
from lookwho.scoring.head import looks


def ears_only(setup, room):
    localiser = build_stage("localiser", setup)
    return lambda poses: (None, localiser.step(Inputs(poses.tick, [room.sound(poses)]))[0])


def test_real_speech_at_a_respeaker_is_placed(setup, data):
    sound, azimuth_deg = recorded(data / "rooms" / "respeaker_180deg_150cm_5200.flac")
    row = compare(
        "real", setup, SQUARE, [DirectionTrial(sound[:, : 4 * RATE_HZ], azimuth_deg)], ["NormMUSIC"]
    )
    assert row.seconds == 3
    assert row.median_deg <= 3
    assert row.rival_median_deg <= 10  # or it has been called wrongly


def test_sound_alone_turns_the_head_to_real_voices(setup, data):
    scenario = gathering(read_talkers(data / "talkers")[:2], 16, spread_deg=70)
    found = looks(scenario, follow(setup, scenario, ears_only))
    assert len(found) >= 2
    assert max(look.delay_s for look in found) < 1.6


def test_noise_turns_nothing(setup, data):
    short = [path for path in clips_in(data / "noise") if path.name.startswith(("dog", "baby", "person"))]
    assert not np.any(follow(setup, noise_alone(short, 30, seed=0), ears_only))
