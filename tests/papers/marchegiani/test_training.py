import json

import pytest

from lookwho.core.errors import BadInput
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.hardware.room.talkers import clips_in, read_samples
from lookwho.papers.marchegiani.gplm_training import EVERYONE, run_trials
from lookwho.papers.marchegiani.simulation import TrialClip


def test_the_papers_protocol_gives_a_fit_and_a_table_per_person(data, portraits):
    clips = [
        TrialClip(
            name,
            read_samples(path),
            json.loads(path.with_suffix(".json").read_text())["speech"],
            portraits(f"talkers/{name}", index, 2.0),
        )
        for name in ("s1", "s4")
        for index, path in enumerate(clips_in(data / "talkers" / name)[:3])
    ]
    outcome = run_trials(clips)
    assert [line.person for line in outcome.errors] == ["s1", "s4", EVERYONE]
    assert outcome.errors[-1].trials == 498
    assert outcome.errors[-1].trial_error < 0.2
    shipped = fit_of("gplm", Setup())
    assert {name: array.shape for name, array in outcome.fit.items()} == {
        n: a.shape for n, a in shipped.items()
    }


def test_too_few_clips_are_refused():
    with pytest.raises(BadInput, match="two people with three clips"):
        run_trials([])
