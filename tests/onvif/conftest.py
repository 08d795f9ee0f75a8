from importlib.util import find_spec

import pytest

from tests.onvif.dome import Dome

collect_ignore = [] if find_spec("zeep") else ["test_camera_command.py", "test_links.py", "test_room.py"]


@pytest.fixture
def new_dome():
    domes = []

    def start(**faults):
        domes.append(Dome(**faults))
        return domes[-1]

    yield start
    for dome in domes:
        dome.close()
