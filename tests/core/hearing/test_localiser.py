import numpy as np
import pytest
from msgspec.structs import replace

from lookwho.configs.rig import Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import AZIMUTHS_DEG, offsets_deg, wrap_deg
from lookwho.core.hearing.channels import Mixer
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ
from lookwho.core.messages.inputs import Sound
from lookwho.core.parts import Inputs
from lookwho.core.wiring import build_stage
from lookwho.hardware.room.random_rooms import RandomRoom, at_level, heard
from lookwho.hardware.room.scenario import Spot, Walls
from lookwho.hardware.room.talkers import clips_in, loud_spans, read_samples

PAIR = (0.0, 0.1), (0.0, -0.1)
HAT = (0.0, 0.029), (0.0, -0.029)
USB = (-0.032, 0.0), (0.0, -0.032), (0.032, 0.0), (0.0, 0.032)
RING = tuple((0.1 * float(np.cos(a)), 0.1 * float(np.sin(a))) for a in np.arange(8) * np.pi / 4)


@pytest.fixture(scope="module")
def voices(data):
    """0.6 s of silence, then 1.4 s of speech."""
    found = []
    for path in clips_in(data / "voices" / "strangers")[:2]:
        samples = read_samples(path)
        start = int(max(loud_spans(samples), key=lambda span: span[1] - span[0])[0] * RATE_HZ)
        found.append(np.pad(samples[start : start + 7 * BLOCK_SAMPLES], (3 * BLOCK_SAMPLES, 0)))
    return found


def in_room(layout, *talkers, rt60_s=0.4, snr_db=15):
    microphones = np.pad(layout, ((0, 0), (0, 1)))
    room = RandomRoom(Walls(rt60_s=rt60_s), 0, microphones, np.random.default_rng(1))
    sound = sum(
        at_level(heard(voice, room.quick_response(np.array(Spot(azimuth_deg).position_m))), -30)
        for voice, azimuth_deg in talkers
    )
    return (sound + at_level(room.diffuse(sound.shape[1], 1.0), -30 - snr_db)).astype(np.float32)


def localiser(setup, layout):
    return build_stage("localiser", replace(setup, rig=Rig(microphones=Microphones(layout))))


def hear(setup, layout, sound):
    stage = localiser(setup, layout)
    blocks = np.split(sound, sound.shape[1] // BLOCK_SAMPLES, axis=1)
    return [stage.step(Inputs(n, [Sound(n, block)]))[0] for n, block in enumerate(blocks)]


def speech_of(hearings):
    return np.concatenate([hearing.speech for hearing in hearings])


def total(hearings):
    return sum(hearing.direction for hearing in hearings)


def near(direction, azimuth_deg):
    return direction[abs(offsets_deg(azimuth_deg)) <= 4].max()


@pytest.mark.parametrize(("layout", "azimuth_deg"), [(PAIR, 35), (HAT, -20), (USB, -130), (RING, 160)])
def test_finds_a_voice_with_any_layout(setup, voices, layout, azimuth_deg):
    direction = total(hear(setup, layout, in_room(layout, (voices[0], azimuth_deg))))
    assert near(direction, azimuth_deg) == pytest.approx(direction.max(), abs=0.1)
    assert direction.max() > 8


def test_a_narrow_pair_hears_a_voice_behind_as_well_as_its_mirror_image(setup, voices):
    direction = total(hear(setup, HAT, in_room(HAT, (voices[0], 150))))
    assert near(direction, 150) == pytest.approx(direction.max(), abs=0.1)
    assert near(direction, 30) == pytest.approx(direction.max(), abs=0.1)


def test_two_people_at_once_make_two_peaks(setup, voices):
    hearings = hear(setup, PAIR, in_room(PAIR, (voices[0], 30), (voices[1], -40)))
    direction = sum(np.maximum(hearing.direction, 0) for hearing in hearings)
    others = (abs(AZIMUTHS_DEG) <= 90) & (abs(offsets_deg(30)) > 12) & (abs(offsets_deg(-40)) > 12)
    assert min(near(direction, 30), near(direction, -40)) > direction[others].max() + 3


def test_speech_is_told_from_the_quiet_before_it(setup, voices):
    hearings = hear(setup, PAIR, in_room(PAIR, (voices[0], 35)))
    assert speech_of(hearings[:3]).max() < 0.5 < speech_of(hearings[4:]).mean()
    assert abs(total(hearings[:3])).max() < 0.5


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * 1e-3, lambda x: x * 0.1 + 0.2, lambda x: np.clip(x * 30, -1, 1)],
    ids=["quiet", "offset", "clipped"],
)
def test_the_recording_level_does_not_matter(setup, voices, spoil):
    sound = in_room(PAIR, (voices[0], 35))
    clean, spoilt = hear(setup, PAIR, sound), hear(setup, PAIR, spoil(sound))
    assert np.mean((speech_of(clean) > 0.5) == (speech_of(spoilt) > 0.5)) > 0.9
    assert near(total(spoilt), 35) == pytest.approx(total(spoilt).max(), abs=0.1)
    assert 0.5 < spoilt[-2].mono.std() / clean[-2].mono.std() < 2


@pytest.mark.parametrize("gains", [(0, 1), (1, 0), (1, 1), (0.5, -1)])
def test_a_dead_or_copied_channel_gives_speech_but_no_direction(setup, voices, gains):
    sound = np.outer(gains, in_room(PAIR, (voices[0], 35))[0]).astype(np.float32)
    hearings = hear(setup, PAIR, sound)
    assert speech_of(hearings[4:]).mean() > 0.5
    assert not total(hearings).any()


def test_an_array_outlives_one_microphone(setup, voices):
    sound = in_room(USB, (voices[0], -130))
    sound[0] = 0
    assert abs(wrap_deg(AZIMUTHS_DEG[total(hear(setup, USB, sound)).argmax()] + 130)) <= 6


def test_channels_of_unknown_origin_are_all_heard_and_never_cancel():
    left, right = np.random.default_rng(0).normal(size=(2, BLOCK_SAMPLES)).astype(np.float32)
    assert np.allclose(Mixer(spaced=False)(np.array([left, right])), (left + right) / 2, atol=1e-6)
    assert np.allclose(Mixer(spaced=False)(np.array([left, -left])), left)


@pytest.mark.parametrize("name", ["dog_bark_2-116400-A", "baby_cry_1-187207-A", "trumpet"])
def test_noise_is_not_speech(setup, data, name):
    sound = read_samples(data / "noise" / f"{name}.ogg")[None, : 15 * BLOCK_SAMPLES]
    assert np.mean(speech_of(hear(setup, (), sound)) > 0.5) < 0.05


def test_what_is_missing_is_none(setup):
    stage, block = localiser(setup, PAIR), np.zeros((2, BLOCK_SAMPLES), np.float32)
    for messages in [], [Sound(0, None)], [Sound(0, block, lost_s=0.2)]:
        assert stage.step(Inputs(0, messages))[0].speech is None
    assert stage.step(Inputs(1, [Sound(1, block[:1])]))[0].direction is None
    assert localiser(setup, ()).step(Inputs(1, [Sound(1, block)]))[0].direction is None


def test_digital_silence_and_bad_samples_leave_no_trace(setup, voices):
    sound = in_room(PAIR, (voices[0], 35))
    sound[:, : 2 * BLOCK_SAMPLES] = 0
    sound[0, 100], sound[1, 200] = np.nan, np.inf
    direction = total(hear(setup, PAIR, sound))
    assert near(direction, 35) == pytest.approx(direction.max(), abs=0.1)


def test_the_wrong_number_of_channels_is_refused(setup):
    with pytest.raises(BadInput, match="3 channels but the rig has 2"):
        hear(setup, PAIR, np.zeros((3, BLOCK_SAMPLES), np.float32))
