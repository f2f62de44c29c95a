"""When two states, or two outcomes, are the same. Causal names and job ids are part of neither."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

from ..ir.agents import PENDING, REQUEST, SCOPE, WATCH
from ..ir.costs import Policy
from ..ir.expressions import Expression
from ..ir.isomorphism import canonical_key, canonical_order
from ..ir.program import Program
from ..ir.values import RecordValue, digest, token
from ..oracle.distribution import is_duplicate, is_stale
from ..oracle.ledger import exposed, is_cancelled
from ..oracle.monitors import repeated
from ..oracle.net import INTERFACE, Account, Cell, Net

_NO_POLICY = Policy()


def state_key(net: Net) -> bytes:
    """Isomorphism that keeps nodes, scopes, the packets on the way, and the faults still allowed."""
    label, rest = _labels(net)
    return canonical_key(net.cells, net.wires, INTERFACE, label) + rest


def canonical_numbers(net: Net) -> dict[int, int]:
    """By name. Cells of one number, in two states of one key, correspond under an isomorphism."""
    order = canonical_order(net.cells, net.wires, INTERFACE, _labels(net)[0])
    return {name: number for number, name in enumerate(order)}


def outcome_key(net: Net) -> bytes:
    """Isomorphism, wherever the cells are."""
    return canonical_key(net.cells, net.wires, INTERFACE, unplaced)


def named_key(net: Net) -> bytes:
    """Isomorphism that keeps causal names too, and so every job id to come."""
    label, ledger = _with_scopes(net)
    return canonical_key(net.cells, net.wires, INTERFACE, lambda cell: f"{cell.name}{label(cell)}") + ledger


def _labels(net: Net) -> tuple[Callable[[Cell], str], bytes]:
    """For the cells, and for all that is in no cell."""
    label, ledger = _with_scopes(net)
    if not (net.packets or any(net.faults_left) or net.cut_off or net.second_copies):
        return label, ledger
    orphans = sorted(packets_text(net, wire) for wire in net.packets if wire not in net.cells)
    network = repr((orphans, *net.faults_left, sorted(net.cut_off), len(net.second_copies)))
    return lambda cell: label(cell) + packets_text(net, cell.name), ledger + network.encode()


def _with_scopes(net: Net) -> tuple[Callable[[Cell], str], bytes]:
    """Labels that say which cells share a scope, and the state of the scopes that can still matter.

    Scopes that look alike are numbered by age, so two isomorphic states may be told apart. No two others
    are confused.
    """
    lines_matter = _may_repeat_deeds(net.world.program)
    if not (net.accounts or net.deeds or lines_matter):
        return placed, b""
    held = {scope for cell in net.cells.values() for scope in cell.scopes}
    states = {
        scope: _account_state(account)
        for scope, account in net.accounts.items()
        if scope in net.cells or (scope in held and (account.cancelled or account.policy != _NO_POLICY))
    }
    order = sorted(states, key=states.__getitem__)
    numbers = {scope: number for number, scope in enumerate(order)}

    def numbered(scopes: Iterable[int]) -> list[int]:
        return [numbers[scope] for scope in scopes if scope in numbers]

    def label(cell: Cell) -> str:
        if cell.agent is WATCH:
            return f"{placed(cell)}{numbers[cell.name]}"
        if lines_matter and cell.agent in (REQUEST, PENDING):
            return f"{placed(cell)}{numbered(cell.scopes)}{cell.origin and cell.origin.path}"
        return f"{placed(cell)}{numbered(cell.scopes)}" if cell.scopes else cell.label or placed(cell)

    deeds = _deed_states(net, held, numbered)
    return label, digest(repr(([states[scope] for scope in order], deeds, bool(repeated(net))))).encode()


def _deed_states(net: Net, held: set[int], numbered: Callable[[Iterable[int]], list[int]]) -> list[str]:
    """Of those that still matter. A compensation may take the latest of an op, so these keep their order."""
    program = net.world.program
    if not (_may_cancel_scopes(program) or _may_repeat_deeds(program)):  # then it matters only how many stand
        return sorted(deed.op for deed in net.deeds)
    found: list[tuple[str, int, str]] = []
    for deed in net.deeds:
        is_retried = any(scope in held and net.accounts[scope].policy.retries for scope in deed.scopes)
        if is_retried or deed.op in program.undone_ops:  # a later undo may take one whose undo has failed
            call = deed.op, token(deed.input), deed.origin and deed.origin.path
            scopes = numbered(deed.scopes), numbered(exposed(net, deed.scopes))
            state = repr((call, scopes, is_cancelled(net, deed.scopes), deed.undo_has_failed))
            found.append((deed.op, len(found) if deed.op in program.undone_ops else 0, state))
    return [state for _, _, state in sorted(found)]


@lru_cache(maxsize=16)
def _may_cancel_scopes(program: Program) -> bool:
    written = program.written_agents
    return SCOPE in written and any(agent.name in ("Cancel", "Select") for agent in written)


@lru_cache(maxsize=16)
def _may_repeat_deeds(program: Program) -> bool:
    """Then the monitor asks which line has made a call, and a Request may be older than the scope."""
    bodies = [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]
    policies = (cell.data["policy"] for body in bodies for cell in body.cells if cell.agent is SCOPE)
    return bool(program.unrepeatable_ops) and any(map(_may_have_retries, policies))


def _may_have_retries(policy: Expression) -> bool:
    """It is a value in the initial net. One that a rule computes may be any."""
    fields = policy.get("record") if isinstance(policy, dict) else policy
    return not isinstance(fields, dict | RecordValue) or "retries" in fields


def _account_state(account: Account) -> str:
    """What is reserved follows from the calls under way."""
    limited = zip(account.policy[:2], account.spent, strict=False)
    spent = [token(amount) for limit, amount in limited if limit is not None and limit != math.inf]
    return repr((account.origin and account.origin.path, account.cancelled, spent, *account.policy))


def unplaced(cell: Cell) -> str:
    return f"{cell.agent.name!r}{len(cell.ports)} {' '.join(map(token, cell.data.values()))}"


def placed(cell: Cell) -> str:
    if not cell.label:
        marks = ">" * cell.in_flight + "!" * cell.hung + "?" * cell.in_doubt
        cell.label = f"{unplaced(cell)} {cell.node!r}{marks}"
    return cell.label


def packets_text(net: Net, wire: int) -> str:
    """What a receiver can tell of them. The numbers themselves grow without end, and are left out."""
    packets = net.packets.get(wire, ())
    numbers = [packet.seq for packet in packets]
    source_matters = net.cut_off or net.faults_left.partitions or net.faults_left.crashes
    seen = [
        (
            numbers.index(packet.seq),
            packet.payload.node if source_matters else "",
            packet.destination,
            packet.lost,
            is_duplicate(net, packet),
            is_stale(net, packet),
        )
        for packet in packets
    ]
    return repr(seen)
