"""Between the oracle's nets and graphs of labels."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from msgspec import structs

from ainet_semantics.explorer.identity import packets_text, placed
from ainet_semantics.ir.agents import AMB, ERA, PENDING, REQUEST
from ainet_semantics.ir.tables import Graph, Kind
from ainet_semantics.oracle.net import ALL_SAFEGUARDS, INTERFACE, Cell, Net, Packet, empty_net
from ainet_semantics.oracle.status import needs_all


class Piece(NamedTuple):
    """All that has one name: a cell, the packets on its wire, or both."""

    cell: Cell | None
    packets: tuple[Packet, ...] = ()
    delivered: tuple[int, ...] = ()
    epoch: int = 0


class Labels:
    """Each is a number from 1, with the first piece or ledger that had it. `on_new` is told of it."""

    def __init__(self, start: Net, on_new: Callable[[Kind, int], None], *, symmetry: bool) -> None:
        self.samples: list[Piece | Net] = [Piece(None)]
        self.texts: list[str] = []  # of each label, for a checkpoint
        self._start, self._on_new, self._symmetry = start, on_new, symmetry
        self._numbers: dict[object, int] = {}
        self._classes: dict[object, int] = {}
        self._ledgers: dict[object, int] = {}

    def of_name(self, net: Net, name: int, *, may_add: bool = True) -> int:
        cell, packets = net.cells.get(name), net.packets.get(name, ())
        key = (
            cell and (placed(cell), cell.scopes, name == INTERFACE),
            packets_text(net, name) if packets else "",
        )
        if key not in self._numbers and may_add:
            delivered = tuple(seq for wire, seq in net.delivered if wire == name)
            kind = self._kind(cell, bool(packets))
            # A waiter with several inputs asks only where a cell is, unless it is Era, which it may remove.
            like = key if not cell or cell.agent is ERA else (cell.node, cell.in_flight)
            self._add(key, Piece(cell, packets, delivered, net.epochs.get(name, 0)), kind, like)
        return self._numbers.get(key, 0)

    def of_ledger(self, net: Net, *, may_add: bool = True) -> int:
        quick = net.faults_left, len(net.second_copies), *net.accounts.values()
        if quick not in self._ledgers:
            bare = empty_net(net.world)
            bare.accounts, bare.faults_left, bare.second_copies = (
                net.accounts,
                net.faults_left,
                net.second_copies,
            )
            key = _ledger_key(bare)
            if key not in self._numbers:
                if not may_add:
                    return 0
                self._add(key, bare, Kind(0, 0, halts=bool(net.second_copies)), key[:2])
            self._ledgers[quick] = self._numbers[key]
        return self._ledgers[quick]

    def graph(self, net: Net, *, may_add: bool = True) -> Graph:
        """A label that is not known, and may not be added, is 0."""
        names = list(net.names())
        sizes = (len(net.cells[name].ports) if name in net.cells else 0 for name in names)
        first = dict(zip(names, accumulate(sizes, initial=0), strict=False))
        far_ends = (net.wires[port] for cell in net.cells.values() for port in cell.ports)
        labels = [self.of_name(net, name, may_add=may_add) for name in names]
        return Graph(
            labels, [first[name] + index for name, index in far_ends], self.of_ledger(net, may_add=may_add)
        )

    def net(self, graph: Graph) -> Net:
        net = self.bare(graph.ledger)
        ports = list(net.cells[INTERFACE].ports)
        for name, label in enumerate(graph.labels[1:]):
            ports += cell.ports if (cell := self.place(net, label, name)) else ()
        net.wires = dict(zip(ports, map(ports.__getitem__, graph.peers), strict=True))
        return net

    def bare(self, ledger: int) -> Net:
        sample = self.samples[ledger] if ledger else empty_net(self._start.world)
        assert isinstance(sample, Net)
        return sample.copy()

    def place(self, net: Net, label: int, name: int) -> Cell | None:
        """Put a piece into a net, with its ports still to be wired."""
        piece = self.samples[label]
        assert isinstance(piece, Piece)

        def renamed(cell: Cell) -> Cell:
            return structs.replace(cell, name=name, ports=[(name, index) for _, index in cell.ports])

        if piece.packets:
            payloads = {packet.payload: renamed(packet.payload) for packet in piece.packets}
            net.packets[name] = tuple(
                structs.replace(each, wire=name, payload=payloads[each.payload]) for each in piece.packets
            )
            net.delivered |= {(name, seq) for seq in piece.delivered}
            net.epochs = {**net.epochs, name: piece.epoch}
        if piece.cell:
            net.cells[name] = renamed(piece.cell)
        return net.cells.get(name)

    def _kind(self, cell: Cell | None, has_packets: bool) -> Kind:
        if cell is None:
            return Kind(0, 0, acts_alone=True, uses_ledger=True)
        agent, start = cell.agent, self._start
        may_fail = has_packets or bool(start.faults_left.migrations and agent.principal)
        # A state in which a cell has come to life twice is the last, so then every order counts.
        uses_ledger = (may_fail and any(start.faults_left)) or start.world.safeguards != ALL_SAFEGUARDS
        return Kind(
            len(cell.ports),
            agent.principal,
            is_waiter=agent.waiter,
            needs_all=needs_all(cell),
            acts_alone=may_fail or agent is PENDING,
            is_unordered=self._symmetry and agent is AMB,
            uses_ledger=uses_ledger or (bool(start.accounts) and agent in (REQUEST, PENDING)),
            is_in_scope=bool(cell.scopes),
        )

    def _add(self, key: object, sample: Piece | Net, kind: Kind, like: object) -> None:
        self._on_new(kind, self._classes.setdefault(like, len(self.samples)))
        self._numbers[key] = len(self.samples)
        self.samples.append(sample)
        self.texts.append(repr(key))


def _ledger_key(bare: Net) -> tuple[object, ...]:
    """What is reserved follows from the calls under way, but a site does not have them all."""
    accounts = (
        (spent, reserved)
        for account in bare.accounts.values()
        for limit, spent, reserved in zip(account.policy[:2], account.spent, account.reserved, strict=False)
        if limit is not None
    )
    return bare.faults_left, len(bare.second_copies), *accounts
