import json
import os

import pytest
from hypothesis import HealthCheck, settings

from ainet.cli import main

_shared = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **_shared)
settings.register_profile("long", max_examples=5_000, derandomize=False, print_blob=True, **_shared)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    os.environ["AINET_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["AINET_RUNS_DIR"] = str(tmp_path_factory.mktemp("runs"))


@pytest.fixture
def saved(tmp_path):
    """Writes a dict, a text or bytes to a file, and returns its path."""

    def save(content, name="net.json"):
        if isinstance(content, dict):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def ain(capfd):
    """Runs the command in this process. Returns its status, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capfd.readouterr())

    return run
