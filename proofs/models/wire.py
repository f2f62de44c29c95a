"""One cell and the packets of its wire, as oracle/distribution.py treats them.

A lost packet still counts among the `copies`, since it will be sent again. Any copy may arrive next.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import z3
from z3 import And, If, Implies, Not, Store

from ainet.testing.build import cell, program
from ainet_semantics.oracle.net import Faults, Net
from ainet_semantics.oracle.transition import Transition

from ..method.graphs import graph, start
from ..method.results import Without
from ..method.solving import Machine, State, Steps, Term, Values, values

_INT, _BOOL = z3.IntSort(), z3.BoolSort()
_VARIABLES = {
    "sent": _INT,
    "epoch": _INT,
    "in_flight": _BOOL,
    "consumed": _BOOL,
    "lives": _INT,  # how many copies of the cell a node owns, or has consumed
    "copies": z3.ArraySort(_INT, _INT),  # these three are by seq
    "epoch_of": z3.ArraySort(_INT, _INT),
    "delivered": z3.ArraySort(_INT, _BOOL),
    # The rest record history, and no guard reads them.
    "departures": _INT,
    "injections": _INT,
    "latest": _INT,  # the seq that was last injected
    "in_order": _BOOL,
}


def machine(without: Without) -> Machine:
    return Machine(_VARIABLES, {"seq": _INT}, _initial, lambda s: _steps(s, without))


def _initial(s: State) -> Term:
    return And(
        *(each == 0 for each in (s.sent, s.epoch, s.departures, s.injections)),
        *(each == z3.K(_INT, 0) for each in (s.copies, s.epoch_of)),
        s.delivered == z3.K(_INT, False),
        Not(s.in_flight),
        Not(s.consumed),
        s.lives == 1,
        s.latest == -1,
        s.in_order,
    )


def _steps(s: State, without: Without) -> Steps:
    owned = And(Not(s.in_flight), Not(s.consumed))
    exists, more = s.copies[s.seq] > 0, s.copies[s.seq] > 1
    repeat = And(without != "dedup", s.delivered[s.seq])
    stale = And(without != "fencing", s.epoch_of[s.seq] < s.epoch)
    post = {
        "sent": s.sent + 1,
        "copies": Store(s.copies, s.sent, 1),
        "epoch_of": Store(s.epoch_of, s.sent, s.epoch),
    }
    drop = {"copies": Store(s.copies, s.seq, s.copies[s.seq] - 1)}
    take = drop | {
        "delivered": Store(s.delivered, s.seq, more),
        "epoch_of": Store(s.epoch_of, s.seq, If(more, s.epoch_of[s.seq], 0)),
    }
    inject = {
        "in_flight": False,
        "lives": s.lives + 1,
        "injections": s.injections + 1,
        "latest": s.seq,
        "in_order": And(s.in_order, s.seq > s.latest),
    }
    leave = {"in_flight": True, "lives": s.lives - 1, "departures": s.departures + 1}
    return {
        "REMOTE": (owned, post | leave),
        "REMOTE/resend": (exists, {"copies": Store(s.copies, s.seq, s.copies[s.seq] + 1)}),
        "REMOTE/lose": (exists, drop if without == "retransmission" else {}),
        "REMOTE/retransmit": (exists, {}),
        "RECV/unreachable": (exists, drop if without == "retransmission" else {}),
        "RECV": (And(exists, Not(repeat), Not(stale)), take | inject),
        "RECV/duplicate": (And(exists, repeat), take),
        "RECV/fenced": (And(exists, Not(repeat), stale), take),
        "MIGRATE": (owned, post | {"epoch": s.epoch + 1}),
        "consume": (owned, {"consumed": True}),
        "elsewhere": (True, {}),
    }


def would_be_injected(s: State, seq: Term) -> Term:
    return And(s.copies[seq] > 0, Not(s.delivered[seq]), s.epoch_of[seq] >= s.epoch)


def invariant(s: State) -> Term:
    """Just one seq would be injected while the cell is in flight, and none at any other time."""
    seq, away = z3.Int("any seq"), If(s.in_flight, 1, 0)
    of_each = And(
        would_be_injected(s, seq) == And(s.in_flight, seq == s.sent - 1),
        Implies(s.copies[seq] > 0, And(seq < s.sent, s.epoch_of[seq] <= s.epoch)),
        Implies(s.delivered[seq], s.copies[seq] > 0),
    )
    return And(
        z3.ForAll(seq, of_each),
        s.lives == 1 - away,
        s.injections == s.departures - away,
        s.latest < s.sent - away,
        s.in_order,
    )


def admits_the_oracle(*faults: Faults) -> None:
    """Each transition of two cells that meet across nodes, as each of the two sees it."""
    document = program(cell("Era w", at="a"), cell("Cancel w", at="b"), free="")
    starts, moves = [], []
    for each in faults:
        states = graph(start(document, each))
        for name in [member.name for member in states.states[0].members()]:
            seen = {net: _abstract(net, name) for net in states.states}
            starts.append(seen[states.states[0]])
            for net, transition, later in states.steps():
                step, arguments = _step(transition, name, later)
                moves.append((step, seen[net] + arguments, seen[later]))
    machine(None).admits(starts, moves)


def _step(transition: Transition, name: int, later: Net) -> tuple[str, Values]:
    if transition.packet and transition.packet.wire == name:
        return transition.rule, values(seq=transition.packet.seq)
    consumed = transition.label == "STEP" and name not in later.cells
    return "consume" if consumed else "elsewhere", ()


def _abstract(net: Net, name: int) -> Values:
    held, packets = net.cells.get(name), net.packets.get(name, ())
    in_flight = bool(held and held.in_flight)
    counter: dict[str, Any] = {"sent": held.sent} if held else {}
    return values(
        **counter,
        epoch=net.epochs.get(name, 0),
        in_flight=in_flight,
        consumed=held is None,
        lives=(not in_flight) + sum(each.wire == name for each in net.second_copies),
        copies=tuple(sorted(Counter(each.seq for each in packets).items())),
        epoch_of=tuple(sorted({(each.seq, each.epoch) for each in packets})),
        delivered=tuple(sorted((seq, True) for wire, seq in net.delivered if wire == name)),
    )
