import pytest


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("AINET_RUNS_DIR", str(tmp_path / "runs"))
    return tmp_path / "run.ainlog"
