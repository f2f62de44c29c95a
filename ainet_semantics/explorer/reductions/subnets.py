"""Searching a part of a net by itself, and putting what it can end as in its place.

The part hangs by one wire or by none, waits for nothing on it, and shares no scope or deed that matters.
So the rest of the net cannot change what it does, and all its steps may as well come first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ...ir.agents import CANCEL, ERA, PENDING, WATCH, Agent
from ...ir.costs import FREE
from ...ir.isomorphism import Port
from ...ir.program import DEFAULT_NODE
from ...oracle import ledger
from ...oracle.names import ROOT, child_name
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.transition import Transition
from ..identity import placed, state_key
from ..search.graph import Vertex, components_in_order
from ..search.search import Search
from ..search.weights import NOTHING, Span, either, together
from .parts import Part, offer_parts, whole_value
from .persistent import compensates
from .undecided import Alternative, Among, Postponed, Record, Shortcut, graft, undecided_cell

if TYPE_CHECKING:
    from ..search.model import NetModel, State

_MOST_STATES = 2_000
_DEEPEST = 12
_MOST_REMEMBERED = 20_000
_PLACE_OF_SUMMARY = 2**32  # no rule gives a child this place
_HOOK = (INTERFACE, 0)
_EDGES = [
    Cell(INTERFACE, Agent("", ("",) * size, principal=0), {}, DEFAULT_NODE, [_HOOK] * size) for size in (0, 1)
]


class _Unfit(Exception):
    pass


class _Summary(Struct, frozen=True):
    value: Alternative | None  # what is left on the part's wire, if it has one
    records: Sequence[Record]
    span: Span


class Subnets:
    """`inner` makes the model for a part."""

    def __init__(self, model: NetModel, inner: Callable[[Net], NetModel]) -> None:
        self._model, self._inner = model, inner
        self._known: dict[object, _Summary | None] = {}
        self._depth = 0
        self._wasted = 0  # work on parts that were unfit, in this look
        self._next_look = 0  # in units of work

    def summary(self, net: Net, subjects: Collection[int], *, surely: bool = False) -> Transition | None:
        """One transition for all the parts that are fit. Unless `surely`, it rests after a vain look."""
        meter = self._model.meter
        if len(subjects) < 2 or net.deeds or self._depth == _DEEPEST:
            return None
        if not surely and meter.work < self._next_look:
            return None
        outer_waste, self._wasted = self._wasted, 0
        holders = Counter(scope for cell in net.members() for scope in _live_scopes(net, cell))
        holders[ROOT] += 1  # the net's budget is the whole search's business
        found: list[tuple[Part, _Summary]] = []

        def is_settled(part: Part) -> bool:
            if summary := self._summary_of(net, part, holders):
                found.append((part, summary))
            return summary is not None or self._wasted > _MOST_STATES

        offer_parts(net, subjects, is_settled)
        meter.work += len(net.cells)
        if self._wasted or not found:
            self._next_look = meter.work + 4 * (self._wasted + len(net.cells))
        self._wasted += outer_waste
        return _replacing(found) if found else None

    def _summary_of(self, net: Net, part: Part, holders: Counter[int]) -> _Summary | None:
        own = (
            Counter(scope for cell in part.cells for scope in _live_scopes(net, cell)) if net.accounts else {}
        )
        if any(holders[scope] > count for scope, count in own.items()):
            return None
        alone = _by_itself(net, part)
        # Names are part of it, since the steps that it gives are those of the oracle.
        cells = tuple((cell.name, placed(cell), cell.scopes, cell.origin) for cell in part.cells)
        key = cells, tuple(alone.wires.values()), tuple(alone.accounts.values())
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            work = self._model.meter.work
            self._depth += 1
            try:
                self._known[key] = self._search(alone)
            except _Unfit:
                self._known[key] = None
                self._wasted += self._model.meter.work - work
            finally:
                self._depth -= 1
        return self._known[key]

    def _search(self, alone: Net) -> _Summary:
        model = self._inner(alone)
        search = Search(model, _check_states)
        ends = []
        for vertex, state in search.visits():
            _check_fit(model, state)
            if not state.offers:
                ends.append(vertex)
        order = components_in_order(search.vertices.values())
        weights = [model.weight_at_start, *(each for [vertex, *_] in order for each in vertex.weights)]
        if search.cycles() or any(any(note) for weight in weights if weight for note in weight.notes):
            raise _Unfit
        ways = _ways(model, [vertex for [vertex] in order])
        alternatives = []
        for vertex in ends:
            states = list(search.states_along(*ways[vertex].dearest_path()))
            records = [record for state in states for record in state.records]
            alternatives.append(_alternative(states[-1].net, records, ways[vertex].span))
        return _merged(alone, alternatives)


class _Way(Struct):
    """All the ways to a vertex, and the last edge of the dearest."""

    vertex: Vertex
    span: Span
    price: tuple[object, ...]
    before: _Way | None = None
    weight: object = None

    def dearest_path(self) -> tuple[list[Vertex], list[object]]:
        ways = [self]
        while ways[-1].before:
            ways.append(ways[-1].before)
        return [way.vertex for way in reversed(ways)], [way.weight for way in reversed(ways[:-1])]


def _ways(model: NetModel, order: Sequence[Vertex]) -> dict[Vertex, _Way]:
    first = model.weight_at_start.span if model.weight_at_start else NOTHING
    ways = {order[0]: _Way(order[0], first, first.most[:2])}
    for vertex in order:
        way, successors = ways[vertex], vertex.successors or ()
        for later, weight in zip(successors, vertex.weights or [None] * len(successors), strict=True):
            span = way.span.plus(weight.span) if weight else NOTHING
            new = _Way(later, span, span.most[:2], way, weight)
            old = ways.setdefault(later, new)
            if old is not new:
                dearer = new if (new.price, later.parent is vertex) > (old.price, False) else old
                ways[later] = structs.replace(dearer, span=either([old.span, span]))
    return ways


def _check_states(states: int) -> None:
    if states > _MOST_STATES:
        raise _Unfit


def _check_fit(model: NetModel, state: State) -> None:
    """Whatever is on the wire must be a whole value, or the rest of the net could talk back through it."""
    net = state.net
    if net.cells[INTERFACE].ports and net.facing(_HOOK) and whole_value(net, _HOOK) is None:
        raise _Unfit
    calls = (cell for offered in state.offers.values() if (cell := offered[0].cells[0]).agent is PENDING)
    if state.is_violation or any(model.offers.has_gap(cell) or compensates(net, cell) for cell in calls):
        raise _Unfit


def _alternative(net: Net, records: Sequence[Record], span: Span) -> Alternative:
    cells = whole_value(net, _HOOK) if net.cells[INTERFACE].ports else []
    if cells is None or len(cells) < len(net.cells) - 1 or any(cell.scopes for cell in cells):
        raise _Unfit
    wires = {one: other for one, other in net.wires.items() if _HOOK not in (one, other)}
    return Alternative(state_key(net).hex(), cells, wires, records, span)


def _merged(alone: Net, alternatives: Sequence[Alternative]) -> _Summary:
    if len(alternatives) == 1:
        [only] = alternatives
        return _Summary(only if only.cells else None, only.records, only.span)
    # A waiter must treat all of them alike, and an output must be equally well served by each.
    roots = [each.cells[0] for each in alternatives if each.cells]
    if not roots or len({root.node for root in roots}) > 1 or any(root.agent is CANCEL for root in roots):
        raise _Unfit
    if any(cell.agent is ERA or cell.agent.idle for each in alternatives for cell in each.cells):
        raise _Unfit
    asked = either(each.span for each in alternatives).asked
    among = Among.of([structs.replace(each, span=each.span._replace(asked=FREE)) for each in alternatives])
    cell = undecided_cell(child_name(alone.wires[_HOOK][0], _PLACE_OF_SUMMARY), among)
    return _Summary(
        Alternative("", [cell], {}, (), NOTHING), [Postponed(cell.name, among)], Span(asked=asked)
    )


def _replacing(found: Sequence[tuple[Part, _Summary]]) -> Transition:
    def fire(net: Net) -> None:
        for part, summary in found:
            far: Port | None = net.wires[part.hook] if part.hook else None
            net.remove(*part.cells)
            for port in (port for cell in part.cells for port in cell.ports):
                del net.wires[port]
            if far and summary.value:
                graft(net, far, summary.value, summary.value.cells[0].node)

    span = together(summary.span for _, summary in found)
    records = [record for _, summary in found for record in summary.records]
    return Shortcut("EFF-DONE", (found[0][0].cells[0],), fire, records=records, span=span)


def _by_itself(net: Net, part: Part) -> Net:
    cells = {INTERFACE: _EDGES[part.hook is not None], **{cell.name: cell for cell in part.cells}}
    wires = {port: net.wires[port] for cell in part.cells for port in cell.ports}
    if part.hook:
        wires |= {part.hook: _HOOK, _HOOK: part.hook}
    scopes = (scope for cell in part.cells for scope in _scopes(cell)) if net.accounts else ()
    return Net(net.world, cells, wires, accounts={scope: net.accounts[scope] for scope in scopes})


def _scopes(cell: Cell) -> tuple[int, ...]:
    return (cell.name,) if cell.agent is WATCH else cell.scopes


def _live_scopes(net: Net, cell: Cell) -> Iterator[int]:
    """Those through which one holder can affect another."""
    for scope in _scopes(cell):
        is_monitored = net.accounts[scope].policy.retries and net.world.program.unrepeatable_ops
        may_be_cancelled = scope in net.cells and not net.accounts[scope].cancelled
        if may_be_cancelled or is_monitored or ledger.budgets(net, (scope,)):
            yield scope
