"""What can be seen of a run from outside: its calls, and how it ends."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from ...ir.agents import PENDING
from ...ir.results import FAULTS, Status
from ...ir.terms import read_back
from ...ir.values import digest, token
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.simulation import outcomes_without_value
from ...oracle.snapshot import snapshot
from ...oracle.status import outcome_status
from ...oracle.transition import Transition

Kind: TypeAlias = Literal["starts", "answers", "fails", "cancelled", "hangs", "ends", "sticks", "diverges"]

_KINDS: dict[str, Kind] = {
    "EFF-REQ": "starts",
    "EFF-DONE": "answers",
    "EFF-FAIL": "fails",
    "EFF-HANG": "hangs",
    **dict.fromkeys(["EFF-CANCEL", "EFF-CANCEL/scope", "EFF-CANCEL/late"], "cancelled"),
}


class Observation(Struct, frozen=True, eq=False, omit_defaults=True):
    """An event of a call; or, as the last of a run, that it ends, sticks, or goes on silently for ever."""

    kind: Kind
    op: str | UnsetType = UNSET
    input: Any = UNSET
    value: Any = UNSET  # the answer, or the reason of a failure
    performed: bool = False  # although no answer came
    status: Status | UnsetType = UNSET
    ports: dict[str, str] | UnsetType = UNSET
    shape: str | UnsetType = UNSET  # a digest of the cells and wires that the free ports hold

    @property
    def key(self) -> tuple[object, ...]:
        """Values go by their tokens, since Python takes `true` for 1."""
        values = (token(each) for each in (self.input, self.value) if each is not UNSET)
        return self.kind, self.op, *values, self.performed, self.status, self.shape

    @property
    def is_last(self) -> bool:
        return self.op is UNSET


DIVERGES, STICKS = Observation("diverges"), Observation("sticks")


def is_visible(transition: Transition) -> bool:
    return transition.rule in _KINDS


def event_of(transition: Transition) -> Observation:
    """For a visible transition."""
    kind, answer = _KINDS[transition.rule], transition.answer
    call = transition.call
    value = answer.value if answer and kind != "cancelled" else UNSET
    performed = answer is not None and answer.performed and kind != "answers"
    return Observation(kind, str(call["op"]), call["input"], value, performed)


def last_observations(net: Net, *, is_outcome: bool) -> list[Observation]:
    """A call's outcome with no value gives no transition, so only the state shows that fault."""
    calls = (cell for cell in net.members() if cell.agent is PENDING)
    sticks = any(outcomes_without_value(net.world.program, call) for call in calls)
    return [STICKS] * sticks + ([ending_of(net)] if is_outcome else [])


def ending_of(net: Net) -> Observation:
    """For an outcome."""
    status = outcome_status(net).status
    assert status != "violation"
    shape = _shape(net, only_values=status in FAULTS)
    return Observation("ends", status=status, ports=read_back(snapshot(net), None), shape=shape)


def _shape(net: Net, *, only_values: bool) -> str:
    """All that is wired to the free ports, which go by name; or just the trees that hang from them."""
    free = net.world.program.document.net.free
    ports = sorted(net.cells[INTERFACE].ports, key=lambda port: free[port[1]])
    numbers: dict[int, int] = {}
    labels = []
    for port in ports:
        name = net.wires[port][0]
        if name != INTERFACE and name not in numbers and (not only_values or net.arrived(port)):
            numbers[name] = len(numbers)
            labels.append(_label(net.cells[name]))
            ports += net.cells[name].ports
    far_ends = [
        free[index] if name == INTERFACE else (numbers[name], index) if name in numbers else None
        for name, index in map(net.wires.__getitem__, ports)
    ]
    return digest(repr((sorted(free), labels, far_ends)))


def _label(cell: Cell) -> tuple[object, ...]:
    """Fields go by name, since two programs may declare them differently."""
    return cell.agent.name, len(cell.ports), sorted((name, token(each)) for name, each in cell.data.items())
