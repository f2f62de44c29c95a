"""What the compiled search finds. The oracle judges its ends, and walks its paths again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from ainet_impl.search.machine import Edges, Machine, Settings, TooManyCells, TooManyStates
from ainet_semantics.explorer.search.crews import Crew
from ainet_semantics.explorer.search.model import SHORTEST_CHAIN, NetModel, State
from ainet_semantics.explorer.search.search import Misled
from ainet_semantics.explorer.search.survey import Findings
from ainet_semantics.explorer.search.watchdog import past_cells, past_states
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.tables import Graph, Site

from .labels import Labels
from .learning import Learner
from .relay import Relay

# In the units of the search in Python.
_WORK_OF_A_SITE, _WORK_OF_A_CELL = 30, 3
_KERNEL_WORK_TO_A_UNIT = 2_000
_KERNEL_WORK_BETWEEN_CHECKS = 20_000_000
_BYTES_OF_A_SITE = 2_000


class _Stored(Struct):
    sites: list[Site]
    ends: list[tuple[int, Graph]]
    faults: dict[str, int]
    labels: list[str]
    machine: tuple[str, list[int], list[bytes]]


class CompiledSurvey(Findings[int]):
    def __init__(
        self,
        model: NetModel,
        outcomes_to_keep: int,
        *,
        edges: Edges,
        is_compiled: bool = True,
        crew: Crew | None = None,
    ) -> None:
        super().__init__(model, outcomes_to_keep)
        self.python_work = 0
        self._sites: list[Site] = []
        self._ends: list[tuple[int, Graph]] = []
        self._cycles: Sequence[int] = ()
        self._traps: Sequence[int] = ()
        self._put_off: list[int] = []
        watchdog = model.watchdog
        settings = Settings(
            rounds=model.reductions.rounds,
            persistent=model.reductions.persistent,
            edges=edges,
            shortest_chain=SHORTEST_CHAIN,
            most_states=watchdog.bounds.max_states,
            most_cells=watchdog.bounds.max_cells + len(model.start.cells),
            is_compiled=is_compiled,
        )
        self._machine = Relay(settings, watchdog, crew) if crew else Machine(settings, watchdog.check)
        self._labels = Labels(model.start, self._machine.add_label, symmetry=model.reductions.symmetry)
        self._learner = Learner(model, self._labels)
        with watchdog.suspended():
            self._machine.start(self._labels.graph(model.initial().net))
        watchdog.searches.append(self)

    @property
    def counts(self) -> tuple[int, int, int]:
        return *self._machine.counts, len(self.outcomes.keys)

    @property
    def memory(self) -> int:
        return self._machine.memory + self.outcomes.memory + _BYTES_OF_A_SITE * len(self._sites)

    @property
    def work(self) -> int:
        return self.python_work + self._machine.work // _KERNEL_WORK_TO_A_UNIT

    def advance(self, work: int, until: Callable[[], bool]) -> None:
        """Raises TooCoarse."""
        machine, watchdog = self._machine, self.model.watchdog
        try:
            while self.work < work and not self.finished and not until():
                watchdog.check()
                self._step(machine)
        except TooManyStates as bound:
            self.cutoff = str(past_states(*bound.args))
        except TooManyCells:
            self.cutoff = str(past_cells(watchdog.bounds.max_cells))
        except Cutoff as cutoff:
            self.cutoff = str(cutoff)

    def rules_out_cycles(self) -> bool:
        return self._machine.only_leads_on or self._learner.rules_out_cycles()

    def judge_traps(self) -> None:
        """A permanent fault is still there in an end or a trap."""
        if not self.finished:
            self._cycles, self._traps, _ = self._machine.components()
        for trap in self._traps:
            try:
                self.model.watchdog.check()
            except Cutoff as cutoff:
                self.finished, self.cutoff = False, str(cutoff)
                return
            with self.model.watchdog.suspended():
                [state] = deque(self.states_along(self.path_to(trap), ()), maxlen=1)
            self.judge(trap, state.net, state.transitions)

    def path_to(self, place: int) -> list[int]:
        return self._machine.path_to(place)

    def has_loop(self, *, trapped: bool) -> bool:
        return bool(self._traps if trapped else self._cycles)

    def loop(self, *, trapped: bool) -> tuple[list[int], list[int]] | None:
        firsts = self._traps if trapped else self._cycles
        return (self.path_to(firsts[0]), self._machine.cycle_from(firsts[0])) if firsts else None

    def states_along(self, path: Sequence[int], weights: Sequence[Any]) -> Iterator[State]:
        yield (state := self.model.initial())
        for number in path[1:]:
            yield (state := self.model.find(state, partial(self._is_state, number)))

    def stored(self) -> Any:
        return _Stored(self._sites, self._ends, self.faults, self._labels.texts, self._machine.stored())

    def take_up(self, stored: msgspec.Raw) -> None:
        """The same sites in the same order give the same labels, unless a release has changed that."""
        found = msgspec.json.decode(stored, type=_Stored)
        if not self._machine.take_up(*found.machine):
            raise Misled
        checked = 0
        for site in [*found.sites, None]:
            texts = self._labels.texts
            if texts[checked:] != found.labels[checked : len(texts)] or (
                site is None and texts != found.labels
            ):
                raise Misled
            checked = len(texts)
            if site:
                self._learn(site)
        for number, graph in found.ends:
            self._judge(number, graph, is_end=True)
        self.faults = found.faults

    def _step(self, machine: Machine) -> None:
        event: Site | bool
        if self._put_off:
            if (event := machine.expand_fully(self._put_off[-1])) is True:
                self._put_off.pop()
        elif machine.expanded < machine.counts[0]:
            limit = machine.work + _KERNEL_WORK_BETWEEN_CHECKS
            event = machine.run(limit)
            if event is True or (event is False and machine.work >= limit):
                self._judge(machine.expanded, machine.graph(), is_end=event)
        else:
            self._cycles, self._traps, self._put_off = machine.components()
            self.python_work += machine.counts[0] // 50
            self.finished, event = not self._put_off, False
        if isinstance(event, Site):
            self._learn(event)

    def _learn(self, site: Site) -> None:
        rewrites = self._learner.rewrites(site)
        self._machine.add_site(site, rewrites)
        self._sites.append(site)
        self.python_work += _WORK_OF_A_SITE + sum(len(each.wires) for each in rewrites)

    def _judge(self, number: int, graph: Graph, *, is_end: bool) -> None:
        net = self._labels.net(graph)
        offered = (
            []
            if is_end and not net.second_copies
            else [each for name in net.names() for each in self.model.offers.at(net, name)]
        )
        self._ends += [(number, graph)] * is_end
        self.python_work += _WORK_OF_A_CELL * len(net.cells)
        with self.model.watchdog.suspended():
            self.judge(number, net, offered)

    def _is_state(self, number: int, state: State) -> bool:
        graph = self._labels.graph(state.net, may_add=False)
        return bool(graph.ledger) and all(graph.labels) and self._machine.number_of(graph) == number
