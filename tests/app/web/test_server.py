"""The server, on a run that has not started and is handed its verdicts."""

import asyncio
import contextlib
import json
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest

import lookwho
from lookwho.core.messages.fusion import Event, Speaker, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.devices.choice import sources_for
from lookwho.web.ledger import MOST_PEOPLE, Ledger
from tests.core.timeline.telling import revised

NAME = "<b>Zoë</b> =1+1 李"


@pytest.fixture
def run():
    return lookwho.Live.of(Setup(), sources_for(Setup().rig))


@pytest.fixture
def url(run):
    with lookwho.Dashboard(run) as dashboard:
        yield dashboard.url


def said(tick, *people, aliases=()):
    speakers = tuple(Speaker(person, False, None, None, 0.9) for person in people)
    return Verdict(tick, Event(round(tick / 5, 1), speakers), aliases=aliases)


def ask(url, method="GET", **options):
    async def request():
        async with aiohttp.request(method, url, **options) as response:
            return response.status, await response.text(), response.headers

    return asyncio.run(request())


def test_only_the_printed_address_on_this_machine_is_answered(url):
    parts = urlsplit(url)
    status, text, headers = ask(url.rstrip("/"))
    assert (status, parts.hostname) == (200, "127.0.0.1") and "<h1>lookwho" in text
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert (
        ask(url, headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})[0] == 200
    )  # a tunnel
    assert ask(url + "server.py")[0] == 404
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    for path, method, extra in [("", "GET", {}), ("events", "GET", upgrade), ("orders", "POST", {})]:
        for token in ("", "é/", parts.path[2:]):
            assert ask(f"http://{parts.netloc}/{token}{path}", method, headers=extra)[0] == 403
        for header, value in [
            ("Host", f"example.test:{parts.port}"),
            ("Host", "localhost.example.test"),
            ("Origin", "http://example.test"),
            ("Origin", "http://127.0.0.1:1"),
            ("Origin", "null"),
        ]:
            assert ask(url + path, method, headers=extra | {header: value})[0] == 403


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"hold", "malformed"),
        (b'{"do": "dance"}', "dance"),
        (b'{"do": "point", "azimuth_deg": "left"}', "azimuth_deg"),
        (b'{"do": "hold"}', "head"),
        (b'{"do": "name", "person": "guest-4", "name": "Ada"}', "guest-4"),
        (b'{"do": "name", "person": "guest-4", "name": " "}', "empty"),
        (b'{"do": "forget", "person": "Ada"}', "Ada"),
    ],
)
def test_a_bad_order_is_told_its_fault(url, body, cause):
    status, text, _ = ask(url + "orders", "POST", data=body)
    assert status == 400 and cause in json.loads(text)["error"]


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(lookwho.BadInput, match=f"port {port} is in use"), lookwho.Dashboard(run, port):
            pass


def test_a_program_gets_every_event_while_another_and_a_page_read_nothing(run):
    crowd = [f"{NAME} {number} {'x' * 2000}" for number in range(15)]  # enough to fill the others' sockets

    async def follow(dashboard):
        async with aiohttp.ClientSession() as session:
            _, page, program = [
                await session.ws_connect(dashboard.url + to) for to in ("events", "state", "events")
            ]
            for tick in range(1, 500):
                run.tell("fusion", said(tick, *(crowd if tick < 490 else [NAME])))
                event = await program.receive_json()
                assert event["t"] == round(tick / 5, 1)
            assert event["speakers"][0]["person"] == NAME
            await page.send_str("next")
            assert (await page.receive_json())["event"] == event  # the newest, not a backlog
            await asyncio.to_thread(stack.close)
            assert (await program.receive()).data == aiohttp.WSCloseCode.GOING_AWAY

    with contextlib.ExitStack() as stack:
        asyncio.run(follow(stack.enter_context(lookwho.Dashboard(run))))


def test_talk_time_follows_names_and_stays_bounded():
    ledger = Ledger(timeline := Timeline())
    early = [said(tick, "guest-1" if tick <= 5 else "Ben") for tick in range(1, 11)]
    for verdict in revised([*early, said(11, "Ada", aliases=(("guest-1", "Ada"),))]):
        ledger.add(verdict)
    assert ledger.talk_time_s() == timeline.talk_time_s() == {"Ada": 1.2, "Ben": 1.0}
    ledger.change("Ben", None)
    ledger.add(*revised([said(12, "Ben")]))  # was under way
    assert {turn.person for turn in ledger.turns()} == ledger.talk_time_s().keys() == {"Ada"}
    for verdict in revised(said(tick, f"guest-{tick}") for tick in range(13, 2000)):
        ledger.add(verdict)
    assert len(ledger.talk_time_s()) == MOST_PEOPLE and len(ledger.turns()) < 310
