"""Seeded programs. Each depends only on the seed, its number and the levels."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple
from zlib import crc32

from ainet_semantics.files import json_text
from ainet_semantics.ir.agents import RESERVED_PREFIX

from ..testing.arbitrary import arbitrary_program, combinator_net, placement
from ..testing.arithmetic.calculations import calculation, table
from ..testing.build import Json, case, cell, rule, var
from ..testing.chance import Chance, Seeded
from ..testing.deadlocks.directed import directed_program
from ..testing.deadlocks.tangles import tangle
from ..testing.effects.scoped import scoped_workflow
from ..testing.effects.workflows import workflow

DELAY = 2_100  # interactions, by which an engine that compiles hot rules may have done so
_MAX_STEPS = 200

_KERNEL: list[Callable[[Chance], Json]] = [
    arbitrary_program,
    partial(arbitrary_program, pure=True),
    combinator_net,
    calculation,
    table,
    directed_program,
    tangle,
    partial(workflow, max_parts=3, loops=False),
]
_SCOPED: list[Callable[[Chance], Json]] = [partial(scoped_workflow, max_parts=2)] * 3


class Generated(NamedTuple):
    document: Json
    max_steps: int  # past which it most likely never ends


def generate(seed: int, number: int, levels: Collection[str]) -> Generated:
    chance = Seeded(crc32(f"{seed} {number}".encode()))
    while True:
        document = chance.pick(_KERNEL + _SCOPED * ("extensions" in levels))(chance)
        is_extended = f'"{RESERVED_PREFIX}'.encode() in json_text.encode(document)
        if ("extensions" if is_extended else "kernel") in levels:
            break
    if chance.one_in(5):
        return Generated(placement(chance, document), _MAX_STEPS)
    if chance.one_in(10) and all(each["agent"] != "Effect" for each in document["net"]["cells"]):
        return Generated(delayed(document), _MAX_STEPS + DELAY)
    return Generated(document, _MAX_STEPS)


def delayed(document: Json) -> Json:
    """The same net, made by a rule at the end of a countdown. It must hold no Effect."""
    net = document["net"]
    ports = net.get("free", [])
    free = " ".join(ports)
    body = {key: net[key] for key in ("cells", "links") if key in net}

    def countdown(left: object) -> list[Json]:
        return [cell(f"Delay tick {free}"), cell("Tick tick", left=left)]

    again = case(*countdown({"-": [var("t.left"), 1]}), when={">": [var("t.left"), 0]})
    agents = {"Delay": {"ports": ["tick", *ports]}, "Tick": {"ports": ["p"], "data": ["left"]}}
    return document | {
        "agents": document.get("agents", {}) | agents,
        "rules": [*document.get("rules", ()), rule(f"Delay {free}", "t:Tick", again, body)],
        "net": {key: part for key, part in net.items() if key not in body} | {"cells": countdown(DELAY)},
    }


def undelayed(document: Json) -> Json | None:
    """The program of which this is the `delayed` one, if there is any."""
    *rules, last = document.get("rules") or [{}]
    if len(last.get("cases", ())) != 2:
        return None
    agents = {name: each for name, each in document["agents"].items() if name not in ("Delay", "Tick")}
    net = {key: part for key, part in document["net"].items() if key != "cells"} | last["cases"][1]
    plain = document | {"agents": agents, "rules": rules, "net": net}
    return plain if delayed(plain) == document else None
