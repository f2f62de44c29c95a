"""One seeded run. Each has its own luck, so that runs in which every call fails, or none, are common."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import NamedTuple

from ...oracle import monitors
from ...oracle.net import Net
from ...oracle.relation import enabled, network_faults
from ...oracle.schedule import schedule
from ...oracle.status import Finding, judge
from ...oracle.transition import OUTCOMES_OF_CALLS, Identity, Transition
from ..search.watchdog import STEPS_BETWEEN_CHECKS

_CALLS_UNTIL_ALL_ARE_LUCKY = 2_000


class RandomRun(NamedTuple):
    steps: list[Identity]
    net: Net
    finding: Finding | None
    has_ended: bool
    answers: dict[int, int]  # which one each call got, by the name of its Pending


def run_at_random(
    start: Net, seed: int, most_steps: int, check: Callable[[], None], answers: dict[int, int] | None = None
) -> RandomRun:
    """Given `answers`, any other call gets its first. Raises Cutoff."""
    chance, net = random.Random(seed), start.copy()
    luck = chance.choice([0, 1, *(chance.random() for _ in range(8))]) if answers is None else 1
    given, steps = dict(answers or {}), list[Identity]()
    faults, fault_rate = random.Random(seed), chance.choice([0.02, 0.1, 0.3])

    effects, is_patient = start.world.program.document.effects, chance.random() < 0.5
    timers: dict[int, bool] = {}  # whether each may ring: in a patient run, once all else is quiet

    def is_allowed(transition: Transition) -> bool:
        pending = transition.cells[0]
        if transition.rule not in OUTCOMES_OF_CALLS or pending.hung:
            return True
        if (
            is_patient
            and effects[str(pending.data["op"])].kind == "timer"
            and not timers.setdefault(pending.name, False)
        ):
            return False
        count = len(net.world.answers(net, pending))
        if pending.name not in given:
            mercy = (len(given) / _CALLS_UNTIL_ALL_ARE_LUCKY) ** 2  # so that a retry ends
            given[pending.name] = (
                0 if count == 1 or chance.random() < luck + mercy else chance.randrange(1, count)
            )
        return transition.choice == given[pending.name] % count

    def strike(transition: Transition) -> None:
        """In place of a step that was due."""
        net.touched += (transition.cells[0].name, *net.packets)
        fault = faults.choice(network_faults(net))
        steps.append(fault.identity)
        fault.fire(net)

    net.touched += net.cells
    while net.touched:
        for transition in schedule(net, seed + len(steps), is_allowed):
            if len(steps) == most_steps or net.second_copies or monitors.repeated(net):
                net.touched.clear()
                timers.clear()
                break
            if len(steps) % STEPS_BETWEEN_CHECKS == 0:
                check()
            if any(net.faults_left) and faults.random() < fault_rate and network_faults(net):
                strike(transition)
                break
            steps.append(transition.identity)
        if not net.touched and (held := [name for name, may_ring in timers.items() if not may_ring]):
            timers[due := faults.choice(held)] = True
            net.touched.append(due)
    transitions = enabled(net)
    return RandomRun(steps, net, judge(net, transitions), not transitions, given)
