import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from lookwho.commands.cli import main
from lookwho.core.formats.results import read_summary, write_summary
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.review.server import Review
from tests.app.study.making import said, turns, write_results
from tests.hardware.media.making import write

NAME = "<b>Zoë</b> =1+1 李"
SPEECH = [("guest-1", 0, 1, 0.9), ("guest-2", 1.5, 2.5, 0.4)]
WORDS = [("Héllo", 0.1), ("<i>there</i>.", 0.5), ("Good.", 1.6), ("Bye.", 2.1)]


def recorded(folder, source, speech=SPEECH, seconds=3, **options):
    write_results(folder, speech, source=source, seconds=seconds, **options)
    write_summary(folder, read_summary(folder) | {"source_sample": None})
    return folder


def test_each_kind_of_change_is_saved_at_once_and_undone(page, tmp_path):
    source = shutil.copy(PEOPLE_DIR / "ada/0.mp4", tmp_path)
    talk = recorded(tmp_path / "talk", source, words=WORDS, faces={1: ("guest-1", 50)})
    items, status = page.locator("#said li"), page.locator("#status")

    def press(button, then):
        page.get_by_role("button", name=button, exact=True).click()
        expect(status).to_contain_text(then)

    with Review(talk) as review:
        page.goto(review.url)
        expect(items.locator("p")).to_have_text(["Good. Bye.", "Héllo <i>there</i>."])
        expect(page.locator("#player")).to_have_js_property("readyState", 4)
        expect(page.locator("#people img")).to_have_js_property("naturalWidth", 112)
        page.get_by_role("searchbox").fill("hello")
        expect(items).to_have_count(1)
        page.get_by_role("searchbox").fill("")

        page.get_by_role("button", name="Name or merge guest-1").click()
        page.get_by_role("textbox", name="Name").fill("Guest-2")
        press("Save", "already someone called guest-2")
        page.get_by_role("textbox", name="Name").fill(NAME)
        press("Save", f"Saved: call guest-1 {NAME}")
        assert said(talk)[0] == (NAME, "Héllo <i>there</i>.") and page.locator("b, i").count() == 0

        items.first.locator(".time").click()
        page.get_by_text("Bye.").click()
        expect(page.locator(".now")).to_have_text("Bye.")
        page.get_by_label("Give to").select_option(label="Someone new")
        press("Split here and give the rest", "Saved: give 2.1-2.5 s to guest-3")
        assert said(talk)[1:] == [("guest-2", "Good."), ("guest-3", "Bye.")]
        page.get_by_label("End", exact=True).fill("2.8")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("2.5-2.8")
        page.get_by_label("Give to").select_option(label=NAME)
        press("Give the turn", "2.1-2.8")
        assert turns(talk) == [(NAME, 0, 1), ("guest-2", 1.5, 2.1), (NAME, 2.1, 2.8)]

        items.first.locator(".time").click()
        press("It is right", "confirm")
        expect(items.first).to_contain_text("Héllo")
        press("Not speech", "nobody")
        assert len(turns(talk)) == 2
        press("Undo", "Undone")
        page.get_by_role("button", name="Name or merge guest-2").click()
        press("Merge", "merge guest-2")
        assert {person for person, *_ in turns(talk)} == {NAME}

        assert main(["name", str(talk), NAME, "Ann"]) == 0
        press("Undo", "changed elsewhere")
        expect(page.locator("#people .name")).to_have_text("Ann")
        page.set_viewport_size({"width": 340, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_study_with_a_long_recording_that_is_gone_and_one_that_needs_a_copy(page, tmp_path):
    speech = [(f"guest-{n % 4 + 1}", 3 * n, 3 * n + 2.5) for n in range(1200)]
    words = [(f"w{n}", 3 * (n // 8) + 0.3 * (n % 8)) for n in range(9600)]
    recorded(tmp_path / "out/hour", "gone.mp4", speech, 3600, words=words)
    recorded(tmp_path / "out/odd", write(tmp_path / "odd.aiff", video=None, audio="pcm_s16be", seconds=3))
    with Review(tmp_path / "out") as review:
        page.goto(review.url)
        expect(page.locator("#playing")).to_contain_text("gone.mp4 is missing")
        page.get_by_role("searchbox").fill("w9599")
        page.locator("#said li").click()
        page.get_by_role("button", name="Give the turn").click()
        expect(page.locator("#status")).to_contain_text("Saved")
        assert page.locator("#said span").count() < 10
        page.get_by_role("combobox", name="Recording").select_option("odd")
        expect(page.locator("#player")).to_have_js_property("readyState", 4)
        assert page.locator("#player").evaluate("player => player.src").endswith("/1/copy")


def test_the_command_asks_for_its_token_and_ends_on_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "lookwho", "review", recorded(tmp_path / "talk", "gone.mp4")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert url.startswith("http://127.0.0.1:") and b"guest-2" in opener.open(f"{url}0/view").read()
            with pytest.raises(urllib.error.HTTPError, match="403"):
                opener.open(f"{url[:-2]}/0/view")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
