"""A new project works as it stands."""

import os
import re
import shlex
import subprocess
import sys

from ainet.handlers import Model, configured


def test_each_command_that_it_suggests_succeeds(ain, tmp_path, monkeypatch):
    folder = tmp_path / 'my "first" flow'
    status, text, _ = ain("init", folder)
    [move, *commands, test] = [
        shlex.split(line, comments=True) for line in text.split("Next:\n")[1].splitlines()
    ]
    assert (status, move, test) == (0, ["cd", str(folder)], ["pytest"])
    monkeypatch.chdir(folder)
    results = [ain(*command[1:]) for command in [*commands, ["ain", "fmt", "--check"]]]
    assert [status for status, _, _ in results] == [0] * 4
    assert 'Result("<an answer to: Make this shorter: <an answer to: Why nets?>>")' in results[2][1]
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run([sys.executable, "-m", "pytest", "-p", "ainet_pytest"], env=env, check=True)


def test_the_commented_handler_is_a_model(ain, tmp_path, monkeypatch):
    ain("init", tmp_path)
    manifest = tmp_path / "ainet.toml"
    manifest.write_text(re.sub(r"^# ?", "", manifest.read_text().split("#\n")[1], flags=re.M))
    monkeypatch.setenv("MODEL_API_KEY", "none")
    assert isinstance(configured(manifest)["Ask"], Model)


def test_nothing_is_written_if_a_file_is_in_the_way(ain, saved, tmp_path):
    mine = saved("mine", "pytest.ini")
    status, _, errors = ain("init", tmp_path)
    assert (status, os.listdir(tmp_path), mine.read_text()) == (2, ["pytest.ini"], "mine")
    assert "`pytest.ini`" in errors
