import pytest
from argon2 import PasswordHasher

from scheduler.live.accounts import Accounts
from tests.live.town import Desk, write_town


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(Accounts, "hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture(scope="module")
def shared_desk(tmp_path_factory):
    with Desk(write_town(tmp_path_factory.mktemp("town"))) as desk:
        desk.settle()
        yield desk


@pytest.fixture
def desk(shared_desk):
    """The module's one planned room, with nothing left going on by the last test."""
    yield shared_desk
    shared_desk.tidy()
