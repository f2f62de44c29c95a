"""Comparing and stepping nets in tests."""

import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import ainet
from ainet.testing.build import case, cell, program, rule
from ainet_semantics.files.writer import result_net
from ainet_semantics.ir.expressions import evaluate
from ainet_semantics.ir.isomorphism import canonical_key
from ainet_semantics.ir.values import token
from ainet_semantics.oracle.net import Faults, Safeguards, initial_net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.simulation import simulated_world

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


class Vertex(NamedTuple):
    label: str
    ports: list


SPIN = program(
    cell("Spin s"),
    cell("Top s"),
    free="",
    agents=["Spin p", "Top p"],
    rules=[rule("Spin", "Top", case(cell("Spin s"), cell("Top s")))],
)


def parse(text):
    return json.loads(text, parse_float=Decimal)


def net_key(net):
    """Of a net in the form of the file, or of a result's net."""
    if not isinstance(net, dict):
        net = parse(bytes(result_net(net)))
    renamed = dict(net.get("links", ()))
    holders = [("", net["free"])] + [(_label(cell), cell["ports"]) for cell in net.get("cells", ())]
    ends = defaultdict(list)
    for name, (_, wires) in enumerate(holders):
        for index, wire in enumerate(wires):
            ends[renamed.get(wire, wire)].append((name, index))
    wires = {one: other for pair in ends.values() for one, other in (pair, pair[::-1])}
    cells = {
        name: Vertex(label, [(name, index) for index in range(len(ports))])
        for name, (label, ports) in enumerate(holders)
    }
    return canonical_key(cells, wires, 0, lambda cell: cell.label)


def _label(cell):
    data = sorted((field, token(evaluate(part, {}))) for field, part in cell.get("data", {}).items())
    return repr((cell["agent"], len(cell["ports"]), data))


def outcome_set(exploration):
    assert not exploration.outcomes_truncated
    return {(outcome.status, net_key(outcome.net)) for outcome in exploration.outcomes}


def results(document, **options):
    """What the first free port may hold in the end, as sorted terms."""
    exploration = ainet.explore(document, keep_going=True, **options)
    assert exploration.complete
    return sorted(next(iter(outcome.terms().values())) for outcome in exploration.outcomes)


def start(document, **options):
    safeguards = Safeguards(*(options.pop(name, True) for name in Safeguards._fields))
    return initial_net(simulated_world(ainet.load(document), safeguards), Faults(**options))


def after(net, transition):
    later = net.copy()
    transition.fire(later)
    return later


def fire(net, rule, choice=None):
    """The net after its one transition under this rule."""
    [transition] = [each for each in enabled(net) if each.rule == rule and choice in (None, each.choice)]
    return after(net, transition)


def rules_enabled(net):
    return sorted(transition.rule for transition in enabled(net))


def beside(document, *others):
    """Programs side by side. Their wire names must differ."""
    merged = {"version": 1, "agents": {}, "effects": {}, "rules": [], "net": {"free": [], "cells": []}}
    for part in (document, *others):
        merged["agents"] |= part.get("agents", {})
        merged["effects"] |= part.get("effects", {})
        merged["rules"] += part.get("rules", [])
        merged["net"]["free"] += part["net"]["free"]
        merged["net"]["cells"] += part["net"]["cells"]
    return merged
