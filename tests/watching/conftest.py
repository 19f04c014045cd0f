import shutil

import pytest
from shop import night, orders

import farout


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A state that has seen six weeks of the shop's orders, days 0 to 41."""
    path = tmp_path_factory.mktemp("watch") / "learned.state"
    farout.watch(orders(range(42)), path, now=night(41))
    return path


@pytest.fixture
def state(learned, tmp_path):
    return shutil.copy(learned, tmp_path / "shop.state")


@pytest.fixture
def check(state):
    """Runs the watch on the night after a day."""
    return lambda table, day, **options: farout.watch(table, state, now=night(day), **options)
