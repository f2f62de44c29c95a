import pytest


@pytest.fixture(autouse=True)
def private_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("AINET_RUNS_DIR", str(tmp_path / "runs"))
