"""From one choice of a net to the next, past the silent steps that nothing can take away."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from ...oracle.net import Net
from ...oracle.relation import enabled, enabled_at
from ...oracle.transition import Identity, Transition
from ..identity import state_key
from ..reductions.persistent import is_confluent, persistent_set
from ..search.model import SHORTEST_CHAIN
from ..search.watchdog import STEPS_BETWEEN_CHECKS, Watchdog
from .observations import Observation, event_of, is_visible

_BYTES_OF_A_LOOK = 130


class Rest(Struct, frozen=True, eq=False):
    """A state with nothing left but choices; or one to which its confluent steps keep coming back."""

    net: Net
    key: bytes
    choices: Sequence[Transition]
    loop_length: int = 0  # in the second case, how many of the last steps led from it to itself

    @property
    def is_outcome(self) -> bool:
        return not self.choices and not self.loop_length


class Stepper:
    """Unless it `sees_calls`, every step is silent."""

    def __init__(self, start: Net, watchdog: Watchdog, *, sees_calls: bool, reduces: bool) -> None:
        self.start = start
        self._watchdog, self._sees_calls, self._reduces = watchdog, sees_calls, reduces

    def event(self, transition: Transition) -> Observation | None:
        return event_of(transition) if self._sees_calls and is_visible(transition) else None

    def first(self, steps: list[Identity] | None = None) -> Rest:
        """Each step that is fired is added to `steps`."""
        return self._settle(self.start.copy(), [], steps)

    def after(self, rest: Rest, choice: Transition, steps: list[Identity] | None = None) -> Rest:
        return self._settle(rest.net.copy(), [choice], steps)

    def _settle(self, net: Net, due: list[Transition], steps: list[Identity] | None) -> Rest:
        """Fire these, and then the confluent steps, round after round.

        A pure loop would hide all else, so a long chain is looked at now and then for a state that repeats.
        Between two looks one round fires every confluent step, so such a state has all the choices to come.
        """
        self._watchdog.check()
        fired, next_look = 0, SHORTEST_CHAIN + len(net.cells)
        looked_at: dict[bytes, int] = {}
        while True:
            for transition in due:
                transition.fire(net)
                fired += 1
                if steps is not None:
                    steps.append(transition.identity)
                if fired % STEPS_BETWEEN_CHECKS == 0:
                    self._watchdog.check()
            net.deeds = ()  # no rule reads them, and they would only tell states apart
            self._watchdog.check_growth(len(net.cells) - len(self.start.cells))
            touched, net.touched = dict.fromkeys(net.touched), []
            if fired >= next_look:
                self._watchdog.check_states(len(looked_at) + 1)
                self._watchdog.check(_BYTES_OF_A_LOOK * len(looked_at))
                key = state_key(net)
                if (earlier := looked_at.setdefault(key, fired)) != fired:
                    choices = [each for each in enabled(net) if not self._may_fire_now(net, each)]
                    return Rest(net, key, choices, fired - earlier)
                touched, next_look = {}, fired + SHORTEST_CHAIN + len(net.cells)
            due = [
                each for name in touched for each in enabled_at(net, name) if self._may_fire_now(net, each)
            ]
            if not due:
                offered = enabled(net)
                if not (due := [each for each in offered if self._may_fire_now(net, each)]):
                    return Rest(net, state_key(net), self._enough(net, offered))

    def _may_fire_now(self, net: Net, transition: Transition) -> bool:
        is_seen = self._sees_calls and is_visible(transition)
        return self._reduces and not is_seen and is_confluent(net, transition)

    def _enough(self, net: Net, choices: list[Transition]) -> list[Transition]:
        """A persistent set keeps the outcomes and whether a run can go on for ever, but no order of calls."""
        if self._sees_calls or not self._reduces:
            return choices
        by_subject = {name: list(group) for name, group in groupby(choices, lambda each: each.cells[0].name)}
        return [each for name in sorted(persistent_set(net, by_subject)) for each in by_subject[name]]
