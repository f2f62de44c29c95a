"""The state of a run: cells, the wires between their ports, and the packets between nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from ..ir.agents import EFFECT, Agent
from ..ir.costs import FREE, Cost, Policy, root_policy
from ..ir.isomorphism import Port
from ..ir.limits import Cutoff
from ..ir.program import DEFAULT_NODE, Body, Program, Template
from ..ir.values import Value
from .names import ROOT, child_name

INTERFACE = -1
"""The name of a pseudo-cell whose ports are the free ports, so that every wire has two ends."""

_NO_DATA: Mapping[str, Value] = {}


class Cell(Struct, eq=False, gc=False):
    """Copies of a net share their cells, so a cell never changes: moving it makes a new one."""

    name: int
    agent: Agent
    data: Mapping[str, Value]
    node: str  # its owner; while it is in flight, where it is going
    ports: Sequence[Port]
    origin: Template | None = None  # the line of the program that it comes from
    scopes: tuple[int, ...] = ()  # of an Effect, a Narrow or a Pending; outermost first
    hung: bool = False  # a Pending that will never answer
    in_doubt: bool = False  # a Pending whose node has crashed
    in_flight: bool = False
    sent: int = 0  # how many sequence numbers its wire has used
    label: str = ""  # the explorer's memo; no rule reads it


class Packet(Struct, frozen=True):
    """A cell on its way to a node. Its wire is named after the cell whose principal wire it is."""

    wire: int
    seq: int
    epoch: int
    destination: str
    payload: Cell
    lost: bool = False


class Answer(Struct, frozen=True):
    ok: bool
    value: Value
    performed: bool
    cost: Cost = FREE
    is_deadline: bool = False  # it is no outcome of the op, so it can end a call that has hung


HANG = Answer(False, "no answer", False)


class Account(Struct, frozen=True):
    """The state of a scope."""

    policy: Policy
    origin: Template | None = None
    cancelled: bool = False
    spent: Cost = FREE
    reserved: Cost = FREE


class Deed(Struct, frozen=True):
    """A call that was performed, and that must not be repeated or may have to be undone."""

    op: str
    input: Value
    origin: Template | None
    scopes: tuple[int, ...]
    undo_has_failed: bool = False


class Faults(NamedTuple):
    """How many of each a run may have."""

    duplicates: int = 0
    losses: int = 0
    partitions: int = 0
    migrations: int = 0
    crashes: int = 0

    def less(self, kind: str) -> Faults:
        return self._replace(**{kind: getattr(self, kind) - 1})


class Safeguards(NamedTuple):
    dedup: bool = True
    fencing: bool = True
    retransmission: bool = True


NO_FAULTS, ALL_SAFEGUARDS = Faults(), Safeguards()


class World(Struct, frozen=True):
    """What surrounds a net and does not change."""

    program: Program
    answers: Callable[[Net, Cell], Sequence[Answer]]  # how a Pending may end
    safeguards: Safeguards = ALL_SAFEGUARDS


class Net(Struct, eq=False):
    world: World
    cells: dict[int, Cell] = {}
    wires: dict[Port, Port] = {}  # each wire, from both ends
    packets: dict[int, tuple[Packet, ...]] = {}  # by wire; they may arrive in any order
    delivered: frozenset[tuple[int, int]] = frozenset()  # each (wire, seq) that may still arrive again
    epochs: Mapping[int, int] = {}  # the lease of each cell that has migrated
    second_copies: tuple[Packet, ...] = ()  # cells that came to life twice
    accounts: dict[int, Account] = {}  # by scope, which is named after its Watch
    deeds: tuple[Deed, ...] = ()  # a monitor: no rule reads them
    cut_off: frozenset[str] = frozenset()  # the nodes that a partition isolates
    faults_left: Faults = NO_FAULTS
    touched: list[int] = []  # cells that may have gained a transition; for schedulers to consume

    def copy(self) -> Net:
        return structs.replace(
            self,
            cells=self.cells.copy(),
            wires=self.wires.copy(),
            packets=self.packets.copy(),
            accounts=self.accounts.copy(),
            touched=[],
        )

    def names(self) -> Iterable[int]:
        """Of all that can be a subject: the cells, oldest first, and then the packets that outlive theirs."""
        return self.cells | self.packets if self.packets else self.cells

    def members(self) -> Iterator[Cell]:
        """The cells, oldest first, without the interface."""
        return (cell for cell in self.cells.values() if cell.name != INTERFACE)

    def facing(self, port: Port) -> Cell | None:
        """The cell that has a principal port at the other end of this port's wire."""
        name, index = self.wires[port]
        cell = self.cells[name]
        return cell if index < cell.agent.principal else None

    def arrived(self, port: Port) -> Cell | None:
        """The non-waiter that faces this port."""
        cell = self.facing(port)
        return cell if cell and not cell.agent.waiter else None

    def present(self, port: Port) -> Cell | None:
        """The cell that has arrived at this port and is on its node: nothing fires across nodes."""
        cell = self.arrived(port)
        return cell if cell and not cell.in_flight and cell.node == self.cells[port[0]].node else None

    def add(
        self,
        parent: int,
        place: int,
        agent: Agent,
        node: str,
        data: Mapping[str, Value] = _NO_DATA,
        origin: Template | None = None,
        scopes: tuple[int, ...] = (),
    ) -> Cell:
        """A new cell, whose ports are still to be linked."""
        name = child_name(parent, place)
        if name in self.cells:
            raise Cutoff("two cells have the same 64-bit name")
        ports = tuple([(name, index) for index in range(len(agent.ports))])
        cell = self.cells[name] = Cell(name, agent, data, node, ports, origin, scopes)
        if agent.waiter:
            self.touched.append(name)
        return cell

    def add_body(
        self,
        body: Body,
        data: Iterable[Mapping[str, Value]],
        boundary: Sequence[Cell],
        parent: int,
        node: str,
    ) -> None:
        owners = [cell.ports for cell in boundary]
        for place, (cell, values) in enumerate(zip(body.cells, data, strict=True)):
            at = node if cell.node is None else cell.node
            owners.append(self.add(parent, place, cell.agent, at, values, cell).ports)
        for (one, port), (other, other_port) in body.wiring:
            self.link(owners[one][port], owners[other][other_port])

    def remove(self, *cells: Cell) -> None:
        """Take cells out. Their wires stay, each to be taken over by one `link` or dropped by `cut`."""
        for cell in cells:
            del self.cells[cell.name]

    def cut(self, port: Port) -> None:
        del self.wires[self.wires.pop(port)]

    def remove_pair(self, cell: Cell, other: Cell) -> None:
        self.remove(cell, other)
        self.cut(cell.ports[0])

    def link(self, one: Port, other: Port) -> None:
        """Wire two ports together. A port of a removed cell stands for the far end of its wire."""
        cells, wires = self.cells, self.wires
        if one[0] not in cells:
            one = wires.pop(one)
            if one == other:  # a wire closed on itself vanishes
                del wires[other]
                return
        if other[0] not in cells:
            other = wires.pop(other)
        wires[one], wires[other] = other, one
        first, second = cells.get(one[0]), cells.get(other[0])
        if first and second and one[1] < first.agent.principal and other[1] < second.agent.principal:
            self.touched += (one[0], other[0])

    def replace(self, cell: Cell) -> None:
        """Put the cell in the place of the one of its name."""
        cell.label = ""
        self.cells[cell.name] = cell
        self.touched += (cell.name, *(self.wires[port][0] for port in cell.ports[: cell.agent.principal]))


def empty_net(world: World) -> Net:
    """Just the free ports, still to be linked."""
    free = world.program.document.net.free
    ports = [(INTERFACE, index) for index in range(len(free))]
    return Net(
        world, {INTERFACE: Cell(INTERFACE, Agent("", free, principal=0), _NO_DATA, DEFAULT_NODE, ports)}
    )


def initial_net(world: World, faults: Faults = NO_FAULTS) -> Net:
    net, body = empty_net(world), world.program.net
    net.faults_left = faults
    net.add_body(body, (cell.data for cell in body.cells), [net.cells[INTERFACE]], ROOT, DEFAULT_NODE)
    if policy := root_policy(world.program.document.net.budget):
        net.accounts[ROOT] = Account(policy)
        for cell in net.members():
            cell.scopes = (ROOT,) if cell.agent is EFFECT else ()
    return net
