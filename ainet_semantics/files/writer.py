"""A Program as `net.json`, and its fingerprint."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any

import msgspec

from ..ir import document
from ..ir.costs import root_policy
from ..ir.program import Body, Program
from . import json_text

_WIDTH = 110


def layout(data: Any) -> str:
    """JSON for people: whatever fits on a line takes one line."""
    return "".join(_lines(msgspec.Raw(json_text.encode(data)), "", 0)) + "\n"


def _lines(raw: msgspec.Raw, indent: str, used: int) -> Iterator[str]:
    compact = bytes(raw)
    # Deep levels stay on one line, so that each byte is looked at only a few times.
    if len(compact) <= _WIDTH or len(indent) > 16 or compact[0] not in b"[{":
        line = msgspec.json.format(compact, indent=0).decode()
        if used + len(line) <= _WIDTH or len(indent) > 16 or compact[0] not in b"[{" or len(compact) == 2:
            yield line
            return
    parts = msgspec.json.decode(compact, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
    keys = [json_text.encode(key).decode() + ": " for key in parts] if isinstance(parts, dict) else None
    yield chr(compact[0])
    for index, part in enumerate(parts.values() if isinstance(parts, dict) else parts):
        start = f"{indent}  {keys[index] if keys else ''}"
        yield ("," if index else "") + "\n" + start
        yield from _lines(part, indent + "  ", len(start) + 1)
    yield "\n" + indent + chr(compact[-1])


def fingerprint(program: Program) -> str:
    """A digest of what a replay depends on: not layout, wire names, `meta`, `at` or `outcomes`."""
    rules = sorted(
        json_text.encode(
            [
                [[agent.name, len(agent.ports)] for agent in (rule.left, rule.right)],
                rule.variables,
                [[case.when, _essence(case.body)] for case in rule.cases],
            ],
            sort_keys=True,
        )
        for rule in program.rules.values()
    )
    net = json_text.encode([program.document.net.free, _essence(program.net)], sort_keys=True)
    prices = {op: effect.cost for op, effect in program.document.effects.items() if effect.cost}
    policy = root_policy(program.document.net.budget)
    money = [json_text.encode([prices, list(policy or ())], sort_keys=True)] if prices or policy else []
    return hashlib.sha256(b"\n".join([*rules, net, *money])).hexdigest()


def _essence(body: Body) -> list[Any]:
    return [[(cell.agent.name, cell.data) for cell in body.cells], sorted(body.wiring)]


def result_net(net: document.Net) -> msgspec.Raw:
    """A final net in the form of a file's `net`. `free` and `cells` are there even when empty."""
    parts = {"free": net.free, "cells": net.cells} | ({"links": net.links} if net.links else {})
    return msgspec.Raw(json_text.encode(parts, as_expressions=True))
