"""Makes units for the clustering out of the trackers' reports and the voice stage's speech."""

from collections.abc import Sequence

from lookwho.core.activity.evidence import around
from lookwho.core.activity.links import Observed
from lookwho.core.activity.senses import FaceInView
from lookwho.core.identity.catalogue import Catalogue
from lookwho.core.identity.units import TALK_S, Unit, track_id
from lookwho.core.messages.arrays import unit
from lookwho.core.messages.clock import FRAME_S, block_end_s
from lookwho.core.messages.hearing import LANES, VoiceSegment

PLACE_SPREAD_DEG = 5.0  # between a face and the sound of its voice
CLEAR_LIPS = 1.0  # log odds, either way


def note_faces(tracks: dict[int, Unit], faces: Sequence[FaceInView]) -> bool:
    """True if there is news of who they are. The faces are those found in this tick."""
    reports = [seen.report for seen in faces]
    lips = {report.face: float(report.lips.mean()) for report in reports if report.lips is not None}
    news = False
    for report, _, bearing in faces:
        now_s, azimuth_deg = block_end_s(report.tick), bearing.azimuth_deg if bearing else None
        news |= report.face not in tracks or report.embedding is not None
        track = tracks.get(report.face) or Unit(track_id(report.face), now_s, now_s)
        tracks[report.face], track.end_s, track.azimuth_deg = track, now_s, azimuth_deg
        if azimuth_deg is not None:
            track.locate(around(azimuth_deg, PLACE_SPREAD_DEG), 1.0)
        if report.embedding is not None:
            track.see(unit(report.embedding.ravel()), max(report.quality, 0.05))
        for other in (other.face for other in reports if other is not report):
            alone = lips.get(report.face, 0) > CLEAR_LIPS and lips.get(other, 0) < -CLEAR_LIPS
            track.outtalked[track_id(other)] = track.outtalked.get(track_id(other), 0) + alone
    return news


def segment_unit(
    segment: VoiceSegment, observed: Observed, links: dict[int, float], voices: Catalogue
) -> Unit:
    """Its id comes from its time, so that a restarted stage gives no id twice."""
    lane, seconds = LANES if segment.lane is None else segment.lane, segment.end_s - segment.start_s
    number = round(segment.start_s / FRAME_S) * (LANES + 1) + lane
    made = Unit(number, segment.start_s, segment.end_s, lane=segment.lane, observed=observed, links=links)
    made.sums[TALK_S], made.azimuth_deg = seconds, observed.source_deg
    if segment.embedding is not None:
        made.hear(voices.centred(segment.embedding), segment.embedded_s)
    if observed.source is not None:
        made.locate(observed.source, seconds)
    return made
