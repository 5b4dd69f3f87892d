import json
from collections import Counter

from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR
from lookwho.hardware.room.talkers import clips_in


def test_enrols_and_names_a_built_in_person_and_not_a_stranger_without_any_model(lookwho, tmp_path):
    options = ["--engine", "classic", "--gallery", tmp_path / "g.db", "--models", tmp_path]
    lookwho("enroll", "ben", clips_in(PEOPLE_DIR / "ben")[0], *options)
    clips = {name: clips_in(TALKERS_DIR / person)[0] for name, person in (("ben", "ben"), ("guest-1", "dev"))}
    lookwho("replay", *clips.values(), "--out", tmp_path / "out", *options)
    found = []
    for path in sorted((tmp_path / "out").rglob("events.jsonl")):
        speakers = [s for line in path.read_text().splitlines() for s in json.loads(line)["speakers"]]
        found.append(Counter(s["person"] for s in speakers if s["face"] is not None).most_common(1)[0][0])
    assert sorted(found) == list(clips)
