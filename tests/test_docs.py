"""The manual against the product: its commands run, its links lead somewhere, and it names every setting."""

import re
import shlex
import shutil
from pathlib import Path

import av
import msgspec
import pytest

from lookwho.commands import cli
from lookwho.configs.rig import Rig
from lookwho.configs.settings import Settings
from lookwho.core.formats.config import keys_of
from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need devices, a cluster, the network, a person or minutes. Here they must only parse.
NOT_RUN = re.compile(
    r"^lookwho (live|review|doctor|demo|bench|train|models)"
    r"|^lookwho \w+ study (guest-1 Ada|--format txt)$"  # they follow a run with the recogniser
    r"|--live|--address|--transcribe|DATA|runs/|mine\.toml"
)


def commands(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    lines = [line for kind, block in blocks if kind in ("", "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith("lookwho ")]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the manual's commands name."""
    folder, clip = tmp_path_factory.mktemp("examples"), TALKERS_DIR / "ada/0.mp4"
    copies = dict.fromkeys(("talk.mp4", "meeting.mp4", "recordings/talk.mp4", "ava-videos/talk.mp4"), clip)
    copies |= {f"people/{name}/0.mp4": PEOPLE_DIR / name / "0.mp4" for name in ("ada", "ben")}
    for name, source in (copies | {"ada.mp4": PEOPLE_DIR / "ada/1.mp4"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    with av.open(clip) as video, av.open(folder / "voice.wav", "w") as sound:
        stream = sound.add_stream("pcm_s16le", 16_000, layout="mono")
        for frame in video.decode(audio=0):
            sound.mux(stream.encode(frame))
        video.seek(0)
        next(video.decode(video=0)).to_image().save(folder / "portrait.jpg")
    (folder / "talk.srt").write_text("1\n00:00:02,200 --> 00:00:05,000\nGood morning.\n")
    (folder / "labels").mkdir()
    (folder / "labels/talk.rttm").write_text("SPEAKER talk 1 0.5 1.5 <NA> <NA> ada <NA> <NA>\n")
    rows = [(0.1, "NOT_SPEAKING"), (1.2, "SPEAKING_AUDIBLE")]
    (folder / "val.csv").write_text("".join(f"talk,{t},0.3,0.25,0.7,0.75,{label},a\n" for t, label in rows))
    assert (
        cli.main(["replay", str(folder / "talk.mp4"), "--engine", "classic", "--out", str(folder / "old")])
        == 0
    )
    shutil.copytree(folder / "old", folder / "results")
    (folder / "old").rename(folder / "old-results")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, examples, models, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("LOOKWHO_MODELS", str(models))
    for line in commands(page):
        args = shlex.split(line, comments=True)[1:]
        if NOT_RUN.search(line):
            assert callable(cli.parse(args).run), line
        else:
            assert cli.main(args) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def documented_keys(page):
    """The keys in the first cells of tables. A header that names a `[table]` gives its rows that prefix."""
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text(), re.MULTILINE):
        header, *cells = (row.split("|")[1] for row in table.splitlines())
        prefix = "".join(f"{name}." for name in re.findall(r"`\[([\w.]+)\]`", header))
        yield from (prefix + key for cell in cells for key in re.findall(r"`([\w.]+)`", cell))


def test_every_setting_is_in_the_manual():
    keys = [key for kind in (Settings, Rig) for key in keys_of(msgspec.inspect.type_info(kind))]
    leaves = {key for key in keys if not any(other.startswith(f"{key}.") for other in keys)}
    assert leaves - {key for page in PAGES for key in documented_keys(page)} == set()
