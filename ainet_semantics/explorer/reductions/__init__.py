"""What a search may leave out. docs/exploring.md says why each is sound."""

from __future__ import annotations

from typing import NamedTuple


class Reductions(NamedTuple):
    rounds: bool = False  # confluent steps fire with no state stored between them
    persistent: bool = False  # only the choices of a few cells are tried
    delay: bool = False  # an answer stays undecided until something looks at it
    subnets: bool = False  # a part that hangs by one wire, or by none, is searched by itself
    guesses: bool = False  # the winner of a race is picked first
    budgets: bool = False  # the balance of the net's budget is kept out of the state
    supersets: bool = False  # calls that contend for a scope are taken as if each could have it either way
    symmetry: bool = False  # the inputs of an Amb, or of a last Join, are interchangeable

    def without(self, *names: str) -> Reductions:
        return self._replace(**dict.fromkeys(names, False))


NONE = Reductions()
BASIC = Reductions(rounds=True, persistent=True)
"""Each state of such a search is one of the oracle's."""
ALL = Reductions(*[True] * len(Reductions._fields))
