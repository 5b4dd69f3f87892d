"""The measurement of direction, as rows."""

from lookwho.bench.inputs import Bench
from lookwho.core.errors import BadInput
from lookwho.hardware.room.talkers import clips_in
from lookwho.tables import Rows


def direction(bench: Bench) -> Rows:
    from lookwho.bench.direction import compare_directions

    if not bench.data or not clips_in(bench.data / "voices" / "strangers"):
        raise BadInput("`bench direction` needs --data DIR, with speech in DIR/voices/strangers")
    rows = (row._asdict() for row in compare_directions(bench.bare_setup, bench.data))
    return {row.pop("condition"): row for row in rows}
