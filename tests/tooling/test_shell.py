"""`ain` in a shell: colour, pipes, help and completion."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import click
import pytest
from nets import EXAMPLES

from ainet import cli

FAULTY = EXAMPLES / "lock-order.json"
AIN = [sys.executable, "-m", "ainet_semantics"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("on_terminal", "variables", "in_colour"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": ""}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {}, False),
        (False, {"FORCE_COLOR": "1"}, True),
        (False, {"FORCE_COLOR": "0"}, False),
        (True, {"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
    ],
)
def test_colour_is_for_those_who_want_it(ain, monkeypatch, on_terminal, variables, in_colour):
    commands = [("explore", FAULTY), ("check", FAULTY), ("run", "missing.ain")]
    plain = ["".join(ain(*each)[1:]) for each in commands]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: on_terminal)
    shown = ["".join(ain(*each)[1:]) for each in commands]
    assert ["\x1b[" in each for each in shown] == [in_colour] * 3
    assert list(map(click.unstyle, shown)) == plain
    assert "\x1b" not in ain("check", FAULTY, "--json")[1] + ain("explore", FAULTY, "--sarif", "-")[1]


@posix
@pytest.mark.parametrize("arguments", [["explore", FAULTY], ["--help"]], ids=["result", "help"])
def test_a_reader_that_has_gone_ends_it_quietly_with_no_verdict(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*AIN, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize(
    ("redirection", "status", "errors"),
    [
        (">/dev/full", 2, "error: cannot write the output: No space left on device\n"),
        (">&-", 2, "error: cannot write the output: Bad file descriptor\n"),
        (">/dev/full 2>&1", 2, ""),
        ("2>&-", 1, ""),
    ],
)
def test_a_stream_may_be_full_or_closed(redirection, status, errors):
    command = f"{shlex.join([*AIN, 'explore', str(FAULTY)])} {redirection}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, errors)


def test_help_lists_each_command_once_and_the_commonest_first(ain):
    listed = re.findall(r"^  ([a-z]+)  ", ain("--help")[1], re.M)
    assert listed[:4] == ["init", "check", "explore", "run"]
    assert sorted(listed) == sorted(cli.ain.commands)


def test_starting_imports_none_of_the_tools():
    script = "import sys, ainet.cli; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"ainet.tooling", "ainet.cli.sarif.log", "pytest", "lark", "difflib"} & set(imported.split())


_COMPLETE = {
    "bash": """eval "$(ain completion bash)"
        COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _ain_completion ain; echo "${COMPREPLY[@]}" """,
    "fish": 'ain completion fish | source; complete -C "$LINE"',
    # zsh completes only in its line editor, so this types into a shell on a terminal of its own.
    "zsh": """zmodload zsh/zpty; zpty inner zsh -fi
        zpty -w inner 'autoload compinit; compinit -uD; eval "$(ain completion zsh)"'
        zpty -w inner "echo_line() { BUFFER=\\"echo GOT\\\\:\\$BUFFER:END\\"; zle accept-line }"
        zpty -w inner 'zle -N echo_line; bindkey "^T" echo_line; echo REA""DY'; zpty -r inner out '*READY*'
        zpty -wn inner "$LINE"$'\\t\\C-t'; zpty -r inner out '*GOT:*:END*'; echo $out""",
}


@pytest.mark.parametrize(
    ("shell", "line", "completed"),
    [
        ("bash", "ain explain e-linear-0", "E-LINEAR-01"),
        ("zsh", "ain explore --engine or", "--engine oracle"),
        ("fish", "ain check lock-", "lock-order.json"),
    ],
)
def test_a_real_shell_completes(shell, line, completed, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    env = {**os.environ, "LINE": line, "HOME": str(tmp_path)}
    command = [shell, "-c", _COMPLETE[shell]]
    done = subprocess.run(command, env=env, cwd=EXAMPLES, capture_output=True, text=True, timeout=60)
    assert completed in done.stdout
