from xml.etree import ElementTree

import pygraphviz
import pytest
from nets import EXAMPLES

import ainet
from ainet.testing import families
from ainet.testing.build import cell, program

PIPELINE = EXAMPLES / "research-pipeline.json"


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_a_net_shows_nodes_principal_ports_and_active_pairs(tmp_path):
    ainet.render(PIPELINE, tmp_path / "net.dot")
    graph = pygraphviz.AGraph(str(tmp_path / "net.dot"))
    assert {part.graph_attr["label"]: len(part) for part in graph.subgraphs()} == {"edge": 3, "cloud": 5}
    assert sum([edge.attr["arrowhead"], edge.attr["arrowtail"]].count("dot") for edge in graph.edges()) == 8
    bold = [edge for edge in graph.edges() if edge.attr["penwidth"]]
    pairs = {frozenset(end.attr["label"].split("\\n")[0] for end in edge) for edge in bold}
    assert pairs == {frozenset(["Question", "Researcher"]), frozenset(["Dup", "Effect"])}


def test_svg_and_png_need_no_program_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    ainet.render(PIPELINE, tmp_path / "net.svg")
    ainet.render(PIPELINE, tmp_path / "net.PNG")
    assert "Researcher" in texts(tmp_path / "net.svg")
    assert (tmp_path / "net.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "name", ['a"];x[label="y', "<b>bold</b>", "\\N\\G\\", "&amp;&#65;", "a:b|{c}", "node", "\u7ebf"]
)
def test_a_name_stays_text_as_an_agent_a_port_and_a_node(name, tmp_path):
    document = {
        "version": 1,
        "agents": {name: {"ports": ["p"]}},
        "net": {"free": [name, "r"], "cells": [{"agent": name, "ports": [name], "at": name}, cell("Era r")]},
    }
    ainet.render(document, tmp_path / "net.svg")
    assert sorted(texts(tmp_path / "net.svg")) == sorted([name] * 3 + ["Era", "main", "r"])


def test_a_trace_has_a_picture_for_each_step_and_one_for_its_end(tmp_path):
    path = EXAMPLES / "lock-order.json"
    trace = ainet.explore(path).counterexample
    frames = ainet.render_trace(path, tmp_path / "step.svg", trace=trace)
    assert len(frames) == len(trace.steps) + 1
    assert "Step 1 of 6: STEP/amb" in texts(frames[0])
    assert "The end" in texts(frames[-1])


def test_the_state_graph_has_each_state_and_transition(tmp_path):
    result = ainet.explore(families.fan_out(1), reduction=False)
    ainet.render_states(families.fan_out(1), tmp_path / "states.dot", reduction=False)
    graph = pygraphviz.AGraph(str(tmp_path / "states.dot"))
    assert (len(graph), graph.number_of_edges()) == (result.states, result.transitions)


def test_a_cut_state_graph_says_so(tmp_path):
    ainet.render_states(families.fan_out(4), tmp_path / "states.svg", max_states=4)
    assert any(text.startswith("Incomplete") for text in texts(tmp_path / "states.svg"))


def test_a_net_too_large_to_lay_out_is_refused_but_its_dot_is_written(tmp_path):
    with pytest.raises(ainet.InputError, match="E-LIMIT-04"):
        ainet.render(families.increment_list(2_000), tmp_path / "net.svg")
    ainet.render(families.increment_list(2_000), tmp_path / "net.dot")
    assert [path.name for path in tmp_path.iterdir()] == ["net.dot"]


def test_an_op_needs_no_outcomes_to_be_drawn(tmp_path):
    ainet.render(program(cell("Effect result", op="f"), effects={"f": {}}), tmp_path / "net.svg")
    assert "Effect" in texts(tmp_path / "net.svg")


def test_a_trace_is_drawn_under_its_own_safeguards_and_only_for_its_own_program(tmp_path):
    document = families.chain(1, "a")
    trace = ainet.explore(document, duplicates=1, dedup=False).counterexample
    assert len(ainet.render_trace(document, tmp_path / "step.dot", trace=trace)) == len(trace.steps) + 1
    with pytest.raises(ainet.InputError, match="not a run of this program"):
        ainet.render_trace(PIPELINE, tmp_path / "step.dot", trace=trace)
