"""The page in real Chromium, on a run that has not started and is handed its verdicts."""

import itertools
import threading

import pytest
from playwright.sync_api import expect

import lookwho
from lookwho.configs.head import Head
from lookwho.configs.rig import Rig
from lookwho.core.geometry import Bearing
from lookwho.core.messages.fusion import Event, Face, Speaker, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.choice import sources_for

LONG, ARABIC = "Maximiliane von Hohenstein", "عبد الرحمن بن محمد بن خلدون الحضرمي الإشبيلي"
PHONE = {"width": 360, "height": 640}
ROWS = """rows => rows.map(
    row => [row.querySelector(".name").textContent, row.style.getPropertyValue("--person")]
)"""


class Scene:
    """Ten verdicts a second. The first of those in view speaks."""

    def __init__(self, run):
        self.run, self.in_view, self.aliases, self.over = run, ["guest-1"], [], threading.Event()

    def play(self):
        for tick in itertools.takewhile(lambda _: not self.over.wait(0.1), itertools.count(1)):
            aliases = tuple(self.aliases.pop() for _ in range(len(self.aliases)))
            self.in_view[:] = names = [dict(aliases).get(name, name) for name in self.in_view]
            faces = tuple(Face(n, (0, 0, 9, 9), name, False, 0) for n, name in enumerate(names))
            event = Event(tick / 5, (Speaker(names[0], False, 0, None, 0.9),), faces)
            self.run.tell("fusion", Verdict(tick, event, aliases=aliases))


@pytest.fixture
def scene(page):
    rig = Rig(head=Head("ptu", "none"))
    scene = Scene(lookwho.Live.of(Setup(rig=rig), sources_for(rig)))
    scene.run.actors.pose = Bearing(0, 0)
    with lookwho.Dashboard(scene.run) as scene.dashboard:
        threading.Thread(target=scene.play).start()
        try:
            page.goto(scene.dashboard.url)
            expect(page.locator("#now")).to_have_text("Speaking: guest-1")
            yield scene
        finally:
            scene.over.set()


def show(scene, page, *people, listed):
    scene.in_view = list(people)
    expect(page.locator("#here .name")).to_have_text(listed)


def test_a_run_that_is_stuck_shows_no_speaker(scene, page):
    resume = threading.Event()
    scene.dashboard._server.loop.call_soon_threadsafe(resume.wait, 60)  # as when the process is suspended
    expect(page.locator("#status")).to_have_text("The run does not answer")
    assert not page.locator("#now").text_content() and not page.locator(".speaking").count()
    scene.over.set()
    resume.set()
    expect(page.locator("#status")).to_have_text("No new events")
    assert not page.locator("#now").text_content() and not page.locator(".speaking").count()


def test_a_row_keeps_its_place_colour_and_focus_and_all_pages_agree(scene, page):
    show(scene, page, "guest-1", "guest-2", listed=["guest-1", "guest-2"])
    show(scene, page, "guest-1", "guest-3", listed=["guest-1", "guest-3"])
    show(scene, page, "guest-1", "guest-3", "guest-2", listed=["guest-1", "guest-2", "guest-3"])
    colours = [colour for _, colour in page.eval_on_selector_all("#here li", ROWS)]
    assert len(set(colours)) == 3
    page.get_by_role("button", name="Name guest-2").press("Enter")
    page.keyboard.type("Ada\n")
    expect(page.locator("#notice")).to_have_text("guest-2 is now Ada.")
    scene.aliases.append(("guest-2", "Ada"))
    expect(page.get_by_role("button", name="Rename Ada")).to_be_focused()
    rows = [list(row) for row in zip(["guest-1", "Ada", "guest-3"], colours, strict=True)]
    assert page.eval_on_selector_all("#here li", ROWS) == rows
    page.reload()
    expect(page.locator("#here li")).to_have_count(3)
    assert page.eval_on_selector_all("#here li", ROWS) == rows


def test_a_name_that_is_taken_brings_a_question_which_enter_declines(scene, page):
    scene.run.people.name("guest-1", "Ann Smith")
    scene.in_view = ["guest-2"]
    for answer in (
        lambda: page.keyboard.press("Enter"),
        page.get_by_role("button", name="Same person").click,
    ):
        page.get_by_role("button", name="Name guest-2").click()
        page.keyboard.type("ann smith\n")
        expect(page.locator("#question")).to_have_text("Is guest-2 the same person as Ann Smith?")
        assert not page.locator("#notice").text_content()
        answer()
        expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#notice")).to_have_text("guest-2 is now Ann Smith.")


def test_names_are_whole_and_a_phone_has_everything(scene, page):
    show(scene, page, "guest-1", LONG, ARABIC, "Ada", listed=["guest-1", LONG, ARABIC, "Ada"])
    show(scene, page, "guest-1", LONG, ARABIC, listed=["guest-1", LONG, ARABIC])
    is_cut = "names => names.map(one => one.scrollWidth > one.clientWidth)"
    assert not any(page.eval_on_selector_all("#here .name", is_cut))
    expect(page.locator("#here .name").last).to_have_css("direction", "rtl")
    page.set_viewport_size(PHONE)
    assert not any(page.eval_on_selector_all("#here .name", is_cut))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for part in (page.locator("#picture"), page.get_by_role("button", name="Hold")):
        expect(part).to_be_in_viewport(ratio=1)
    page.get_by_text("Not here: 1").click()
    expect(page.locator("#away .talk")).to_be_visible()


def test_tilting_keeps_a_pan_that_is_under_way_and_sliders_follow_other_clients(scene, page):
    other = page.context.new_page()
    other.goto(scene.dashboard.url)
    expect(other.locator("#status")).to_have_text("Live")
    other.get_by_label("Tilt").focus()
    page.get_by_label("Pan").fill("40")  # the head has not got there yet
    expect(other.get_by_label("Pan")).to_have_value("40")
    with other.expect_request("**/orders") as sent:
        other.keyboard.press("ArrowUp")
    assert sent.value.post_data_json == {"do": "point", "azimuth_deg": 40, "elevation_deg": 1}
    scene.run.point(-20, 5)
    scene.run.actors.pose = Bearing(-20, 5)
    expect(page.get_by_label("Pan")).to_be_focused()
    expect(page.get_by_label("Pan")).to_have_value("-20")
