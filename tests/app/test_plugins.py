import pytest

import lookwho
from lookwho.commands.cli import main
from lookwho.core.formats.results import read_events
from lookwho.core.geometry import Bearing
from lookwho.core.pipeline.plugins import load_plugin
from lookwho.hardware.heads.guard import GuardedHead
from lookwho.loading import load_setup

BLIND = """
from lookwho.core.messages.sight import Detections

class Blind:
    def __init__(self, setup): ...
    def step(self, inputs): return [Detections(inputs.tick, ())]
"""
STRICT = """
from lookwho.core.messages.fusion import Event, Speaker, Verdict
from lookwho.core.messages.hearing import Hearing, Voice

class Voices:
    def __init__(self, setup): ...
    def step(self, inputs): return [Voice(inputs.one(Hearing).tick)]

class Fusion:
    def __init__(self, setup): ...
    def step(self, inputs):
        tick = inputs.one(Hearing).tick
        return [Verdict(tick, Event(tick / 5, (Speaker("Ada", True, None, None, 1.0),) * (tick > 5)))]
"""
FLAKY = """
import threading

class Flaky:
    opened, closed, moved = [], [], threading.Event()
    def __init__(self, settings): self.opened.append(settings.port)
    def pose(self): return 0, 0
    def stop(self): ...
    def close(self): self.closed.append(self)
    def move(self, target, speed_deg_s):
        if len(self.opened) == 1:
            raise OSError("unplugged")
        type(self).target = target
        self.moved.set()
"""


def test_a_stage_is_found_beside_the_settings_that_name_it(data, tmp_path):
    (tmp_path / "random.py").write_text(BLIND)
    (tmp_path / "s.toml").write_text('engine = "classic"\n[plugins]\nfinder = "random.py:Blind"')
    options = ["--settings", tmp_path / "s.toml", "--out", tmp_path, "--no-gallery"]
    assert main(["replay", *map(str, [data / "people/s11/bwaf7a.mp4", *options])]) == 0
    events = list(read_events(tmp_path / "bwaf7a/events.jsonl"))
    assert len(events) == 15 and not any(event.faces for event in events)


def test_plugins_never_see_the_last_tick_and_get_a_timeline_from_their_events(data, tmp_path):
    (tmp_path / "mine.py").write_text(STRICT)
    (tmp_path / "s.toml").write_text('[plugins]\nvoice = "mine.py:Voices"\nfusion = "mine.py:Fusion"')
    clip = data / "people/s11/bwaf7a.mp4"
    replay = lookwho.replay(clip, settings=tmp_path / "s.toml", engine="classic", gallery=False)
    assert len(list(replay)) == 15 and replay.timeline.final
    assert replay.timeline.turns() == [lookwho.Turn("Ada", True, 1.0, 3.0, 1.0)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('finder = "mine.py"', "FILE.py:NAME"),
        ('finder = "mine.py:Deaf"', "no class or function Deaf"),
        ('finder = "absent.py:Blind"', "No such file"),
        ('finder = "absent_module:Blind"', "No module named"),
        ('finder = "broken.py:Blind"', "SyntaxError.*line 1"),
        ('findr = "mine.py:Blind"', "did you mean 'plugins.finder'"),
    ],
)
def test_a_plugin_that_cannot_be_had_is_refused_before_any_work(tmp_path, line, cause):
    (tmp_path / "mine.py").write_text(BLIND)
    (tmp_path / "broken.py").write_text("class")
    (tmp_path / "s.toml").write_text(f"[plugins]\n{line}")
    with pytest.raises(lookwho.BadInput, match=cause):
        load_setup(settings=tmp_path / "s.toml", engine="classic")


def test_an_own_head_is_guarded_like_any_other(tmp_path):
    (tmp_path / "neck.py").write_text(FLAKY)
    (tmp_path / "rig.toml").write_text('[head]\ndriver = "neck.py:Flaky"\ncommand_timeout_s = 99')
    settings = load_setup(rig=tmp_path / "rig.toml", engine="classic", gallery=False).rig.head
    driver = load_plugin(settings.driver)
    with GuardedHead(settings) as head:
        head.point(Bearing(179, 0))
        assert driver.moved.wait(60)
    assert driver.target == (150, 0) and driver.opened == ["", ""] and len(driver.closed) == 2
