from collections import Counter

from lookwho.actors.pool import SlotTable, tracker_limit, trackers_wanted
from lookwho.configs.live import LiveSettings

GB = 1 << 30


def test_the_pool_respects_cores_and_memory():
    assert [tracker_limit(LiveSettings(), cores, 16 * GB) for cores in (1, 2, 8, 64)] == [1, 2, 8, 12]
    assert [tracker_limit(LiveSettings(), 8, free) for free in (0, GB)] == [1, 2]
    assert tracker_limit(LiveSettings(max_trackers=3), 1, 0) == 3


def test_the_pool_grows_ahead_of_the_faces():
    assert [trackers_wanted(LiveSettings(), 2, faces) for faces in (0, 5, 6, 16)] == [1, 1, 2, 2]
    assert [trackers_wanted(LiveSettings(), 12, faces) for faces in (0, 1, 5, 16)] == [1, 2, 6, 12]


def test_a_new_tracker_takes_over_quiet_faces_one_at_a_time():
    table, slots = SlotTable(movable=True), list(range(6))
    table.arrange(slots, ["a"], quiet=slots)
    loads = []
    for _ in range(5):
        table.arrange(slots, ["a", "b"], quiet=slots[:5])
        loads.append(Counter(table.hosts.values())["b"])
    assert loads == [1, 2, 3, 3, 3]
    assert table.hosts[5] == "a"
    table.arrange(slots, ["b"], quiet=[])
    assert table.hosts == dict.fromkeys(slots, "b")


def test_a_lossless_run_never_moves_a_slot():
    table = SlotTable(movable=False)
    table.arrange([0, 1, 2, 3], ["a", "b"], quiet=[])
    before = dict(table.hosts)
    for slots in ([0, 2], [], [3, 2, 1, 0]):
        table.arrange(slots, ["a", "b"], quiet=slots)
    assert table.hosts == before
