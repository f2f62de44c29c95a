"""However packets are lost, repeated and reordered, a cell that leaves arrives once."""

from pathlib import Path

from z3 import And, Implies

import ainet
from ainet_semantics.oracle.net import Faults

from ..method.results import Tie, Without, refuted_by
from ..method.solving import Induction, State, Term, proved
from ..models import wire


@proved(
    "On each wire, each departure that is no longer in flight has been injected once, in order of `seq`. "
    "A cell in flight always has a packet left that would be accepted.",
    needs=["dedup", "retransmission"],
)
def once_and_in_order(without: Without) -> Induction:
    def safe(s: State) -> Term:
        underway = And(s.injections == s.departures - 1, wire.would_be_injected(s, s.sent - 1))
        return And(s.in_order, Implies(s.in_flight, underway), s.in_flight | (s.injections == s.departures))

    return Induction(wire.machine(without), wire.invariant, safe)


@Tie
def the_oracle_under_duplicates_and_losses() -> None:
    wire.admits_the_oracle(Faults(duplicates=2, losses=1, migrations=1), Faults(partitions=1))


@refuted_by("one-message.json", "Without dedup, a net stays linear.")
def a_duplicate_breaks_linearity(net: Path) -> None:
    assert ainet.explore(net, duplicates=1).verdict == "ok"
    assert ainet.explore(net, duplicates=1, dedup=False).verdict == "violation"
