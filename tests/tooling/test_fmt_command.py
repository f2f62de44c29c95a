"""`ain fmt` on files."""

import io
import os
import subprocess
import sys

import pytest

MESSY, TIDY = (
    "let  gr\u00f6\u00dfe=1\nnet{gr\u00f6\u00dfe}",
    "let gr\u00f6\u00dfe = 1\nnet { gr\u00f6\u00dfe }\n",
)
NET = '{"version":1,"net":{"cells":[]}}'


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_has_its_programs_formatted_and_nothing_else(ain, saved, tmp_path):
    (tmp_path / ".hidden").mkdir()
    others = {".hidden/a.ain": MESSY, "a.js.flow": "x  y", "net.json": '{"version":1,"net":{"port":80}}'}
    for name, text in {"a.ain": MESSY, "b.json": NET, **others}.items():
        saved(text, name)
    assert ain("fmt", "--check")[:2] == ain("fmt", "--check", ".", "a.ain")[:2] == (1, "a.ain\nb.json\n")
    assert ain("fmt") == (0, "a.ain\nb.json\n", "2 files changed, 0 already formatted\n")
    assert ain("fmt", "--check")[:2] == (0, "")
    assert {name: (tmp_path / name).read_text("utf-8") for name in others} == others


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_the_encoding_and_the_line_endings_stay(ain, saved, encoding, mark, ending):
    path = saved((mark + MESSY.replace("\n", ending)).encode(encoding), "a.ain")
    assert ain("fmt", path)[0] == 0
    assert path.read_bytes() == (mark + TIDY.replace("\n", ending)).encode(encoding)


def test_a_link_stays_a_link_and_a_mode_stays(ain, saved, tmp_path):
    path = saved(MESSY, "a.ain")
    path.chmod(0o640)
    os.symlink("a.ain", "link.ain")
    ain("fmt", "link.ain")
    assert (os.readlink("link.ain"), path.stat().st_mode & 0o777, path.read_text("utf-8")) == (
        "a.ain",
        0o640,
        TIDY,
    )
    assert sorted(os.listdir()) == ["a.ain", "link.ain"]


def test_a_write_that_fails_loses_nothing(ain, saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = saved(MESSY, "a.ain")
    monkeypatch.setattr(os, "fsync", full)
    status, _, errors = ain("fmt")
    assert (status, path.read_text("utf-8"), os.listdir()) == (2, MESSY, ["a.ain"])
    assert "No space left" in errors


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("a.ain", b"net {  1 + }", "a.ain:1:12"),
        ("a.flow", b"flow F {  agent = }", "a.flow:1:"),
        ("a.json", b'{"net":  {"cells": [{"agent": "Era", "ports": []},]}}', "E-JSON-01"),
        ("a.ain", b"\n//  caf\xe9", "line 2 is not valid UTF-8"),
    ],
)
def test_a_file_with_an_error_is_left_and_the_rest_go_on(ain, saved, name, content, shown):
    broken, other = saved(content, name), saved(MESSY, "b.ain")
    status, _, errors = ain("fmt")
    assert (status, broken.read_bytes(), other.read_text("utf-8")) == (2, content, TIDY)
    assert shown in errors


def test_standard_input_goes_to_standard_output(ain, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MESSY.encode())))
    assert ain("fmt", "-") == (0, TIDY, "")


def test_git_applies_the_diff(ain, saved):
    path = saved(MESSY, "a b.ain")
    status, patch, _ = ain("fmt", "--diff")
    assert (status, path.read_text("utf-8")) == (1, MESSY)
    subprocess.run(["git", "apply", "-p0"], input=patch.encode(), check=True)
    assert path.read_text("utf-8") == TIDY
