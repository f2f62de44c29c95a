"""The oracle as a transition system for the search, reduced or not."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from ..ir.agents import ERA
from ..ir.costs import FREE
from ..ir.limits import Cutoff
from ..ir.program import Case
from ..ir.values import size_of
from ..oracle import monitors
from ..oracle.net import Net
from ..oracle.relation import enabled, enabled_at, network_faults
from ..oracle.transition import Identity, Transition
from .identity import state_key
from .reduction import is_confluent, one_round, persistent_set
from .weights import Weight, is_weighed, weigh

_BYTES_OF_A_CELL = 200
_SHORTEST_CHAIN = 16
_STEPS_BETWEEN_CHECKS = 64


class State:
    """A net, and the steps that led to it from the state before."""

    __slots__ = ("_transitions", "asked", "long_values", "net", "size", "steps", "weight")

    def __init__(self, net: Net, steps: list[Identity], shared: Collection[int] = ()) -> None:
        self.net = net
        self.steps = steps
        self.weight: Weight | None = None  # of those steps
        self.asked = FREE  # by all the calls so far, on the way that the search came
        sizes = {id(value): size_of(value) for cell in net.cells.values() for value in cell.data.values()}
        self.long_values = {key for key, size in sizes.items() if size > _BYTES_OF_A_CELL}
        # Its memory, in cells. A value that the state before it holds too is counted there.
        self.size = (
            len(net.cells)
            + sum(sizes[key] for key in self.long_values if key not in shared) // _BYTES_OF_A_CELL
        )
        self._transitions: list[Transition] | None = None

    @property
    def transitions(self) -> list[Transition]:
        if self._transitions is None:
            self._transitions = enabled(self.net)
        return self._transitions


class NetModel:
    def __init__(self, start: Net, *, reduce: bool, max_cells: float, check: Callable[[], None]) -> None:
        self.start = start
        self.reduce = reduce
        self.max_cells = max_cells
        self.check = check  # called now and then; it may raise Cutoff
        self.fired = 0
        self.work = 0  # steps fired and cells copied: a clock that is the same on every machine
        self.fired_cases: set[Case | None] = set()
        self.weight_at_start: Weight | None = None
        self.weighs = is_weighed(start.world.program)

    def initial(self) -> State:
        state = self._after(State(self.start, []), [], list(self.start.cells))
        self.weight_at_start = state.weight
        return state

    def key(self, state: State) -> bytes:
        return state_key(state.net)

    def size(self, state: State) -> int:
        return state.size

    def weight(self, state: State) -> Weight | None:
        return state.weight

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        net, transitions = state.net, state.transitions
        if not transitions or net.second_copies or monitors.repeated(net):
            return (), False
        if not self.reduce:
            distinct = _without_equal_erasures(net, transitions)
            self.fired += len(transitions) - len(distinct)
            return (self._after(state, [each], []) for each in distinct + network_faults(net)), False
        confluent = one_round([each for each in transitions if is_confluent(net, each)])
        choices = [each for each in transitions if not is_confluent(net, each)]
        moves = self.moves(net, confluent, choices, fully=fully)
        partly = sum(not is_confluent(net, move[0]) for move in moves) < len(choices)
        # A fault of the network commutes with all that does not touch its cell, so it can wait until then.
        involved = {cell.name for move in moves for each in move for cell in each.cells}
        moves += [[fault] for fault in network_faults(net) if fault.cells[0].name in involved]
        ready = [each.cells[0].name for each in confluent]
        return (self._after(state, move, ready) for move in moves), partly

    def moves(
        self, net: Net, confluent: list[Transition], choices: list[Transition], *, fully: bool
    ) -> list[Sequence[Transition]]:
        """A round of confluent steps is one move, and each choice is one."""
        taken = choices if fully else [] if confluent else persistent_set(net, choices)
        return [*([confluent] if confluent else []), *([each] for each in taken)]

    def _after(self, before: State, move: Sequence[Transition], ready: list[int]) -> State:
        """Fire a move on a copy; then, in a reduced search, the confluent steps, round after round.

        The chain is cut once it has taken as long as storing the state will, so that loops are noticed.
        Rounds do not depend on names or order, so isomorphic states are cut alike.
        """
        self.check()
        net = before.net.copy()
        self.work += len(net.cells)
        net.touched += ready
        steps: list[Transition] = []
        self._fire(net, move, steps)
        longest = _SHORTEST_CHAIN + len(net.cells)
        while self.reduce and net.touched and len(steps) < longest and not _may_fail(net):
            touched, net.touched = dict.fromkeys(net.touched), []
            confluent = [
                each for name in touched for each in enabled_at(net, name) if is_confluent(net, each)
            ]
            if net.packets:
                net.touched += [each.cells[0].name for each in confluent]
                confluent = one_round(confluent)
            self._fire(net, confluent, steps)
        state = State(net, [step.identity for step in steps], before.long_values)
        if self.weighs:
            state.weight = weigh(steps)
            state.asked = before.asked.plus(state.weight.asked)
        return state

    def _fire(self, net: Net, move: Sequence[Transition], steps: list[Transition]) -> None:
        for transition in move:
            transition.fire(net)
            steps.append(transition)
            self.fired_cases.add(transition.case)
            self.fired += 1
            if len(net.cells) > self.max_cells + 1:
                raise Cutoff(f"a net grew past the bound of {self.max_cells:,} cells")
            if self.fired % _STEPS_BETWEEN_CHECKS == 0:
                self.check()
        self.work += len(move)


def _without_equal_erasures(net: Net, transitions: list[Transition]) -> list[Transition]:
    """Spent pairs of Eras pile up in a loop. Whichever goes, the next state is the same."""
    distinct: dict[object, Transition] = {}
    for each in transitions:
        spent = each.rule == "STEP/erase" and each.cells[1].agent is ERA and not net.packets
        distinct.setdefault(each.cells[0].node if spent else each, each)
    return list(distinct.values())


def _may_fail(net: Net) -> bool:
    """A fault of the network is possible here, or has done its harm, so the search must see this state."""
    return bool(net.migrations_left or (net.duplicates_left and net.packets) or net.second_copies)
