"""The pictures that notebooks show, and that users' text stays text in every picture."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest
import viewed
from nets import EXAMPLES

import ainet
from ainet_semantics.files.diagnostics import printable

HEDGED, LOCKS = EXAMPLES / "hedged-request.json", EXAMPLES / "lock-order.json"
SVG = "{http://www.w3.org/2000/svg}"
VALUES = {
    "Select": lambda: ainet.load(HEDGED),
    "done after": lambda: ainet.run(HEDGED, simulate=True, engine="oracle"),
    "done": lambda: ainet.explore(HEDGED).outcomes[0],
    "long answer": lambda: ainet.explore(HEDGED),
    "deadlock: 5 states": lambda: ainet.explore(LOCKS),
    "wait for one another": lambda: ainet.explore(LOCKS).counterexample,
    "deadlock: found": lambda: ainet.check(LOCKS),
    "no deadlock": lambda: ainet.check(EXAMPLES / "fibonacci.json"),
}
DOT_SYNTAX = [
    r"\N \G \E \T \H \L",
    r"a\lb\rc\nd",
    "ends in \\",
    'say "hi" \\" \\\\"',
    "<b>bold</b>",
    "<<table>>",
    "{a|<p> b}",
    "&amp; &lt; &#65; &",
    "a\0b\x1b\nc",
    "]]> --> \u2028",
    "研究 שלום",
]


def lines_of(svg):
    root = ElementTree.fromstring(svg)
    assert {each.tag.removeprefix(SVG) for each in root.iter()} <= {
        *("svg", "g", "title", "text", "path", "polygon", "polyline", "ellipse")
    }
    return [each.text for each in root.iter(f"{SVG}text")]


@pytest.mark.parametrize("words", VALUES)
def test_a_value_is_drawn(words):
    assert words in "\n".join(lines_of(VALUES[words]()._repr_svg_()))


def test_ipython_shows_the_picture_or_else_the_text():
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    for value in VALUES.values():
        assert lines_of(formatter.format(value())[0]["image/svg+xml"])
    cells = [{"agent": "Era", "ports": [f"w{number // 2}"]} for number in range(200)]
    assert list(formatter.format(ainet.load({"version": 1, "net": {"cells": cells}}))[0]) == ["text/plain"]


def test_what_is_large_is_not_drawn():
    trace = ainet.explore(
        viewed.chain_of_calls(30), require="always count(performed(ask)) < 30"
    ).counterexample
    assert trace._repr_svg_() is None


def test_nothing_is_imported_for_pictures_until_one_is_drawn():
    code = "import sys, ainet, ainet.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"graphviz", "pygraphviz", "ainet.viewing.api", "ainet.viewing.notebooks"} & set(
        loaded.split()
    )


@pytest.mark.parametrize("text", DOT_SYNTAX, ids=ascii)
def test_text_stays_text_in_every_label(tmp_path, text):
    net = viewed.echo(text)
    net["net"]["free"] = [text]
    net["net"]["cells"][0]["ports"][1] = text
    program, log = viewed.simulated(tmp_path, net)
    picture, shown = tmp_path / "picture.svg", printable(text)
    ainet.render(program, picture)
    assert lines_of(picture.read_bytes()).count(shown) == 2  # the node and the port
    ainet.render_states(program, picture)
    assert any(line.startswith(f"{shown} = Result(") for line in lines_of(picture.read_bytes()))
    ainet.why(log, text, program=program, picture=picture)
    assert any(line.startswith(shown[:3]) for line in lines_of(picture.read_bytes()))
    assert shown in lines_of(ainet.explore(program).outcomes[0]._repr_svg_())


def test_a_character_that_xml_forbids_is_shown_as_its_escape():
    assert '"\\uffff"' in lines_of(ainet.load(viewed.echo("\uffff"))._repr_svg_())
