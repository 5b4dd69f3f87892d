"""The measurements of direction and of the head, as rows."""

import numpy as np

from lookwho.bench.attention import follow, looks, noise_alone
from lookwho.bench.inputs import Bench, Clip
from lookwho.core.errors import BadInput
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.talkers import clips_in
from lookwho.tables import Rows

SEEDS = 3


def direction(bench: Bench) -> Rows:
    from lookwho.bench.direction import compare_directions

    if not bench.data or not clips_in(bench.data / "voices" / "strangers"):
        raise BadInput("`bench direction` needs --data DIR, with speech in DIR/voices/strangers")
    rows = (row._asdict() for row in compare_directions(bench.bare_setup, bench.data))
    return {row.pop("condition"): row for row in rows}


def attention(bench: Bench) -> Rows:
    """The head in closed loop with people over 180 degrees and, given `data`, with noise alone."""
    setup, seconds = bench.setup(Clip(bench.folder, None, 0)), 3 * bench.seconds
    rooms = [gathering(bench.cast[: bench.faces or 5], seconds, seed) for seed in range(SEEDS)]
    found = [look for room in rooms for look in looks(room, follow(setup, room))]
    rows: Rows = {"conversation": {"turns": len(found)}}
    if found:
        delays_s = np.array([look.delay_s for look in found])
        rows["conversation"] |= {
            "reached": float(np.isfinite(delays_s).mean()),
            "delay_p50_s": float(np.percentile(delays_s, 50, method="inverted_cdf")),
            "delay_p90_s": float(np.percentile(delays_s, 90, method="inverted_cdf")),
            "overshoot_p50_deg": float(np.median([look.overshoot_deg for look in found])),
            "overshoot_max_deg": max(look.overshoot_deg for look in found),
        }
    if bench.data and (noises := clips_in(bench.data / "noise")):
        track = follow(setup, noise_alone(noises, seconds, seed=0))
        rows["noise alone"] = {"moved_deg": float(np.abs(np.diff(np.array(track)[:, 0])).sum())}
    return rows
