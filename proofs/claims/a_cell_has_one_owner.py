"""An owner that was only paused cannot bring a migrated cell back."""

from pathlib import Path

import ainet
from ainet_semantics.oracle.net import Faults

from ..method.results import Tie, Without, refuted_by
from ..method.solving import Induction, proved
from ..models import wire


@proved(
    "Through any number of migrations, at most one copy of a cell is owned or has fired.",
    needs=["fencing", "dedup"],
)
def one_life(without: Without) -> Induction:
    return Induction(wire.machine(without), wire.invariant, lambda s: s.lives <= 1)


@Tie
def the_oracle_under_migrations() -> None:
    wire.admits_the_oracle(Faults(migrations=2), Faults(duplicates=1, losses=1), Faults(partitions=1))


@refuted_by("one-message.json", "Without fencing, a cell comes to life only once.")
def an_unfenced_owner_fires_twice(net: Path) -> None:
    assert ainet.explore(net, migrations=1).verdict == "ok"
    assert ainet.explore(net, migrations=1, fencing=False).verdict == "violation"
