"""The engine of one location. It takes no decision, so its packets alone fix what it does."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Any

from ainet_semantics.ir.agents import EFFECT, REQUEST, Agent
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.program import DEFAULT_NODE, End, Program

from ...engine import MAX_RESULT_CELLS, Engine
from ...machine.accounts import Accounts
from ...machine.cells import Cells, Waiter
from ...machine.readback import Readback
from ...machine.waiting import Waiting
from ...rules.kinds import name_of
from ...words import PORT, TAG_BITS, TAG_MASK, WAIT
from ..endings import Ending, Remnant, Step, free_wire, remote_wire
from ..placement import locations
from ..wires import messages
from ..wires.messages import HUB, Outbox, Packet, Ref
from .births import Births
from .border import REF, Border, is_message

_SLICE = 0.02  # seconds, between which its node may do other work


class _Waiting(Waiting):
    def __init__(
        self, cells: Cells, accounts: Accounts, count_step: Callable[[], None], note: Callable[[int], None]
    ) -> None:
        super().__init__(cells, accounts, count_step)
        self._note = note

    def ask(self, asking: Waiter) -> None:
        self.queue(asking)

    def fire_ready(self) -> None:
        for waiter in self._ready:
            self._note(waiter.name)
        super().fire_ready()


class Site(Engine):
    def __init__(self, program: Program, index: int, *, is_traced: bool = False, **bounds: Any) -> None:
        births = Births(program, locations(program)[index])
        if is_traced:
            bounds["warm_up"] = sys.maxsize  # machine code tells of no step
        super().__init__(births.program, **bounds)
        self.cells.kinds.name_all_but(REF)  # any cell may be the cause of one that leaves
        self.waiting = _Waiting(self.cells, self.accounts, self._count_step, self._note_step)
        self.outbox, self.clock = Outbox(), 0
        self._index, self._locations, self._is_traced = index, locations(program), is_traced
        self._border = Border(births, self.cells, index, self.outbox, self._note_arrival)
        self._known: dict[int, Waiter] = {}  # to the hub, by name
        self._free: dict[int, int] = {}  # the slot of each free port that is here
        self._steps: list[Step] = []
        self._ending: Ending | None = None
        self.accounts.policies.clear()
        self.load()

    def load(self) -> None:
        """A free port is with the cell that it is wired to."""
        net = self.program.net
        owners = {}
        for place, cell in enumerate(net.cells):
            if self._site_of(place + 1) == self._index:
                scopes = [self.accounts.outermost] if cell.agent is EFFECT else []
                owners[place + 1] = self.cells.build(cell.agent, [*cell.data.values(), *scopes], 0, place)

        def term(end: End) -> int:
            if end[0]:
                return owners[end[0]][end[1]]
            self._free[end[1]] = self._interface + end[1]
            return self._free[end[1]] << TAG_BITS | PORT

        for number, (one, other) in enumerate(net.wiring):
            sites = self._site_of(one[0] or other[0]), self._site_of(other[0] or one[0])
            if sites == (self._index, self._index):
                self._heap.link(term(one), term(other))
            elif self._index in sites:
                kept, held = (other, one) if self._holds_ref(one, other) else (one, other)
                if self._site_of(kept[0]) == self._index:
                    self._border.export(term(kept), number)
                else:
                    ref = Ref(self._site_of(kept[0]), number, messages.face_of(self._face(kept)))
                    self._border.link(term(held), ref)

    def take(self, packets: Sequence[Packet]) -> Iterator[None]:
        """It is at rest, with its outbox filled, when this has been gone through."""
        self.clock = 1 + max(self.clock, *(packet.clock for packet in packets))
        for packet in packets:
            for message in packet.messages:
                match message:
                    case messages.Travellers() | messages.Link() | messages.Watching() | messages.Changed():
                        self._border.take(message, int(packet.wire[0]))
                    case messages.Admit() | messages.End() | messages.Decide() | messages.CancelScope():
                        if self._heap.pairs or self._border.crossings:
                            yield from self._come_to_rest()
                        self._carry_out_decision(message)
        yield from self._come_to_rest()

    def ending(self) -> Ending:
        """Once the whole net is at rest for good."""
        if self._heap.cells > MAX_RESULT_CELLS:
            raise Cutoff(f"the result has more than {MAX_RESULT_CELLS:,} cells")
        self._ending = self._ending or Ending(*self._read_back(), self._steps)
        return self._ending

    def _come_to_rest(self) -> Iterator[None]:
        while not self._reduce(monotonic() + _SLICE):
            yield
        self._border.cross()
        self._report()

    def _report(self) -> None:
        for scope, policy in sorted(self.accounts.policies.items()):
            self.outbox[HUB].append(messages.Opened(scope, messages.pack(policy)))
        self.accounts.policies.clear()
        for waiter in sorted(self.waiting.undecided, key=lambda each: each.name):
            waiter.queued = False
            if waiter.agent is REQUEST:
                request, _ = self.waiting.asking[waiter]
                name = self.cells.name(request, self.cells.kind(request))
                data = messages.pack(waiter.data)
                self.outbox[HUB].append(messages.Asking(waiter.name, data, list(waiter.scopes), name))
            else:
                agent, is_first = name_of(waiter.agent), waiter.name not in self._known
                self.outbox[HUB].append(
                    messages.Arrived(agent, waiter.name, sorted(waiter.arrived), is_first)
                )
            self._known[waiter.name] = waiter
        self.waiting.undecided.clear()

    def _carry_out_decision(self, decision: messages.Decision) -> None:
        waiter = self._known.pop(decision.waiter)
        match decision:
            case messages.Admit(_, verdict):
                if pending := self.waiting.rewrite_request(waiter, verdict):
                    self._known[pending.name] = pending
            case messages.End(_, end, value, takes_cancel):
                call = Call("", "", None, end, *messages.unpack(value))
                self.waiting.rewrite_call(waiter, call, takes_cancel=takes_cancel)
            case messages.Decide(_, winner):
                self.waiting.decide(waiter, winner)
            case messages.CancelScope():
                self.waiting.rewrite_watch(waiter)

    def _fire_last(self, pairs: list[tuple[int, int]]) -> None:
        one, other = pairs[-1]
        tags = one & TAG_MASK, other & TAG_MASK
        if not self._border.tags.isdisjoint(tags):
            self._border.crossings.append(pairs.pop())
        elif not self._is_traced or WAIT in tags:
            super()._fire_last(pairs)
        else:
            before, name = self.interactions, self.cells.name(one, self.cells.kind(one))
            super()._fire_last(pairs)
            if self.interactions > before:
                self._note_step(name)

    def _note_step(self, name: int) -> None:
        if self._is_traced:
            self._steps.append(Step(self.clock, "STEP", name))

    def _note_arrival(self, name: int, receiver: int | None) -> None:
        if self._is_traced:
            self._steps.append(Step(self.clock, "RECV", name, receiver))

    def _site_of(self, owner: int) -> int:
        """A wire between two free ports is at the first site."""
        node = self.program.net.cells[owner - 1].node if owner else self._locations[0]
        return self._locations.index(DEFAULT_NODE if node is None else node)

    def _face(self, end: End) -> Agent | None:
        agent = self.program.net.cells[end[0] - 1].agent
        return agent if end[1] < agent.principal else None

    def _holds_ref(self, one: End, other: End) -> bool:
        """Best the side that will move, or that has yet to make what will."""
        agent, partner = self._face(one), self._face(other)
        sites = self._site_of(one[0]), self._site_of(other[0])
        return not agent or bool(partner and is_message(self.program, agent, sites[0], partner, sites[1]))

    def _read_back(self) -> tuple[list[Remnant], list[tuple[str, str]]]:
        ends = {free_wire(port): slot for port, slot in self._free.items()}
        ends |= {remote_wire(self._index, number): slot for number, slot in self._border.exports.items()}
        interface = self._heap.allocate(len(ends)) if ends else 0
        for new, old in enumerate(ends.values(), interface):
            self._heap.link(new << TAG_BITS | PORT, self._heap.words[old])
            self._heap.words[old] = 0
        net = Readback(self.cells, list(ends)).net(interface, self._stuck)
        refs = {term >> TAG_BITS: ref for term, ref in self._border.refs.items()}

        def wire(name: str) -> str:
            return name if name in ends else f"{self._index} {name}"

        cells, links = [], list(net.links)
        for cell in net.cells:
            if cell.agent == REF.name:
                ref = refs[cell.data["index"]]
                links.append((wire(cell.ports[0]), remote_wire(ref.home, ref.number)))
            else:
                data = messages.pack(list(cell.data.values()))
                cells.append(Remnant(cell.agent, list(map(wire, cell.ports)), data))
        return cells, links
