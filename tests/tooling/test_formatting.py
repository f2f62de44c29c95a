"""Formatting changes only space, and only once."""

import json
import random
import re

import pytest
from nets import EXAMPLES, ROOT

import ainet
from ainet.testing import flows
from ainet.testing.chance import Seeded
from ainet.tooling import formatting
from ainet.tooling.discovery import is_program_file
from ainet_lang.formatting.pieces import pieces_of
from ainet_semantics.ir.source import Source

SOURCES = sorted(
    path
    for folder in (EXAMPLES, ROOT / "ainet_lang/library")
    for ending in ("ain", "flow")
    for path in folder.rglob(f"*.{ending}")
)
SPACES = [" ", " ", "  ", "     ", "\t", "\n", "\n\n\n   ", "\n            "]


def scrambled(text, name, chance):
    parts = [""]
    for piece in pieces_of(Source(name, text)):
        if piece.spaces or piece.breaks or piece.text in (",", ")", "]"):
            # The grammar takes no comment within what it must look ahead through.
            is_ahead = piece.text in (":", "{", "=") or parts[-1] == "loop"
            parts.append(chance.choice(SPACES))
            if not is_ahead and chance.random() < 0.05:
                parts.append(f"// c{len(parts)} \n")
        parts.append(piece.text + "\n" * piece.text.startswith("//"))
    return "".join(parts)


def assert_only_space_changes_and_only_once(text, name):
    formatted = ainet.format_text(text, name=name)
    assert "".join(formatted.split()) == "".join(text.split())
    assert ainet.format_text(formatted, name=name) == formatted
    assert not re.search(r"[ \t]$|\t|\n\n\n", formatted, re.M)
    return formatted


def meaning(text):
    written = ainet.dumps(ainet.loads(text, name="a.flow"))
    return json.loads(written, object_hook=lambda members: members | {"meta": None})


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_an_example_survives_any_spacing(path):
    text = scrambled(path.read_text("utf-8"), path.name, random.Random(path.name))
    assert_only_space_changes_and_only_once(text, path.name)


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_flow_compiles_to_the_same_net(seed):
    text = flows.flow(Seeded(seed), max_parts=4)
    mixed = scrambled(text, "a.flow", random.Random(seed))
    assert meaning(assert_only_space_changes_and_only_once(mixed, "a.flow")) == meaning(text)


@pytest.mark.parametrize(
    "name", ["core/quicksort.ain", "core/researcher.ain", "flows/research.flow", "mailboxes/research.flow"]
)
def test_lost_indentation_comes_back_and_columns_stay(name):
    text = (EXAMPLES / name).read_text("utf-8")
    assert ainet.format_text(text, name=name) == text
    assert ainet.format_text(re.sub(r"^ +", "\t", text, flags=re.M), name=name) == text


@pytest.mark.parametrize(
    ("written", "formatted"),
    [
        ("let f ( a,b )=a+ - b*f(a ,[ 1,2 ] [0])", "let f(a, b) = a + -b * f(a, [1, 2][0])\n"),
        ("let less(a,b)=a<b", "let less(a, b) = a < b\n"),
        ("type T=rec X . & {a : ? List < Int > . X}", "type T = rec X. &{ a: ?List<Int>.X }\n"),
        ("effect E{input Text output{}idempotent}", "effect E { input Text  output {}  idempotent }\n"),
        ("net(a){Send(a,.yes)|a . b}", "net (a) { Send(a, .yes) | a.b }\n"),
        ('let a   = "x  //  y"// z  ', 'let a = "x  //  y"  // z\n'),
        (
            "\n\nnet {\n\n// why\n1/* a\n   b */\n// end\n\n}\n\n",
            "net {\n  // why\n  1 /* a\n   b */\n  // end\n}\n",
        ),
        ("let \u7ebf   = 1\nlet abcd = 2\n", "let \u7ebf   = 1\nlet abcd = 2\n"),
        ("let a =\n{ b: 1 }\r\n", "let a =\n  { b: 1 }\n"),
        ("\ufefflet a=1\r\nlet b=2", "\ufefflet a = 1\r\nlet b = 2\r\n"),
        ("flow F{agent a=critic a . out->a:draft}", "flow F { agent a = critic  a.out -> a : draft }\n"),
        ('{"version" :1,\n"meta":[1.50,1e3],"net":{}}', '{"version": 1, "meta": [1.50, 1e3], "net": {}}\n'),
        ("", ""),
    ],
)
def test_the_style(written, formatted):
    assert ainet.format_text(written) == formatted


def test_an_else_may_stand_under_its_if_and_nowhere_else():
    hanging = "rule A(x) <> n if n < 2 => n\n               else     => 0\n"
    assert ainet.format_text(hanging) == hanging
    assert ainet.format_text(hanging.replace(" else", "else")).endswith("\n  else => 0\n")


NETS = [path for path in sorted(EXAMPLES.rglob("*.json")) if is_program_file(str(path))]


@pytest.mark.parametrize("path", NETS, ids=lambda path: path.name)
def test_a_net_has_one_layout(path):
    text = path.read_text("utf-8")
    formatted = ainet.format_text(json.dumps(json.loads(text), indent=7))
    assert json.loads(formatted) == json.loads(text)
    assert formatted == ainet.format_text(json.dumps(json.loads(text))) == ainet.format_text(formatted)


@pytest.mark.parametrize("wrong", ["let a = 2 // b\n", "let a = 1\n", "let a = \n"])
def test_a_layout_that_loses_anything_is_refused(monkeypatch, wrong):
    monkeypatch.setattr(formatting, "lay_out", lambda pieces: wrong)
    with pytest.raises(ainet.InputError, match="would change what this file means"):
        ainet.format_text("let a = 1 // b")
