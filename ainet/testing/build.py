"""Shorthand for the dicts that `ainet.load` takes. Names here cannot contain spaces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

MAY_FAIL: Json = {"outcomes": [{"ok": {"var": "input"}}, {"error": "down"}]}


def var(path: str) -> Json:
    return {"var": path}


def cell(text: str, /, *, at: str | None = None, **data: Any) -> Json:
    """`cell("Cons p tail", v=1)`: an agent, then a wire for each port."""
    agent, *ports = text.split()
    return {"agent": agent, "ports": ports} | ({"data": data} if data else {}) | ({"at": at} if at else {})


def case(*cells: Json, when: Any = True, links: Iterable[str] = ()) -> Json:
    """Each link is two wire names: `links=["a b"]`."""
    parts = {"cells": list(cells), "links": [link.split() for link in links]}
    return ({} if when is True else {"when": when}) | {key: part for key, part in parts.items() if part}


def rule(left: str, right: str, *cases: Json) -> Json:
    """`rule("Add y r", "n:Num", case(...))`: each side is `[variable:]Agent` and its auxiliary wires."""
    return {"left": _pattern(left), "right": _pattern(right), "cases": list(cases)}


def program(
    *cells: Json,
    free: str = "result",
    outputs: str = "",
    links: Iterable[str] = (),
    agents: Iterable[str] = (),
    rules: Iterable[Json] = (),
    effects: Mapping[str, Json] | None = None,
    service: bool = False,
) -> Json:
    """An agent is `"Cons p tail: v"`: its name, its ports and its fields, after `idle ` if it is so."""
    net = {"free": free.split(), "outputs": outputs.split()} | case(*cells, links=links)
    if effects is None and any(each["agent"] == "Effect" for each in cells):
        effects = {each["data"]["op"]: MAY_FAIL for each in cells if each["agent"] == "Effect"}
    parts = {
        "service": service,
        "agents": dict(map(_agent, agents)),
        "effects": effects,
        "rules": list(rules),
    }
    return {"version": 1, **{key: part for key, part in parts.items() if part}, "net": net}


def call(res: str, input: Any, *, cancel: str | None = None, op: str = "call") -> list[Json]:
    """A call with a capability of its own, which answers on `res`."""
    return [cell(f"Effect {res}.cap", op=op), *request(f"{res}.cap", res, input, cancel=cancel)]


def request(capability: str, res: str, input: Any, *, cancel: str | None = None) -> list[Json]:
    """The last use of a capability."""
    cells = [cell(f"Request {capability} {res} {cancel or res + '.cancel'} {res}.next", input=input)]
    return [*cells, cell(f"Era {res}.next"), *([] if cancel else [cell(f"Era {res}.cancel")])]


def numbered(stem: str, how_many: int) -> str:
    """`numbered("x", 3)` is `"x0 x1 x2"`."""
    return " ".join(f"{stem}{index}" for index in range(how_many))


class Draft:
    """The cells of a net that is being written, and fresh names for its wires."""

    def __init__(self) -> None:
        self.cells: list[Json] = []
        self._numbers = count()

    def wires(self, how_many: int) -> list[str]:
        return [f"w{next(self._numbers)}" for _ in range(how_many)]


def _pattern(text: str) -> Json:
    head, *aux = text.split()
    variable, _, agent = head.rpartition(":")
    return {"agent": agent} | ({"as": variable} if variable else {}) | ({"aux": aux} if aux else {})


def _agent(text: str) -> tuple[str, Json]:
    ports, _, fields = text.removeprefix("idle ").partition(":")
    name, *names = ports.split()
    declared: Json = {"ports": names} | ({"data": fields.split()} if fields else {})
    return name, declared | ({"idle": True} if text.startswith("idle ") else {})
