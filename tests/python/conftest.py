"""Private brokers for the tests in this folder.

BARLEASE_BUILD names the build folder or a bundle. The package under test is that folder's, unless
BARLEASE_INSTALLED says that one is installed.
"""

import os
import sys

import pytest
from lab import BUILD, Broker

if not os.environ.get("BARLEASE_INSTALLED"):
    sys.path.insert(0, str(BUILD / "python"))
    os.environ["PYTHONPATH"] = str(BUILD / "python")


@pytest.fixture
def start_broker():
    """Takes Broker's arguments."""
    brokers = []

    def start(**options):
        brokers.append(Broker(**options))
        return brokers[-1]

    yield start
    for broker in brokers:
        broker.finish()


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture
def session(broker):
    """A session on `broker`, which has the buffer "adc" of 64 KiB."""
    import barlease

    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", "64K")
        yield session


@pytest.fixture(scope="module")
def default_broker():
    """One for all of a file's tests, since a broker takes seconds to start on a GPU."""
    broker = Broker(config="")
    yield broker
    broker.finish()


@pytest.fixture
def rig(default_broker):
    from loops import Rig

    made = Rig(default_broker)
    yield made
    made.clear()
