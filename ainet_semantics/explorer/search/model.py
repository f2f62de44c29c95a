"""The oracle as a transition system for the search, reduced or not."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from ...ir.agents import CANCEL, ERA, PENDING
from ...ir.costs import FREE, Cost
from ...ir.program import Case
from ...ir.values import size_of
from ...oracle import monitors
from ...oracle.distribution import may_be_doubted
from ...oracle.net import INTERFACE, Net
from ...oracle.relation import faults_at, network_faults
from ...oracle.transition import Identity, Transition
from ..identity import canonical_numbers, state_key
from ..reductions import BASIC, Reductions, guesses
from ..reductions.offers import Cancelling, Observer, Offers
from ..reductions.persistent import can_move, persistent_set
from ..reductions.subnets import Subnets
from ..reductions.symmetry import symmetric_key
from ..reductions.undecided import UNDECIDED, Record, Shortcut, decisions
from .search import Misled, TooWide
from .watchdog import STEPS_BETWEEN_CHECKS, Watchdog
from .weights import Note, Span, Weight, exactly, is_weighed, together

SHORTEST_CHAIN = 16
# Each contender at least doubles the states, so it halves the work after which a hasty search gives up.
_LEAST_WIDTH, _PATIENCE = 4, 2**21
_BYTES_OF_A_CELL = 200

MoveName: TypeAlias = Identity | Literal["round", "subnets"]
Move: TypeAlias = tuple[MoveName, Sequence[Transition]]
Offered: TypeAlias = Mapping[int, Sequence[Transition]]


class Meter(Struct):
    fired: int = 0
    work: int = 0  # steps fired and cells copied: a clock that is the same on every machine
    fired_cases: set[Case | None] = set()
    has_guessed: bool = False
    has_summarised: bool = False
    has_forgotten: bool = False  # some outcome, for the sake of symmetry


class State:
    """A net, and the steps that led to it from the state before."""

    def __init__(self, net: Net, model: NetModel, before: State | None) -> None:
        self.net = net
        self.move: MoveName | None = None
        self.records: list[Record] = []
        self.weight: Weight | None = None
        self.key: bytes | None = None  # if another process has worked it out
        self.asked: Cost = before.asked if before else FREE  # by all the calls on the way that it came
        self.present: int = before.present if before else -1  # as in the latest Note
        # What each cell that may have a transition was last offered; None if that may have changed.
        self.known: dict[int, Sequence[Transition] | None] = {**before.offers} if before else {}
        self._model = model
        self._offers: Offered | None = None
        self._size = 0
        self._long_values: Collection[int] = before._long_values if before else ()

    @property
    def offers(self) -> Offered:
        """The transitions of each subject, oldest first."""
        if self._offers is None:
            self._offers, self.known = self._model.offers_in(self.net, self.known), {}
        return self._offers

    @property
    def transitions(self) -> list[Transition]:
        return [each for offered in self.offers.values() for each in offered]

    @property
    def is_violation(self) -> bool:
        return bool(self.net.second_copies or monitors.repeated(self.net))

    @cached_property
    def numbers(self) -> Mapping[int, int]:
        return canonical_numbers(self.net)

    @property
    def size(self) -> int:
        """A long value that the state before it holds too is counted there."""
        if not self._size:
            cells = self.net.cells.values()
            sizes = {id(each): size_of(each) for cell in cells if cell.data for each in cell.data.values()}
            long = {key: size for key, size in sizes.items() if size > _BYTES_OF_A_CELL}
            self._size = _BYTES_OF_A_CELL * (len(cells) + 8)
            self._size += sum(size for key, size in long.items() if key not in self._long_values)
            self._long_values = long
        return self._size


class NetModel:
    state_class = State
    may_deny = False  # as in Offers
    has_threads = False  # as in Weight
    is_hasty = False  # it gives up where many cells contend, since a superset may do
    cancelling: Cancelling = "exact"
    is_superset = False  # it has runs that are not real

    def __init__(
        self,
        start: Net,
        watchdog: Watchdog,
        reductions: Reductions = BASIC,
        observer: Observer | None = None,
        outer: NetModel | None = None,
    ) -> None:
        """With `outer`, the net is a part of that model's."""
        program = start.world.program
        self.start, self.watchdog, self.reductions, self.observer = start, watchdog, reductions, observer
        self.weighs = is_weighed(program)
        self.weight_at_start: Weight | None = None
        # In place of `after` for each move of a state.
        self.make_moves: Callable[[State, Sequence[Move]], Iterable[State]] | None = None
        self.meter: Meter = outer.meter if outer else Meter()
        self.offers: Offers = (
            outer.offers
            if outer
            else Offers(
                program,
                delay=reductions.delay,
                may_deny=self.may_deny,
                cancelling=self.cancelling,
                observer=observer,
            )
        )
        self.subnets: Subnets = outer.subnets if outer else Subnets(self, self._inner)
        self._initial_cells: int = outer._initial_cells if outer else len(start.cells)
        self._reads_outputs = not outer and bool(program.undone_ops or (observer and observer.reads_outputs))

    def initial(self) -> State:
        state = self.state_class(self.start.copy(), self, None)
        state.net.touched += state.net.cells
        state = self._run(state, [])
        self.weight_at_start = state.weight
        return state

    def key(self, state: State) -> bytes:
        if state.key:
            return state.key
        if not self.reductions.symmetry:
            return state_key(state.net)
        key, has_last_join = symmetric_key(state.net)
        self.meter.has_forgotten |= has_last_join
        self.meter.work += len(state.net.cells)
        return key

    def size(self, state: State) -> int:
        return state.size

    def arrival(self, state: State) -> tuple[MoveName | None, Weight | None]:
        return state.move, state.weight

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        moves, partly = self.moves(state, fully=fully)
        if self.is_hasty:
            width = len({steps[0].cells[0].name for name, steps in moves if name != "round"})
            if width >= _LEAST_WIDTH and self.meter.work << width > _PATIENCE:
                raise TooWide
        if self.make_moves:
            return self.make_moves(state, moves), partly
        return (self.after(state, move) for move in moves), partly

    def take(self, state: State, move: MoveName) -> State:
        net = state.net
        if move == "round":
            return self.after(state, (move, self.split(state)[0]))
        if move == "subnets":
            summary = self.subnets.summary(net, state.offers, surely=True)
            offered = [summary] if summary else []
        else:
            guessable = [cell for cell in guesses.unguessed(net) if cell.name == move[1]]
            others = [*faults_at(net, move[1]), *chain(*map(guesses.guesses_at, guessable))]
            offered = [each for each in (*state.offers.get(move[1], ()), *others) if each.identity == move]
        if not offered:
            raise Misled
        return self.after(state, (move, offered[:1]))

    def find(self, state: State, is_wanted: Callable[[State], bool], place: int = 0) -> State:
        for move in self._every_move(state, place):
            if is_wanted(later := self.after(state, move)):
                return later
        raise Misled

    def offers_in(self, net: Net, known: Mapping[int, Sequence[Transition] | None]) -> Offered:
        offers = {}
        for name in filter(known.__contains__, net.names()):
            offered = known[name]
            if offered is None or (offered and not _still_holds(net, offered[0])):
                offered = self.offers.at(net, name)
            if offered:
                offers[name] = offered
        if not offers and self._reads_outputs:
            outputs = filter(None, map(net.arrived, net.cells[INTERFACE].ports))
            return {cell.name: decisions(cell, cell) for cell in outputs if cell.agent is UNDECIDED}
        return offers

    def moves(self, state: State, *, fully: bool) -> tuple[Sequence[Move], bool]:
        """A round of confluent steps is one move, and each choice is one. And whether any is left out."""
        net, reductions = state.net, self.reductions
        if not state.offers or state.is_violation:
            return (), False
        if self.meter.has_guessed and guesses.is_belied(net, lambda name: can_move(net, name, state.offers)):
            return (), False
        confluent, choices = self.split(state)
        if confluent and not fully:
            is_all = not choices and len(confluent) == len(state.offers)
            return self._with_faults(net, [("round", confluent)]), not is_all
        if reductions.subnets and not fully and (summary := self.subnets.summary(net, state.offers)):
            self.meter.has_summarised = True
            return [("subnets", [summary])], True
        taken = (
            persistent_set(net, choices, self._in_order(net, choices))
            if reductions.persistent and not fully
            else choices
        )
        if reductions.guesses and not fully and (select := guesses.worth_guessing(net, taken)):
            self.meter.has_guessed = True
            return one_by_one(guesses.guesses_at(select)), True
        transitions = [each for name, offered in choices.items() if name in taken for each in offered]
        moves = one_by_one(
            transitions if any(reductions) or self.has_threads else self._distinct(net, transitions)
        )
        if reductions.rounds:
            moves[:0] = [("round", confluent)] * bool(confluent)
        elif reductions.persistent and fully:
            moves[:0] = one_by_one(
                each for name, offered in state.offers.items() if name not in choices for each in offered
            )
        return self._with_faults(net, moves), len(taken) < len(choices)

    def _distinct(self, net: Net, transitions: list[Transition]) -> list[Transition]:
        """Spent pairs of Eras pile up in a loop. Whichever goes, the next state is the same."""
        found: dict[object, Transition] = {}
        for each in transitions:
            spent = each.rule == "STEP/erase" and each.cells[1].agent is ERA and not net.packets
            found.setdefault(each.cells[0].node if spent else each, each)
        self.meter.fired += len(transitions) - len(found)
        return list(found.values())

    def after(self, before: State, move: Move) -> State:
        self.watchdog.check()
        state = self.state_class(before.net.copy(), self, before)
        self.meter.work += len(state.net.cells)
        state.move = move[0]
        if self.reductions.rounds:
            state.net.touched += (
                name for name, offered in before.offers.items() if self.offers.confluent(before.net, offered)
            )
        self._run(state, move[1])
        if self.has_threads and state.weight:
            state.weight = structs.replace(state.weight, threads=_threads(before, state))
        return state

    def split(self, state: State) -> tuple[list[Transition], Offered]:
        """The confluent steps to fire now, and the choices."""
        confluent, choices = [], {}
        are_first = self.reductions.rounds or self.reductions.persistent
        for name, offered in state.offers.items():
            if are_first and (step := self.offers.confluent(state.net, offered)):
                confluent.append(step)
            elif allowed := guesses.allowed(offered):
                choices[name] = allowed
        return confluent if self.reductions.rounds else confluent[:1], choices

    def _in_order(self, net: Net, choices: Offered) -> Collection[int]:
        minds = self.observer and self.observer.minds_order_of
        return {
            name for name, offered in choices.items() if minds and any(minds(net, each) for each in offered)
        }

    def _with_faults(self, net: Net, moves: list[Move]) -> list[Move]:
        """A fault commutes with all that does not touch its cell, so a reduced search lets it wait."""
        faults = network_faults(net)
        if faults and any(self.reductions):
            involved = {cell.name: cell for _, steps in moves for each in steps for cell in each.cells}
            doubted = {cell.node for cell in involved.values() if may_be_doubted(net, cell)}
            nodes = net.world.program.nodes
            faults = [
                each
                for each in faults
                if (nodes[each.choice] in doubted if each.rule == "CRASH" else each.cells[0].name in involved)
            ]
        return moves + one_by_one(faults)

    def _every_move(self, state: State, place: int) -> Iterator[Move]:
        """The likeliest first. Moves come in the order of their cells' ages, which twins mostly share."""
        usual = self.moves(state, fully=False)[0]
        yield from (*usual[place:], *usual[:place])
        if self.reductions.subnets and (
            summary := self.subnets.summary(state.net, state.offers, surely=True)
        ):
            yield "subnets", [summary]
        yield from self.moves(state, fully=True)[0]
        for select in guesses.unguessed(state.net) if self.reductions.guesses else ():
            yield from one_by_one(guesses.guesses_at(select))

    def _inner(self, part: Net) -> NetModel:
        return NetModel(part, self.watchdog, self.reductions.without("symmetry"), self.observer, self)

    def _run(self, state: State, move: Sequence[Transition]) -> State:
        """Fire a move; then, in a reduced search, the confluent steps, round after round.

        The chain is cut once it has taken as long as storing the state will, so that loops are noticed.
        Rounds do not depend on names or order, so isomorphic states are cut alike.
        """
        net = state.net
        steps: list[Transition] = []
        notes: list[Note] = []
        if self.observer and state.present < 0:
            self._observe(state, None, notes)
        self._fire(state, move, steps, notes)
        longest = SHORTEST_CHAIN + len(net.cells)
        while self.reductions.rounds and net.touched and len(steps) < longest and not _may_fail(net):
            touched, net.touched = dict.fromkeys(net.touched), []
            offers = {name: self.offers.at(net, name) for name in touched if not _may_be_cancelled(net, name)}
            state.known.update(touched | offers)
            confluent = (self.offers.confluent(net, offered) for offered in offers.values() if offered)
            self._fire(state, list(filter(None, confluent)), steps, notes)
        state.known.update(dict.fromkeys(net.touched))
        net.touched = []
        if self.observer:  # a property is about whole runs, whatever the monitors think of them
            net.deeds = ()
        for step in steps:
            state.records += step.records if isinstance(step, Shortcut) else [step.identity]
        if self.weighs or self.observer:
            state.weight = Weight(_span(steps) if self.weighs else exactly(), notes=tuple(notes))
            state.asked = state.asked.plus(state.weight.span.asked)
        return state

    def _fire(
        self, state: State, move: Sequence[Transition], steps: list[Transition], notes: list[Note]
    ) -> None:
        net, meter = state.net, self.meter
        for transition in move:
            transition.fire(net)
            steps.append(transition)
            state.known.pop(name := transition.cells[0].name, None)
            if transition.packet or name in net.cells or name in net.packets:
                net.touched.append(name)
            if self.observer:
                self._observe(state, transition, notes)
            meter.fired_cases.add(transition.case)
            meter.fired += 1
            self.watchdog.check_growth(len(net.cells) - self._initial_cells)
            if meter.fired % STEPS_BETWEEN_CHECKS == 0:
                self.watchdog.check()
        meter.work += len(move)

    def _observe(self, state: State, transition: Transition | None, notes: list[Note]) -> None:
        assert self.observer
        note = self.observer.note(state.net, transition)
        if note.is_news(state.present):
            notes.append(note)
        state.present = note.present


def one_by_one(transitions: Iterable[Transition]) -> list[Move]:
    return [(each.identity, [each]) for each in transitions]


def _may_be_cancelled(net: Net, name: int) -> bool:
    """Such a call has no confluent transition, so its answers need not be worked out yet."""
    cell = net.cells.get(name)
    if cell is None or cell.agent is not PENDING or net.packets:
        return False
    signal = net.arrived(cell.ports[0])
    return signal is None or signal.agent is CANCEL


def _threads(before: State, state: State) -> tuple[tuple[int, int], ...]:
    fired = {record[1] for record in state.records if type(record) is tuple}
    names = (before.offers.keys() & state.offers.keys() & state.net.cells.keys()) - fired
    return tuple(sorted((before.numbers[name], state.numbers[name]) for name in names))


def _still_holds(net: Net, transition: Transition) -> bool:
    """Unless a cell is touched, its transitions change only with its scopes, packets or partner."""
    subject, other = transition.cells[0], transition.cells[-1]
    return not (transition.packet or subject.scopes or other.scopes) and net.cells.get(other.name) is other


def _span(steps: Sequence[Transition]) -> Span:
    interactions, spans = 0, []
    for step in steps:
        if isinstance(step, Shortcut):
            spans.append(step.span)
        elif step.answer or step.rule == "EFF-REQ":
            spans.append(exactly(step.answer.cost if step.answer else FREE, asked=step.price))
        else:
            interactions += step.rule.startswith("STEP")
    return together([exactly(interactions=interactions), *spans])


def _may_fail(net: Net) -> bool:
    """A fault of the network is possible here, or has done its harm, so the search must see this state."""
    left = net.faults_left
    return bool(left.migrations or (net.packets and (left.duplicates or left.losses)) or net.second_copies)
