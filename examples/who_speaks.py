"""Enrol a person, then list the turns in a recording.

python who_speaks.py NAME THEIR_CLIP RECORDING
"""

import sys

import lookwho

name, clip, recording = sys.argv[1:]
lookwho.enrol(name, clip, gallery="people.db")
for update in lookwho.replay(recording, gallery="people.db"):
    for turn in update.finished:
        print(f"{turn.start_s:6.1f} to {turn.end_s:6.1f} s  {turn.person}")
