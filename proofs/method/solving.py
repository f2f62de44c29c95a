"""Proofs by z3: of an implication, or of an invariant by induction over the steps of a machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import z3

from .results import Result, Without

Term: TypeAlias = Any
State: TypeAlias = SimpleNamespace
Steps: TypeAlias = Mapping[str, tuple[Term, Mapping[str, Term]]]  # each one's guard, and what it assigns
Values: TypeAlias = tuple[tuple[str, Any], ...]  # of variables; an array is a tuple of its entries

_EFFORT = 10_000_000  # in z3's own steps, which are the same on every machine
_LONGEST_RUN = 6


def solve(*formulas: Term) -> Term | None:
    """A model, or None if there is none. `unknown` is neither."""
    solver = z3.SimpleSolver()
    solver.set(rlimit=_EFFORT, random_seed=0)
    solver.add(*formulas)
    answer = solver.check()
    assert answer != z3.unknown, solver.reason_unknown()
    return solver.model() if answer == z3.sat else None


def _require(name: str, premises: Sequence[Term], conclusion: Term) -> None:
    assert (found := solve(*premises, z3.Not(conclusion))) is None, f"{name} fails for {found}"


@dataclass(frozen=True)
class Implication:
    premises: Sequence[Term]
    conclusion: Term

    def establish(self) -> None:
        assert solve(*self.premises) is not None, "the premises contradict one another"
        _require("the implication", self.premises, self.conclusion)

    def counterexample(self) -> object | None:
        return solve(*self.premises, z3.Not(self.conclusion))


@dataclass(frozen=True)
class Machine:
    variables: Mapping[str, Term]  # their sorts
    arguments: Mapping[str, Term]  # those of a step, which may be any that pass its guard
    initial: Callable[[State], Term]
    steps: Callable[[State], Steps]

    def state(self, time: int) -> State:
        """With the arguments of the step that leaves it."""
        sorts = {**self.variables, **self.arguments}
        return State(**{name: z3.Const(f"{name}@{time}", sort) for name, sort in sorts.items()})

    def relation(self, time: int) -> dict[str, Term]:
        now, later = self.state(time), self.state(time + 1)
        return {
            step: z3.And(
                guard, *(vars(later)[name] == assigned.get(name, vars(now)[name]) for name in self.variables)
            )
            for step, (guard, assigned) in self.steps(now).items()
        }

    def run(self, last_step: str | None, goal: Callable[[State], Term]) -> Term | None:
        """A shortest run that ends in the goal, by this step or by any."""
        so_far = [self.initial(self.state(0))]
        for time in range(_LONGEST_RUN):
            relation = self.relation(time)
            so_far.append(z3.Or(*relation.values()))
            found = solve(*so_far, relation[last_step] if last_step else True, goal(self.state(time + 1)))
            if found is not None:
                return found
        return None

    def admits(self, starts: Iterable[Values], moves: Iterable[tuple[str, Values, Values]]) -> None:
        """The code's states and steps are the machine's, and the code takes each kind of step.

        A move gives the arguments with the earlier state. A variable that it leaves out may be anything.
        """
        relation, now, later = self.relation(0), self.state(0), self.state(1)
        for start in dict.fromkeys(starts):
            assert solve(self.initial(now), *_pinned(now, start)) is not None, f"{start} is not initial"
        distinct = dict.fromkeys(moves)
        for step, before, after in distinct:
            found = solve(relation[step], *_pinned(now, before), *_pinned(later, after))
            assert found is not None, f"the model has no {step} from {before} to {after}"
        assert {step for step, _, _ in distinct} == set(relation), "the code never takes some step"


@dataclass(frozen=True)
class Induction:
    machine: Machine
    invariant: Callable[[State], Term]
    safe: Callable[[State], Term]

    def establish(self) -> None:
        now, later = self.machine.state(0), self.machine.state(1)
        _require("the base", [self.machine.initial(now)], self.invariant(now))
        for step, taken in self.machine.relation(0).items():
            _require(step, [self.invariant(now), taken], self.invariant(later))
            # The run satisfies the invariant, and so shows that these premises can hold.
            assert self.machine.run(step, lambda _: True) is not None, f"no run takes {step}"
        _require("safety", [self.invariant(now)], self.safe(now))

    def counterexample(self) -> object | None:
        """A run from an initial state: that the induction fails would not show that the claim does."""
        return self.machine.run(None, lambda state: z3.Not(self.safe(state)))


def proved(
    statement: str, *, needs: Sequence[str]
) -> Callable[[Callable[[Without], Implication | Induction]], Result]:
    return lambda theorem: Result("proved by z3", statement, theorem, needs, is_of_a_model=True)


def values(**given: Any) -> Values:
    return tuple(given.items())


def _pinned(state: State, given: Values) -> list[Term]:
    return [vars(state)[name] == _constant(vars(state)[name].sort(), value) for name, value in given]


def _constant(sort: Term, value: Any) -> Term:
    if not isinstance(value, tuple):
        return sort.cast(value)
    array = z3.K(sort.domain(), sort.range().cast(False if sort.range() == z3.BoolSort() else 0))
    for index, entry in value:
        array = z3.Store(array, index, entry)
    return array
