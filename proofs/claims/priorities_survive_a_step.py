"""The lemmas behind ainet_types/deadlock/priorities.py, whose first lines explain tiers, times and groups."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import z3
from z3 import And, If, Implies, Not, Or

import ainet
from ainet.loading import ProgramLike
from ainet.testing import families
from ainet_semantics.ir.agents import Agent
from ainet_semantics.oracle.net import INTERFACE, Net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge
from ainet_types.deadlock import priorities
from ainet_types.deadlock.reach import Reach
from ainet_types.flow.analysis import analyse
from ainet_types.flow.rewrites import Rewrite
from ainet_types.solver import Solver

from ..method.graphs import graph, start
from ..method.results import Tie, Without, argued, refuted_by
from ..method.solving import Implication, Term, proved


class _Level(NamedTuple):
    tier: Term
    time: Term
    group: Term = 0  # only in a rule


class _Offset(NamedTuple):
    tier: Term
    time: Term
    far: Term


def _level(prefix: str, suffix: object = "") -> _Level:
    return _Level(*(z3.Real(f"{prefix}{part}{suffix}") for part in _Level._fields))


def _offset(name: str) -> _Offset:
    return _Offset(z3.Real(f"tier{name}"), z3.Real(f"time{name}"), z3.Bool(f"far{name}"))


def _fits(wire: _Level, cell: _Level, port: _Offset) -> Term:
    return And(wire.tier == cell.tier + port.tier, Or(port.far, wire.time == cell.time + port.time))


def _fits_a_new_cell(wire: _Level, cell: _Level, port: _Offset) -> Term:
    return And(_fits(wire, cell, port), Or(port.far, wire.group == cell.group))


def _fits_the_redex(wire: _Level, end: Term, port: _Offset) -> Term:
    """`end` numbers the wire ends of the rule, from 1."""
    return And(_fits(wire, _Level(0, 0), port), wire.group == If(port.far, end, 0))


def _rises(port: _Offset) -> Term:
    return Or(port.tier > 0, And(port.tier == 0, Not(port.far), port.time > 0))


@proved(
    "If a net and a rule have levels, so has the reduct: new cells fit their wires, and no old wire moves.",
    needs=["levels for each rule", "a group for each far wire"],
)
def step_lemma(without: Without) -> Implication:
    """For any end at a new cell, and any end at the redex. One placing serves all ends at once."""
    time_in_net, time_in_rule = (z3.Function(name, z3.RealSort(), z3.RealSort()) for name in ("net", "rule"))
    redex, cell, inner, outer, boundary = map(_level, ["redex", "cell", "inner", "outer", "boundary"])
    new_port, old_port, end = _offset("new"), _offset("old"), z3.Real("end")

    def placed(level: _Level) -> _Level:
        shift = If(level.group == 0, redex.time, time_in_net(level.group) - time_in_rule(level.group))
        return _Level(redex.tier + level.tier, level.time + shift)

    premises = [
        end >= 1,
        outer.time == time_in_net(end),
        boundary.time == time_in_rule(end),
        _fits(outer, redex, old_port),
    ]
    if without != "levels for each rule":
        group = 0 if without == "a group for each far wire" else end
        premises += [_fits_a_new_cell(inner, cell, new_port), _fits_the_redex(boundary, group, old_port)]
    stays = And(placed(boundary).tier == outer.tier, placed(boundary).time == outer.time)
    return Implication(premises, And(_fits(placed(inner), placed(cell), new_port), stays))


@proved("A chain of waiting cells rises strictly, so it never closes.", needs=["a rise at each awaited port"])
def no_wait_cycle(without: Without) -> Implication:
    first, last, waiting = map(_level, ["first", "last", "waiting"])
    port = _offset("awaited")

    def above(level: _Level) -> Term:
        return Or(level.tier > first.tier, And(level.tier == first.tier, level.time > first.time))

    so_far = Or(above(last), And(last.tier == first.tier, last.time == first.time))
    return Implication(
        [so_far, _fits(waiting, last, port), Implies(without is None, _rises(port))], above(waiting)
    )


sound = argued("A program that either deadlock check accepts never deadlocks, waiters included.")
undecidable = argued("Whether a program can deadlock is undecidable.")

_OffsetOf = Callable[[Agent, int], _Offset]


def _encoding(program: ProgramLike) -> tuple[bool, Term, list[Rewrite], _OffsetOf]:
    """The checker's verdict, its question to z3, and what the names in that stand for."""
    loaded, solver, offsets = ainet.load(program), Solver(), priorities._Offsets()
    reach = analyse(loaded, lambda coarse, allowance: Reach(loaded, coarse, allowance))
    assert reach
    rewrites = list(reach.fired.values())
    with patch.object(priorities, "_Offsets", return_value=offsets):
        accepted = priorities.prove(rewrites, reach, solver)

    def offset_of(agent: Agent, port: int) -> _Offset:
        name = offsets.of(agent, port)
        return _offset(name) if name else _Offset(0, 0, z3.BoolVal(False))

    [(_, script)] = solver.queries
    return accepted, And(*z3.parse_smt2_string(script)), rewrites, offset_of


def _premises(rewrite: Rewrite, prefix: str, offset_of: _OffsetOf) -> Iterator[Term]:
    agents, consumed = [*rewrite.consumed, *rewrite.made], len(rewrite.consumed)
    for number, ends in enumerate(rewrite.wiring, 1):
        if any(owner >= consumed and len(agents[owner].ports) == 1 for owner, _ in ends):
            continue  # a new cell with one port takes the level of its wire
        wire = _level(prefix, f"w{number}")
        for side, (owner, port) in enumerate(ends):
            offset = offset_of(agents[owner], port)
            if owner < consumed:
                yield _fits_the_redex(wire, 2 * number + side, offset)
            else:
                yield _fits_a_new_cell(wire, _level(prefix, owner), offset)


def _has_levels(net: Net, offset_of: _OffsetOf) -> Term:
    """What the offsets must satisfy for the net to have levels."""
    levels, fits = set(), []
    for cell in net.members():
        for port in cell.ports:
            wire, own = _level("wire", min(port, net.wires[port])), _level("cell", cell.name)
            levels |= {wire.tier, wire.time, own.tier, own.time}
            fits.append(_fits(wire, own, offset_of(cell.agent, port[1])))
    return z3.Tactic("qe")(z3.Exists(sorted(levels, key=str), And(*fits))).as_expr() if fits else True


def _awaited(net: Net) -> Iterator[tuple[Agent, int]]:
    """The ports at which a cell waits that others may wait for in turn."""
    for cell in net.members():
        name, port = net.wires[cell.ports[0]]
        if len(cell.ports) > 1 and name != INTERFACE and port:
            yield net.cells[name].agent, port


@Tie
def the_encoding_and_the_oracle() -> None:
    programs = [families.token_ring(3, hops=4), families.hops(2, messages=1), families.fibonacci(3)]
    for program in map(ainet.load, programs):  # once, since agents are compared by identity
        accepted, question, rewrites, offset_of = _encoding(program)
        assert accepted
        states = graph(start(program)).states
        awaited = dict.fromkeys(port for net in states for port in _awaited(net))
        premises = [_rises(offset_of(*port)) for port in awaited]
        for number, rewrite in enumerate(rewrites):
            premises += _premises(rewrite, f"r{number}", offset_of) if rewrite.consumed else ()
        premises += (_has_levels(net, offset_of) for net in states)
        Implication([question], And(*premises)).establish()


@refuted_by("late-vicious-circle.json", "A net with no wait cycle never gets one.")
def a_circle_may_come_late(net: Path) -> None:
    first = start(net)
    assert judge(first, enabled(first)) is None
    assert ainet.explore(net).verdict == "deadlock"
    assert not _encoding(net)[0]
