import pytest

from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.room.talkers import read_talkers


@pytest.fixture(scope="session")
def cast():
    return read_talkers(TALKERS_DIR)
