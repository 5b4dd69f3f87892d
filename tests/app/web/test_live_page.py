"""One live run on real Ray, with a stage and a head of the user's own, worked from real Chromium."""

import os
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

import lookwho
from lookwho.core.gallery.store import Gallery
from lookwho.core.messages.sight import Preview
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.media.samples import read_sound
from lookwho.loading import load_setup
from tests.app.web.parts import Repeat
from tests.app.web.tabs import tab_opener, wait_for

NAME = "<b>Zoë</b> =1+1 李"
PARTS = Path(__file__).with_name("parts.py")
# Deadlines long enough for a slow machine to pass.
SETTINGS = f"""
live = {{ deadline_s = 12, sound_deadline_s = 12, hang_s = 60, max_trackers = 1 }}
plugins = {{ fusion = "{PARTS}:SignedFusion" }}
"""
RIG = f"""
camera = {{ horizontal_fov_deg = 40, mount = "base" }}
head = {{ driver = "{PARTS}:InstantHead", port = "none" }}
"""


@pytest.fixture(scope="module")
def clips(data):
    return sorted((data / "talkers/s1").glob("*.mp4"))


@pytest.fixture(scope="module")
def run(models, clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "settings.toml").write_text(SETTINGS)
    (folder / "rig.toml").write_text(RIG)
    setup = load_setup(
        gallery=False, settings=folder / "settings.toml", rig=folder / "rig.toml", models=models
    )
    shown = tuple(map(str, clips[:3]))
    sources = sources_for(setup.rig)._replace(sound=Repeat(shown, True), picture=Repeat(shown, False))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
        with lookwho.Live.of(setup, sources, gallery=folder / "people.db") as run:
            yield run


@pytest.fixture(scope="module")
def url(run):
    with lookwho.Dashboard(run) as dashboard:
        yield dashboard.url


def until(run, condition):
    return next(update for update in run if condition(update))


def test_the_page_shows_the_run_and_previews_are_made_only_for_it(run, url, page):
    previews = []
    run.listen([Preview], previews.append)
    until(run, lambda update: update.faces)
    assert not previews
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator(".box .name")).to_have_text("guest-1")
    expect(page.locator("#picture")).to_have_attribute("height", "256")
    expect(page.locator("#cues")).to_contain_text(re.compile(r"lips\d+%.*hunch"))
    expect(page.locator("#here .lane path")).to_have_attribute("d", re.compile("^M"))
    expect(page.locator("#here .talk")).to_have_text(re.compile(r"\d"))
    expect(page.locator("#places")).to_have_text("guest-1")
    expect(page.locator("#actors")).to_contain_text(re.compile(r"fusion[\d.]+ Hz\d+ ms"))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert all(address.startswith(url) for address in page.fetched)
    page.close()
    until(run, lambda update: update.t > previews[-1].tick / 5 + 1)
    run.ignore(previews.append)


def test_the_head_is_pointed_held_and_released_from_the_keyboard(run, url, page):
    page.goto(url)
    page.get_by_label("Pan").press("End")
    expect(page.locator("#pan-deg")).to_have_text("60° left")  # the head's own limit
    assert run.manual
    follow = page.get_by_role("button", name="Follow speakers")
    follow.press("Enter")
    expect(follow).to_have_attribute("aria-pressed", "true")
    assert not run.manual
    hold = page.get_by_role("button", name="Hold")
    hold.press("Space")
    expect(hold).to_have_attribute("aria-pressed", "true")
    plan = page.locator("#plan").bounding_box()
    page.mouse.click(plan["x"] + 0.8 * plan["width"], plan["y"] + plan["height"] / 2)
    expect(page.locator("#pan-deg")).to_have_text("60° right")


def test_a_hidden_tab_is_told_how_the_run_ended(run, page, program, tmp_path):
    talk = page.locator("#here .talk")
    with tab_opener(program("chromium"), tmp_path) as open_tab:
        with lookwho.Dashboard(run) as dashboard:
            hidden = open_tab(dashboard.url)
            wait_for(hidden, "document.querySelector('#now').textContent === 'Speaking: guest-1'")
            open_tab("about:blank")
            wait_for(hidden, "document.hidden")
            page.goto(dashboard.url)
            expect(talk).to_have_text(re.compile(r"\d"))
            expect(talk).not_to_have_text(talk.text_content())
        expect(page.locator("#status")).to_have_text("The run has ended")
        wait_for(hidden, "document.querySelector('#status').textContent === 'The run has ended'")
        assert hidden("document.querySelector('#here .talk').textContent") == talk.text_content()
        assert hidden("document.querySelector('#now').textContent") == ""


def test_cancel_after_enter_stores_nothing(run, url, page):
    until(run, lambda _: run.people.guests.amounts().get("guest-1", (0, 0))[1] >= 3)
    page.goto(url)
    page.get_by_role("button", name="Name guest-1").click()
    page.get_by_role("textbox").fill("Ada")
    page.evaluate("document.forms[0].requestSubmit(), document.getElementById('cancel').click()")
    expect(page.locator("#notice")).to_have_text("naming guest-1 was cancelled, and nothing was stored")
    with Gallery(run.people.gallery) as gallery:
        assert not gallery.people() and not run.people.names


def test_a_guest_is_named_from_the_keyboard(run, url, page):
    until(run, lambda _: run.people.guests.amounts().get("guest-1", (0, 0))[1] >= 3)
    page.goto(url)
    page.get_by_role("button", name="Name guest-1").press("Enter")
    page.keyboard.type("guest-7\n")
    expect(page.get_by_role("alert")).to_contain_text("reserved")
    page.get_by_role("textbox").fill(NAME)
    page.get_by_role("textbox").press("Enter")
    expect(page.locator("#notice")).to_have_text(f"{NAME} is enrolled by face and voice.")
    expect(page.locator(".box .name")).to_have_text(NAME)
    expect(page.locator("#here .name")).to_have_text(NAME)
    expect(page.locator("#now")).to_have_text(f"Speaking: {NAME}")
    expect(page.get_by_role("button", name=f"Rename {NAME}")).to_be_focused()
    assert page.locator("b").count() == 0
    until(run, lambda update: ("guest-1", NAME) in update.renamed)


def test_the_next_run_knows_them_by_face_and_by_voice_and_nobody_else(run, clips, data, models):
    def heard(*paths):
        feed = lookwho.Feed(picture=False, gallery=run.people.gallery, models=models)
        updates = [update for path in paths for update in feed.push_sound(read_sound(path), 16_000)]
        return [speaker.person for update in updates + feed.finish() for speaker in update.speakers]

    assert heard(*clips[5:7])[-1] == NAME
    assert NAME not in heard(data / "people/s11/bwaf7a.mp4")
    updates = lookwho.replay(clips[8], gallery=run.people.gallery, models=models)
    assert next(update for update in updates if update.faces and not update.speakers).faces[0].person == NAME


def test_a_new_name_survives_a_restart_of_fusion(run):
    run.people.rename(NAME, "Ada")
    os.kill(run.health()["fusion"].pid, signal.SIGKILL)
    back = until(run, lambda _: run.health()["fusion"].restarts and run.health()["fusion"].rate_hz)
    until(run, lambda update: [face.person for face in update.faces] == ["Ada"] and update.t > back.t)
    until(run, lambda update: [speaker.person for speaker in update.speakers] == ["Ada"])


def test_someone_is_renamed_and_forgotten(run, url, page):
    page.goto(url)
    page.get_by_role("button", name="Rename Ada").click()
    page.keyboard.type("Ben\n")
    page.get_by_role("button", name="Forget Ben").click()
    with Gallery(run.people.gallery) as gallery:
        assert [person.name for person in gallery.people()] == ["Ben"]
        page.get_by_role("dialog").get_by_role("button", name="Forget").click()
        expect(page.locator("#here .name")).to_have_text([re.compile(r"guest-\d+")])
        assert not gallery.people()
    expect(page.locator("#others")).to_be_hidden()
