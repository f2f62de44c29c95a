"""Rounds: idle workers steal pairs, all reduce their own parts at once, and the bridges are settled."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ...machine.cells import Cells
from ...words import TAG_MASK, WAIT
from ..worker import Pair, Reducer, Worker, pairs_of, terms_of
from .memory import provide_memory
from .pacing import Pacing
from .partition import Partition
from .pool import Pool
from .trees import Trees


class _Round:
    """It is over once a worker cannot go on. The heap must not move meanwhile."""

    def __init__(self, reducer: Reducer, pacing: Pacing, fuel: int, cells: int, *, is_over: bool) -> None:
        self.done: dict[Worker, tuple[int, int]] = {}  # steps, and the change in cells
        self._reducer, self._fuel, self._cells, self._is_over = reducer, fuel, cells, is_over
        self._tuning, self._least_slices = pacing.tuning, pacing.least_slices

    def work(self, worker: Worker) -> None:
        steps = growth = 0
        try:
            for slices in range(1, self._tuning.most_slices + 1):
                fuel = min(self._tuning.slice, self._fuel - steps)
                taken, grown, can_go_on = worker.run(self._reducer, fuel, self._cells + growth)
                steps, growth = steps + taken, growth + grown
                if not can_go_on or steps == self._fuel or (self._is_over and slices >= self._least_slices):
                    break
        finally:
            self.done[worker], self._is_over = (steps, growth), True


class Crew:
    def __init__(self, cells: Cells, main: Worker, pacing: Pacing) -> None:
        self.workers = [main]
        self.steps: Counter[int] = Counter()  # by arena
        self.stolen = 0
        self._trees = Trees(cells, pacing)
        self.partition = Partition(cells.heap, main, self._trees, pacing)
        self._heap, self._main, self._pacing = cells.heap, main, pacing
        self._pool = Pool()

    def run(self, reducer: Reducer, fuel: int) -> tuple[int, list[Pair]]:
        """One round, with at least a step for each thread: the steps taken, and the pairs left to Python."""
        if not self._pacing.is_trying:
            self._pacing.begin()
        self._share_work()
        steps = self._reduce(reducer, fuel)
        goes_on = self._pacing.note_round(steps)
        deferred = self._main.take_deferred()
        for helper in self.workers[1:]:
            terms = terms_of(helper.take_deferred())
            if terms and goes_on:  # Python fires only in the main worker's part
                if (loose := self._trees.survey(terms, self._pacing.affordable)) is not None:
                    terms = self.partition.transfer(terms, loose, helper, self._main)
                else:
                    goes_on = False
            deferred += pairs_of(terms)
        if not (goes_on and self.partition.settle() and any(worker.pairs for worker in self.workers)):
            self.disband()
        return sum(steps), deferred

    def disband(self) -> None:
        """Leave the net in one piece, and all its pairs with the main worker."""
        if self._pacing.is_trying:
            self.partition.merge(self.workers[1:])
            self._pool.close()
            self._pacing.end()

    def _reduce(self, reducer: Reducer, fuel: int) -> list[int]:
        busy = [worker for worker in self.workers if worker.pairs]
        for worker in reversed(busy):  # the main worker last, since the others' memory comes out of its own
            provide_memory(self._heap, worker, [other for other in self.workers if other is not worker])
        has_idle = len(busy) < self._pacing.threads
        current = _Round(reducer, self._pacing, fuel // len(busy), self._heap.cells, is_over=has_idle)
        self._pool.run([partial(current.work, worker) for worker in busy])
        for worker, (steps, growth) in current.done.items():
            self.steps[worker.arena] += steps
            self._heap.cells += growth
        return [steps for steps, _ in current.done.values()]

    def _share_work(self) -> None:
        for number in range(self._pacing.threads):
            if number < len(self.workers) and self.workers[number].pairs:
                continue
            victim = max(self.workers, key=lambda worker: worker.pairs)
            loot = self._loot(victim)
            if not loot:
                return
            if number == len(self.workers):
                self.workers.append(Worker(self._heap, self._heap.arena_after(self.workers[-1].arena)))
            self._steal(loot, victim, self.workers[number])

    def _loot(self, victim: Worker) -> dict[int, list[int]]:
        """Pairs' loose slots, by depth. They are from all over the stack, since turning hides the oldest."""
        stride = max(2, victim.pairs // self._pacing.tuning.most_stolen)
        loot, bridges = {}, 0
        for depth in range(0, victim.pairs - 1, stride):
            pair = victim.pair_at(depth)
            if WAIT in (pair[0] & TAG_MASK, pair[1] & TAG_MASK):
                continue
            if (loose := self._trees.survey(pair, self._pacing.heaviest_to_steal)) is not None:
                loot[depth] = loose
                bridges += len(loose)
            if bridges >= self._pacing.affordable_bridges:
                break
        return loot

    def _steal(self, loot: dict[int, list[int]], victim: Worker, thief: Worker) -> None:
        terms = terms_of(map(victim.pair_at, loot))
        loose = [slot for slots in loot.values() for slot in slots]
        self._pacing.charge(victim.pairs)
        victim.remove(loot)
        for pair in pairs_of(self.partition.transfer(terms, loose, victim, thief)):
            thief.push(*pair)
        self.stolen += len(loot)
