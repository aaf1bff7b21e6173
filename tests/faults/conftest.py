"""Tests marked `chaos` are slow, and run only when this folder is named with `--chaos`."""

import pytest

from tests.faults.both import Both, Events
from tests.feeds import simulated_queries, simulated_taps


def pytest_addoption(parser):
    parser.addoption("--chaos", action="store_true", help="Run the slow fault tests too.")


def pytest_configure(config):
    config.addinivalue_line("markers", "chaos: a slow fault test, which only `make chaos` runs")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--chaos", False):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("chaos")])
        items[:] = [item for item in items if not item.get_closest_marker("chaos")]


@pytest.fixture(scope="session")
def events():
    return Events(simulated_taps(3000, 4), simulated_queries(4000))


@pytest.fixture
def both(on_kafka):
    return Both(on_kafka)


@pytest.fixture
def say(capsys):
    """Prints a measurement, even though the test passes."""

    def say(text):
        with capsys.disabled():
            print(f"\n{text}", flush=True)

    return say
