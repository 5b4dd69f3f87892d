from lookwho.core.messages.fusion import Focus
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Frames
from lookwho.core.messages.sight import Detections, FaceReport, View
from lookwho.core.wiring import Mailbox


def test_fusion_waits_for_every_face_and_sees_them_in_one_order():
    mailbox = Mailbox("fusion")
    for message in (FaceReport(4, 9, None), Hearing(4), Voice(4), View(4, (64, 48), (2, 9))):
        mailbox.put(message)
        assert not mailbox.complete(4)
    mailbox.put(FaceReport(4, 2, None))
    assert mailbox.complete(4)
    assert [report.face for report in mailbox.take(4).all(FaceReport)] == [2, 9]


def test_feedback_applies_two_ticks_later():
    mailbox = Mailbox("camera")
    for message in (Frames(1, ()), Hearing(1), Frames(2, ()), Hearing(2), Detections(0)):
        mailbox.put(message)
    assert mailbox.complete(1)
    assert not mailbox.complete(2)
    mailbox.put(Focus(0, {}, {}))
    assert mailbox.complete(2)


def test_what_comes_after_its_tick_was_closed_is_not_kept():
    mailbox = Mailbox("fusion")
    mailbox.put(Voice(2))
    mailbox.take(3)
    assert not mailbox.put(Hearing(3))
    assert mailbox.waiting() == []
