"""A logged run as steps of the oracle, with its calls ending in the order in which they did."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import structs

from ainet_semantics.ir.log import Call, Log
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run
from ainet_semantics.oracle.names import child_name
from ainet_semantics.oracle.net import Net, World, initial_net
from ainet_semantics.oracle.schedule import Script, job_of, log_entry, schedule
from ainet_semantics.oracle.transition import ENDS_OF_CALLS, Identity, Transition

from ..durable.ledgers import job_asked_for
from ..running import reproduce


class Replay:
    """Raises ReplayError if the log is not the program's."""

    def __init__(
        self, program: Program, log: Log, most_interactions: int, progress: Callable[[int], None] | None
    ) -> None:
        self.is_cut_short = log.interactions > most_interactions
        if self.is_cut_short:
            log = structs.replace(log, status="incomplete", interactions=most_interactions)
        self._entries, self._script = log.entries, Script(log.entries)
        self._steps: set[Identity] = set()
        self.run: Run = reproduce(
            program, log, "oracle", progress=progress, observe=lambda step: self._steps.add(step.identity)
        )
        self.net: Net = initial_net(World(program, self._script.answers))

    def transitions(self) -> Iterator[Transition]:
        """Offers each step on `net`, and fires it when the next is asked for.

        A replay may end calls in any order. Here each waits for the calls before it in the log, and for all
        that can be done without it, as it would while a real call is under way.
        """
        due: set[str] = set()
        pendings: dict[str, int] = {}

        def allowed(transition: Transition) -> bool:
            is_past_the_end = self.run.status == "incomplete" and transition.identity not in self._steps
            if (is_past_the_end and transition.label == "STEP") or not self._script.allows(transition):
                return False
            return transition.rule not in ENDS_OF_CALLS or job_of(transition.cells[0]) in due

        for job in ["", *(entry.job for entry in self._entries if isinstance(entry, Call))]:
            due.add(job)
            if job in pendings:
                self.net.touched.append(pendings.pop(job))
            for transition in schedule(self.net, 0, allowed):
                if transition.rule == "EFF-REQ":
                    pendings[job_asked_for(transition)] = child_name(transition.cells[0].name, 0)
                if entry := log_entry(transition):
                    self._script.note(entry, self.net)
                yield transition
