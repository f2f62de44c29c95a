import subprocess
import sys
from decimal import Decimal

import pytest

import ainet
from ainet.handlers import Command, Http, Human, Mcp, Model, configured

MODEL = '[handlers.Op]\nkind = "model"\nurl = "http://127.0.0.1"\nmodel = "m"\n'
COMMAND = '[handlers.Op]\nkind = "command"\n'


def test_each_kind_is_made(saved):
    text = f"""{MODEL}
    [handlers]
    Fetch = {{ kind = "http", hosts = ["127.0.0.1"], concurrency = 2 }}
    Tool = {{ kind = "mcp", command = ["server"] }}
    Run = {{ kind = "command", command = ["cat"], timeout = 0.5 }}
    Ask = {{ kind = "human" }}
    """
    made = configured(saved(text, "ainet.toml"))
    assert list(map(type, made.values())) == [Model, Http, Mcp, Command, Human]
    assert (made["Fetch"].concurrency, made["Run"].timeout) == (2, 0.5)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("handlers = 1", 1, "not a table"),
        ("[handler.Op]", 1, "did you mean `handlers`?"),
        ("[handlers]\nOp = 1", 2, "not a table"),
        ("\n[handlers.Op]", 2, "has no `kind`"),
        ('[handlers.Op]\nkind = "modle"', 2, "did you mean `model`?"),
        ("[handlers.Op]\nkind = []", 2, "unknown kind"),
        (COMMAND, 1, "has no `command`"),
        (COMMAND + 'command = "ls -l"', 3, "not a list of texts"),
        (COMMAND + "command = []", 3, "is empty"),
        (COMMAND + 'command = ["ls"]\ndirectory = 1', 4, "not a text"),
        (MODEL + "timeuot = 1", 5, "did you mean `timeout`?"),
        (MODEL + "timeout = nan", 5, "seconds"),
        (MODEL + "concurrency = 0", 5, "above 0"),
        (MODEL + "concurrency = true", 5, "above 0"),
        (MODEL + "prices.m = { input = -1, output = 1 }", 5, "at least 0"),
        (MODEL + "[handlers.Op.prices.m]\ninput = 1", 5, "not a price"),
        (MODEL + 'timeout = 1\n[handlers.B]\nkind = "http"\nhosts = ["a"]\ntimeout = 0', 9, "seconds"),
        ('[handlers.Op]\nkind = "http"', 1, "`hosts` is missing"),
        ('[handlers.Op]\nkind = "http"\nhosts = ["https://a/"]', 3, "not a host"),
        (MODEL + 'api_key = "sk-secret"', 5, "unknown key"),
        (MODEL + 'key_env = "sk-secret"', 5, "environment variable"),
        (MODEL.replace("//", "//me:sk-secret@"), 3, "no password"),
    ],
)
def test_a_fault_is_placed_and_no_value_is_shown(saved, text, line, said):
    with pytest.raises(ainet.InputError) as caught:
        configured(saved(text, "ainet.toml"))
    assert caught.value.diagnostics[0].line == line
    assert said in str(caught.value)
    assert "sk-secret" not in str(caught.value)


def test_a_price_keeps_all_its_digits(calls, serve, saved):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0}
    server = serve({"choices": [{"message": {"content": "hi"}}], "usage": usage})
    text = MODEL.replace("http://127.0.0.1", server.url)
    text += "prices.m = { input = 0.10000000000000000001, output = 0 }"
    assert calls.reply(configured(saved(text, "a.toml"))["Op"], "q").usd == Decimal("0.10000000000000000001")


def test_a_command_is_found_and_run_beside_the_file(calls, saved):
    saved("#!/bin/sh\ncat data", "tool").chmod(0o700)
    saved("[1]", "data")
    assert calls.reply(configured(saved(COMMAND + 'command = ["./tool"]', "a.toml"))["Op"]).value == [1]


def test_a_project_may_have_handlers(saved, tmp_path):
    (tmp_path / "src").mkdir()
    saved("net { 1 }", "src/main.ain")
    manifest = saved('[package]\nname = "p"\n' + MODEL, "ainet.toml")
    assert isinstance(ainet.load(tmp_path), ainet.Program)
    assert list(configured(manifest)) == ["Op"]


def test_only_the_kinds_in_use_are_imported(saved):
    script = "import sys, ainet.handlers as h; h.configured(sys.argv[1]); print(*sys.modules)"
    path = saved(COMMAND + 'command = ["cat"]', "a.toml")
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert {"httpx", "mcp", "z3", "ainet.handlers.tools.command"} & {*loaded} == {
        "ainet.handlers.tools.command"
    }
