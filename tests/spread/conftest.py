from importlib.util import find_spec
from unittest import mock

import pytest

from ainet.searching import relay
from ainet.spreading.hiring import hired
from ainet_semantics.explorer.search import foresight

collect_ignore_glob = [] if find_spec("distributed") else ["test_*.py"]


@pytest.fixture(scope="session")
def cluster(private_folders):
    from ainet.spreading import clusters

    with clusters.local(2) as client:
        yield client


@pytest.fixture
def client(cluster):
    """A worker that a test has killed is started again."""
    cluster.wait_for_workers(2, timeout=60)
    return cluster


@pytest.fixture
def crew(client):
    with hired(1, client) as crew:
        yield crew


@pytest.fixture
def small_batches():
    """So that a small search is spread too."""
    with (
        mock.patch.multiple(relay, LEAST_BATCH_BYTES=64, STATES_BETWEEN_LOOKS=1),
        mock.patch.multiple(
            foresight, LEAST_BATCH_STATES=3, LEAST_MOVES_OF_A_STATE=0, MOST_ANCESTORS_OF_A_STATE=1_000
        ),
    ):
        yield
