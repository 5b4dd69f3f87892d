import json
import resource
import subprocess
import sys
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.configs.settings import Settings
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import Results, read_events
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.messages.clock import tick_end_s
from lookwho.core.messages.fusion import Event, LastPass, Revision, Segment, Speaker, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.events import turns_of
from lookwho.core.timeline.turns import Turn, resolve, turns_as_told
from lookwho.scoring.runs import runs_in
from tests.core.timeline.telling import revised

SETUP = Setup(Settings(engine="classic"))


def verdict(tick, *people, aliases=()):
    speakers = tuple(Speaker(person, not person.startswith("guest"), None, None, 0.9) for person in people)
    return Verdict(tick, Event(tick_end_s(tick), speakers), aliases=aliases)


def run(folder, *verdicts, error=None):
    with Results(folder, SETUP, "a.mp4") as results:
        for each in revised(verdicts):
            results.add(each)
        if error:
            raise error
    return results.summary


def saved(folder):
    return runs_in(folder)[folder.name]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_turns_use_hindsight_and_events_do_not(tmp_path):
    summary = run(
        tmp_path / "my talk",
        verdict(1, "guest-2"),
        verdict(2),
        verdict(3, "guest-1", "Bo 5%", aliases=(("guest-2", "guest-1"),)),
        verdict(4, "ada", aliases=(("guest-1", "ada"),)),
        *map(verdict, range(5, 10)),
        verdict(10, "ada"),
    )
    assert (tmp_path / "my talk/turns.rttm").read_text().splitlines() == [
        "SPEAKER my%20talk 1 0.000 0.800 <NA> <NA> ada 0.900 <NA>",
        "SPEAKER my%20talk 1 0.400 0.200 <NA> <NA> Bo%205%25 0.900 <NA>",
        "SPEAKER my%20talk 1 1.800 0.200 <NA> <NA> ada 0.900 <NA>",
    ]
    assert summary["talk_time_s"] == {"ada": 1.0, "Bo 5%": 0.2} and summary["complete"]
    assert json.loads((tmp_path / "my talk/summary.json").read_text())["aliases"]["guest-1"] == "ada"
    assert next(read_events(tmp_path / "my talk/events.jsonl")) == verdict(1, "guest-2").event


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from("abc")), max_size=40))
def test_turns_cover_all_speech_and_only_pauses_for_breath(ticks):
    turns = turns_of(verdict(tick, *people).event for tick, people in enumerate(ticks, 1))
    covered = [(t.person, tick) for t in turns for tick in range(round(t.start_s * 5), round(t.end_s * 5))]
    spoken = {(person, tick) for tick, people in enumerate(ticks) for person in people}
    pauses = [
        (person, tick, gap) for person, tick in spoken for gap in range(6) if (person, tick + gap) in spoken
    ]
    bridged = {(person, tick + step) for person, tick, gap in pauses for step in range(gap)}
    assert sorted(covered) == sorted(spoken | bridged)


def test_a_speaker_who_was_named_late_is_dated_back_only_with_hindsight():
    events = [Event(2.0, (Speaker("ada", True, None, None, 0.9, unreported_s=0.6),))]
    assert [turn.start_s for turn in turns_of(events) + turns_as_told(events)] == [1.2, 1.8]


def test_dating_back_may_shorten_a_pause_to_a_breath():
    events = [
        Event(time_s, (Speaker("ada", True, None, None, 0.9, unreported_s=late_s),))
        for time_s, late_s in ((1.0, 0), (2.6, 0.8))
    ]
    assert [(turn.start_s, turn.end_s) for turn in turns_of(events)] == [(0.8, 2.6)]


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1))
def test_any_name_is_one_field_of_rttm(name):
    fields = rttm_line(name, Turn(name, True, 0, 1, 1)).split()
    assert len(fields) == 10 and unquote(fields[1]) == unquote(fields[7]) == name


def test_aliases_in_a_circle_end():
    assert resolve("guest-1", {"guest-1": "guest-2", "guest-2": "guest-1"}).startswith("guest")


def test_the_summary_has_model_hashes_and_extra_figures_but_no_password(tmp_path, setup):
    rig = Rig(Camera(device="rtsp://ada:secret@camera"))
    with Results(tmp_path, replace(setup, rig=rig), "devices") as results:
        results.extra["dropped_frames"] = 3
    summary = json.loads(text := (tmp_path / "summary.json").read_text())
    assert summary["dropped_frames"] == 3 and summary["settings"]["engine"] == "neural"
    assert {len(digest) for digest in summary["models"].values()} == {64}
    assert "secret" not in text


def test_a_name_that_passes_to_another_guest_leaves_the_first_their_turns(tmp_path):
    summary = run(
        tmp_path,
        verdict(1, "guest-1"),
        verdict(2, "Ada", aliases=(("guest-1", "Ada"),)),
        verdict(3, "Bob", aliases=(("Ada", "Bob"),)),
        verdict(4, "guest-2"),
        verdict(5, "Ada", aliases=(("guest-2", "Ada"),)),
    )
    assert summary["talk_time_s"] == {"Bob": 0.6, "Ada": 0.4}
    assert [(turn.person, turn.start_s) for turn in saved(tmp_path).turns()] == [("Bob", 0), ("Ada", 0.6)]


def test_the_last_pass_takes_a_name_back_and_finds_the_delay(tmp_path):
    setup, said = (
        replace(SETUP, rig=Rig(microphones=Microphones(delay_s=0.1))),
        Segment(1, 0, 0.17, "Ada", 1, 3),
    )
    with Results(tmp_path, setup, "a") as results:
        results.add(replace(verdict(1, "Ada"), revision=Revision((said,), faces=((3, "Ada"),))))
        said = replace(said, person="guest-1")
        results.timeline.apply(LastPass(2, (), Revision((said,), None, ((3, "guest-1"),), 0.2)))
    assert [name for name, content in contents(tmp_path).items() if b"Ada" in content] == ["events.jsonl"]
    assert (results.summary["sound_delay_s"], results.summary["format"]) == (0.3, 2)
    stored = saved(tmp_path).timeline()
    assert (stored.segments(), stored.faces(), stored.final) == ([said], {3: "guest-1"}, True)
    assert stored.turns() == saved(tmp_path).turns()


def test_ctrl_c_keeps_the_output(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, verdict(1, "ada"), error=KeyboardInterrupt)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["talk_time_s"] == {"ada": 0.2} and not summary["complete"]
    assert summary["sound_delay_s"] is None
    assert [segment.person for segment in saved(tmp_path).timeline().segments()] == ["ada"]


def test_earlier_results_give_way_only_to_a_complete_run(tmp_path):
    run(tmp_path, verdict(1, "ada"), verdict(2, "ada"))
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "annotated.mp4").write_text("of the first run")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, verdict(1, "bo"), error=KeyboardInterrupt)
    assert contents(tmp_path) == before
    assert b"bo" in contents(tmp_path / "rerun.partial")["turns.rttm"]
    run(tmp_path, verdict(1, "cy"))
    assert {path.name for path in tmp_path.iterdir()} == before.keys() - {"annotated.mp4"}
    assert all(b"cy" in content for name, content in contents(tmp_path).items() if name != "notes.txt")


def test_a_run_that_fails_at_once_leaves_nothing(tmp_path):
    with pytest.raises(BadInput):
        run(tmp_path / "a", error=BadInput)
    assert not list(tmp_path.iterdir())


def test_results_of_a_newer_version_are_neither_read_nor_replaced(tmp_path):
    run(tmp_path, verdict(1, "ada"))
    (tmp_path / "summary.json").write_text('{"format": 3}')
    before = contents(tmp_path)
    for use in (run, runs_in):
        with pytest.raises(BadInput, match="newer lookwho"):
            use(tmp_path)
    assert contents(tmp_path) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with Results(tmp_path, SETUP, "a"), pytest.raises(Failure, match="another run is writing"):
        run(tmp_path)


def child(folder, last_line, **options):
    code = (
        "import os, sys, pathlib; from lookwho.core.formats.results import Results, Setup, Verdict, Event\n"
        "from lookwho.configs.settings import Settings\n"
        "with Results(pathlib.Path(sys.argv[1]), Setup(Settings('classic')), 'a') as results:\n"
        "    for tick in range(1, 101): results.add(Verdict(tick, Event(tick / 5)))\n"
        f"    {last_line}"
    )
    return subprocess.run(
        [sys.executable, "-B", "-c", code, folder], capture_output=True, text=True, **options
    )


def test_events_outlive_kill_9(tmp_path):
    assert child(tmp_path, "os.kill(os.getpid(), 9)").returncode == -9
    with (tmp_path / "events.jsonl").open("ab") as file:
        file.write(b'{"t": 20.')
    assert len(list(read_events(tmp_path / "events.jsonl"))) == 100


def test_a_full_disk_leaves_whole_lines(tmp_path):
    done = child(tmp_path, "pass", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    assert f"cannot write {tmp_path / 'events.jsonl'}: No space left" in done.stderr
    assert len([json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]) > 50
