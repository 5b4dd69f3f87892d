import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import COLUMNS, AvaFace, read_ava
from lookwho.core.formats.labels import read_rttm, read_uem
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.formats.table import read_table
from lookwho.core.timeline.turns import Turn

AVA = "-vid,1002.125,0.1,0.2,0.5,0.75,SPEAKING_AUDIBLE,a:1\n-vid,3,0,0,1,1,SPEAKING_NOT_AUDIBLE,a:2\n"
HEADER = ",".join(COLUMNS[:8]) + "\n"
RTTM = "SPEAKER talk 1 1.50 2.25 <NA> <NA> Zoë <NA> <NA>\nSPEAKER talk 1 4.00 1.00 <NA> <NA> 2 <NA> <NA>\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "file"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize("header", ["", HEADER], ids=["bare", "headed"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "sep=;\n" + text.replace(",", ";").replace("1002.125", "1.002,125"),
        lambda text: text.replace(",", "\t").replace("1002", "1\xa0002"),
        lambda text: text.replace(",", " , ").replace("\n", " ,,\n,,,\n\n"),
        lambda text: "Labels, second pass\n\n" + text + "# the end\n",
        lambda text: text.replace("entity_box", "Entity Box").replace("SPEAKING_AUD", "Speaking and aud"),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        lambda text: text + "\ufeff" + text,
    ],
)
def test_ava_reads_the_same_however_it_was_saved(saved, header, resave):
    assert read_ava(saved(resave(header + AVA))) == [
        AvaFace("-vid", 1002.125, (0.1, 0.2, 0.5, 0.75), "a:1", speaking=True),
        AvaFace("-vid", 3, (0, 0, 1, 1), "a:2", speaking=False),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER.replace("label", "lable") + AVA, "line 1: the header has no column label"),
        (HEADER + AVA.replace("1002.125", "1002,125"), "line 2: 9 cells for 8 columns"),
        (AVA.replace("1002.125", '"1,002"'), "two ways"),
        (AVA.replace("1002.125", "nan"), "line 1: frame_timestamp 'nan' is not a number"),
        (AVA.replace("0.5", "640"), "shares of the frame"),
        (AVA.replace("SPEAKING_AUDIBLE", "yes"), "'yes'"),
        (AVA.replace("a:1", '"a:1'), "quote"),
        (AVA.replace("-vid", "#NAME?", 1), "spreadsheet"),
        (AVA + AVA.replace("0.75", "0.8"), "line 3: a:1 has another row"),
        (HEADER, "no rows"),
    ],
)
def test_what_cannot_be_read_surely_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_ava(saved(text))


def test_a_plain_list_keeps_its_commas_and_a_header_may_add_columns(saved):
    def rows(text):
        table = read_table(saved(text), ["media"], ["rig"], headerless=["media"])
        return [(row.text("media"), row.get("rig")) for row in table]

    assert rows('a, b; c.mp4\n# later.mp4\n"d e.mp4"\n') == [("a, b; c.mp4", ""), ("d e.mp4", "")]
    assert rows("Notes;RIG;Media\nx;r.toml;a,b.mp4\n;;c.mp4") == [("a,b.mp4", "r.toml"), ("c.mp4", "")]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n").replace("SPEAKER", "speaker"),
        lambda text: text.replace(" ", "\t").replace(".", ","),
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" <NA>\n", "\n").replace("ë", "e\u0308"),
        lambda text: "Speaker turns\n;; note\nSPKR-INFO talk 1 <NA> <NA> <NA> adult_male 2 <NA>\n" + text,
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
        lambda text: text.replace("\n", " checked by Ann, take 2\n"),
        lambda text: text.replace("\n", " <NA> 3 ;; late\n"),
    ],
)
def test_rttm_reads_the_same_however_it_was_saved(saved, resave):
    assert read_rttm(saved(resave(RTTM))) == {
        "talk": [Turn("Zoë", True, 1.5, 3.75, 1), Turn("2", True, 4, 5, 1)]
    }


@pytest.mark.parametrize("name", ["Ada Lovelace", "Speaker 1"])
def test_rttm_names_may_be_typed_with_spaces(saved, name):
    assert read_rttm(saved(RTTM.replace("Zoë", name)))["talk"][0].person == name


@pytest.mark.parametrize(
    "name", ["<b>Zoë</b> =1+1 李", "100%20", "a,b;c", '"x"', "7", "NA", "<NA>", "guest-3"]
)
@pytest.mark.parametrize("confidence", [0.25, 1.0])
def test_rttm_names_survive_the_round_trip(saved, name, confidence):
    turn = Turn(name, name != "guest-3", 0.2, 0.6, confidence)
    assert read_rttm(saved(rttm_line("my, talk", turn))) == {"my, talk": [turn]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RTTM.replace("2.25", "-2.25"), "line 1: .* not a stretch of time"),
        (RTTM.replace("4.00", "4e9"), "line 2: .* not a stretch of time"),
        (RTTM.replace("1.50", "0:01.5"), "line 1: start '0:01.5'"),
        (RTTM.replace("talk", "my talk"), "line 1: expected"),
        (RTTM.replace("SPEAKER", "SPEAKR", 1), "line 1: expected"),
        (RTTM + "SPEAKER talk 1 7.0", "line 3: expected"),
        ("start,end,who\n1,2,ada\n", "not RTTM"),
    ],
)
def test_broken_rttm_is_refused_with_its_line(saved, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_rttm(saved(text))


def test_uem(saved):
    text = "\ufefffile;channel;start;end\r\ntalk;1;0,5;10\r\ntalk;1;20;30\r\n"
    assert read_uem(saved(text)) == {"talk": [(0.5, 10), (20, 30)]}
    with pytest.raises(BadInput, match="line 1"):
        read_uem(saved("talk 1 30 20"))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([AVA, HEADER + AVA, RTTM]),
    st.integers(0, 200),
    st.integers(0, 20),
    st.text('\0\n\t ",;#-.e9', max_size=4),
)
def test_damage_never_crashes_a_reader(saved, text, at, length, inserted):
    path = saved(text[:at] + inserted + text[at + length :])
    for read in (read_ava, read_rttm, read_uem):
        with contextlib.suppress(BadInput):
            assert all(read(path))
