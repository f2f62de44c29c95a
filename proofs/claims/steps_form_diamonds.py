"""Two redexes, with their loose ports wired to one another in every way."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from pathlib import Path

import ainet
from ainet.testing.build import Json, case, cell, program, rule
from ainet_semantics.ir.isomorphism import Port
from ainet_semantics.oracle.net import INTERFACE, Net
from ainet_semantics.oracle.relation import enabled, find

from ..method.graphs import after, exactly, graph, start
from ..method.results import Cases, Without, argued, checked, refuted_by
from ..models.compositions import loose_ends

_MOST_LOOSE_PORTS = 8
_RULES = [
    rule("Add y r", "S x", case(cell("S r t"), cell("Add x y t"))),
    rule("Add y r", "Z", case(links=["y r"])),
]
_CONFLUENT = {
    "rule": [cell("Add p a b"), cell("S p c")],
    "link": [cell("Add p a b"), cell("Z p")],
    "erase": [cell("Era p"), cell("Con p a b")],
    "annihilate": [cell("Con p a b"), cell("Con p c d")],
    "copy": [cell("Dup p a b", label=0), cell("S p c")],
    "commute": [cell("Dup p a b", label=0), cell("Dup p c d", label=1)],
    "join": [cell("Join p q a"), cell("S p b"), cell("Z q")],
    "barrier": [cell("Barrier p q a b"), cell("S p c"), cell("Z q")],
    "select-none": [cell("Select p a b"), cell("Era p")],
    "scope": [cell("ain.Scope p a b", policy={"record": {}}), cell("S p c")],
    "call": [cell("Effect p", op="call"), cell("Request p a b c", input=0)],
}
_EXCLUDED: dict[Without, dict[str, list[Json]]] = {
    "no choice": {"amb": [cell("Amb p q a b"), cell("Z p"), cell("Era q")]},
    "no cancellation": {"cancel": [*_CONFLUENT["call"], cell("Cancel b")]},
}


def _side_by_side(redexes: Sequence[list[Json]], without: Without) -> Json:
    cells = [
        each | {"ports": [f"{wire}{side}" for wire in each["ports"]]}
        for side, redex in enumerate(redexes)
        for each in redex
    ]
    outcomes = [{"ok": 0}] + [{"ok": 1}] * (without == "one answer for each call")
    document = program(
        *cells,
        free=" ".join(loose_ends(cells)),
        agents=["Add p y r", "S p x", "Z p"],
        rules=_RULES,
        effects={"call": {"outcomes": outcomes, "cost": {"usd": 1}}},
    )
    if without == "no shared budget":
        document["net"]["budget"] = {"usd": 1}
    return document


def _wirings(net: Net, free: Sequence[Port]) -> Iterator[Net]:
    """Each free port stays so, or what it leads to is joined to what a later one leads to."""
    if not free:
        yield net
        return
    port, *later = free
    yield from _wirings(net, later)
    for other in later:
        joined = net.copy()
        joined.link(net.wires[port], net.wires[other])
        joined.link(port, other)
        yield from _wirings(joined, [each for each in later if each != other])


def _closes(net: Net) -> bool:
    for one, other in combinations(enabled(net), 2):
        left, right = after(net, one), after(net, other)
        second, first = find(left, other.identity), find(right, one.identity)
        if not (first and second):
            return False
        second.fire(left)
        first.fire(right)
        if exactly(left) != exactly(right):
            return False
    return True


@checked(
    "Two steps that are both enabled can be taken in either order, to the same net with the same names.",
    up_to=f"two redexes of {len(_CONFLUENT)} kinds, in every wiring of up to {_MOST_LOOSE_PORTS} loose ports",
    needs=["no choice", "no cancellation", "one answer for each call", "no shared budget"],
)
def diamond(without: Without) -> Cases:
    kinds = _CONFLUENT | _EXCLUDED.get(without, {})
    for names in combinations_with_replacement(reversed(kinds), 2):
        first = start(_side_by_side([kinds[name] for name in names], without))
        free = first.cells[INTERFACE].ports
        assert len(free) <= _MOST_LOOSE_PORTS
        # A Pending and a Narrow cannot be written, so a step makes them.
        for prepared in graph(first, lambda step: step.rule in ("EFF-REQ", "STEP/scope")).states:
            assert without or len(enabled(prepared)) >= 2
            yield from ((names, _closes(net)) for net in _wirings(prepared, free))


any_size = argued("Under those conditions, all runs of any net that end have one result and one length.")


@refuted_by("two-writers.ain", "A Ref with two writers is confluent.")
def two_writers_have_two_results(net: Path) -> None:
    assert {each.terms()["result"] for each in ainet.explore(net).outcomes} == {"Result(1)", "Result(2)"}
