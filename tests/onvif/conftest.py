import pytest

from tests.onvif.dome import Dome


@pytest.fixture
def new_dome():
    domes = []

    def start(**faults):
        domes.append(Dome(**faults))
        return domes[-1]

    yield start
    for dome in domes:
        dome.close()
