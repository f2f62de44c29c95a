"""The library's Supervisor, for any `max_restarts`, any window and any times of failure."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import z3
from z3 import And, If, Implies, Not, Or

import ainet
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import RecordValue
from ainet_semantics.oracle.net import Answer, Cell, Net, World, initial_net
from ainet_semantics.oracle.schedule import schedule

from ..method.results import Tie, Without, refuted_by
from ..method.solving import Induction, Machine, State, Steps, Term, Values, proved, values

_SUPERVISED = """
effect Work { input Text  output Text  idempotent }
net (out: !Text) budget unbounded {
  out = Supervisor(fn(_) => Work.call(""), Clock, max_restarts: %d, window: %d)
}
"""


def _machine(without: Without) -> Machine:
    """Restart i was at `time_of[i]`. The supervisor remembers those from `oldest` on."""

    def steps(s: State) -> Steps:
        room = s.restarts - s.oldest < s.most
        passed = And(s.most > 0, s.window > 0, s.now - s.time_of[s.oldest] >= s.window)
        forgotten = s.restarts if without == "a window that slides" else s.oldest + 1
        restart = {
            "restarts": s.restarts + 1,
            "time_of": z3.Store(s.time_of, s.restarts, s.now),
            "oldest": If(room, s.oldest, forgotten),
        }
        onward = Or(s.restarts == 0, s.now >= s.time_of[s.restarts - 1])
        return {"restart": (And(onward, Or(room, passed)), restart), "escalate": (Not(Or(room, passed)), {})}

    whole, real = z3.IntSort(), z3.RealSort()
    return Machine(
        {
            "most": whole,
            "window": real,
            "restarts": whole,
            "oldest": whole,
            "time_of": z3.ArraySort(whole, real),
        },
        {"now": real},
        lambda s: And(s.most >= 0, s.window >= 0, s.restarts == 0, s.oldest == 0),
        steps,
    )


def _bounded(s: State) -> Term:
    first, last = z3.Ints("first last")
    too_many = And(first >= 0, last == first + s.most, last < s.restarts)
    spread = z3.ForAll([first, last], Implies(too_many, s.time_of[last] - s.time_of[first] >= s.window))
    return And(spread, Implies(s.window == 0, s.restarts <= s.most))


@proved(
    "Any `max_restarts` + 1 restarts in a row span at least the window. "
    "With no window, a run has at most `max_restarts`.",
    needs=["a window that slides"],
)
def within_the_window(without: Without) -> Induction:
    def invariant(s: State) -> Term:
        remembered = s.oldest == If(s.restarts > s.most, s.restarts - s.most, 0)
        return And(s.most >= 0, s.window >= 0, s.restarts >= 0, remembered, _bounded(s))

    return Induction(_machine(without), invariant, _bounded)


def _attempts(supervised: Program, failures: Sequence[int]) -> int:
    """How often the job starts, if it fails at these times and then succeeds."""
    started = 0

    def answers(net: Net, call: Cell) -> list[Answer]:
        if call.data["op"] == "Work":
            return [Answer(started > len(failures), "down", False)]
        asked: Any = call.data["input"]
        now = failures[started - 1]
        return [
            Answer(True, RecordValue({"now": now, "passed": now - asked["since"] >= asked["seconds"]}), True)
        ]

    for transition in schedule(initial_net(World(supervised, answers)), seed=0):
        started += transition.rule == "EFF-REQ" and transition.cells[1].data["op"] == "Work"
    return started


def _moves(most: int, window: int) -> Iterator[tuple[str, Values, Values]]:
    supervised = ainet.loads(_SUPERVISED % (most, window), name="supervised.ain")

    def state(times: Sequence[int]) -> Values:
        oldest = max(len(times) - most, 0)
        return values(
            most=most, window=window, restarts=len(times), oldest=oldest, time_of=tuple(enumerate(times))
        )

    for gaps in product([0, 1, 2] if window else [1], repeat=most + 2):
        failures = list(accumulate(gaps))
        restarts = _attempts(supervised, failures) - 1
        for index, now in enumerate(failures[: restarts + 1]):
            step, later = ("restart", index + 1) if index < restarts else ("escalate", index)
            yield step, state(failures[:index]) + values(now=now), state(failures[:later])


@Tie
def the_librarys_supervisor() -> None:
    settings = [(0, 2), (1, 2), (2, 2), (2, 0)]
    _machine(None).admits([], (move for most, window in settings for move in _moves(most, window)))


@refuted_by("slow-failures.ain", "A window bounds the restarts of a whole run.")
def slow_failures_restart_for_ever(net: Path) -> None:
    assert ainet.explore(net).cycle
    assert ainet.explore(net, require="terminates").verdict == "violation"
