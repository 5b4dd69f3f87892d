import shutil
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

import lookwho
from lookwho.commands.cli import main
from lookwho.hardware.media.samples import read_sound

NAME = "<b>Zoë</b> =1+1 李</script><!--"


@pytest.fixture(scope="module")
def report(data, models, tmp_path_factory):
    """Moved away from the other results."""
    folder, clip = tmp_path_factory.mktemp("report"), data / "people/s11/bwaf7a.mp4"
    lookwho.enrol(NAME, clip, gallery=folder / "g.db", models=models)
    source = shutil.copy(clip, folder / "<i>$5 & more.mp4")
    options = ["--gallery", folder / "g.db", "--models", models, "--out", folder / "out"]
    assert main(["replay", *map(str, [source, "--report", *options])]) == 0
    (results,) = (folder / "out").iterdir()
    assert {path.name for path in results.iterdir()} == {
        "events.jsonl",
        "timeline.json",
        "turns.rttm",
        "summary.json",
        "report.html",
    }
    assert (results / "report.html").stat().st_mode & 0o077 == 0
    return (results / "report.html").rename(folder / "alone.html")


def position(page):
    page.locator("#player").evaluate(
        "video => new Promise(done => video.seeking ? video.onseeked = done : done()).then(() => 0)"
    )
    return page.locator("#player").evaluate("video => video.currentTime")


def test_the_report_needs_nothing_else_and_seeks(report, page):
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_have_text("<i>$5 & more")
    expect(page.locator("li .name")).to_have_text(NAME)
    assert page.locator("b, i").count() == 0
    assert 1 < float(page.locator("li .number").inner_text().removesuffix(" s")) < 3
    expect(page.locator("li img")).to_have_js_property("naturalWidth", 112)
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    assert page.locator("video").evaluate("video => video.duration") == pytest.approx(3, abs=0.2)
    track = page.locator(".track")
    track.click(position={"x": 0.8 * track.bounding_box()["width"], "y": 10})
    assert position(page) == pytest.approx(2.4, abs=0.05)
    page.get_by_role("button", name="Next turn").press("Enter")
    start_s = position(page)
    assert start_s < 1.5
    page.get_by_role("slider").press("ArrowRight")
    assert position(page) == pytest.approx(start_s + 0.2, abs=0.01)
    expect(page.locator("li")).to_have_class("row speaking")
    assert all(url.startswith(("blob:", "data:")) for url in page.fetched[1:])
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_sound_alone_gets_a_sound_player_and_initials_and_the_arrows_outrun_playback(data, page, tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((np.tile(read_sound(data / "people/s11/bwaf7a.mp4"), 4) * 32767).astype("<i2"))
    options = ["--report", "--no-gallery", "--models", data.with_name("models"), "--out", tmp_path]
    assert main(["replay", *map(str, [tmp_path / "a.wav", *options])]) == 0
    page.goto((tmp_path / "a/report.html").as_uri())
    expect(page.locator("audio")).to_have_js_property("readyState", 4)
    expect(page.locator("li .avatar").first).to_have_text("1")
    assert page.locator("video, img").count() == 0
    slider = page.get_by_role("slider")
    slider.click()
    slider.fill("8")
    page.locator("audio").evaluate("audio => { audio.playbackRate = 0.1; return audio.play(); }")
    slider.press("ArrowLeft")
    assert 3 <= position(page) < 5
