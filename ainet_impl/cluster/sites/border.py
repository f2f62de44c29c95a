"""Wires that leave a site, and the cells that cross by them.

One end of such a wire is an *export*: a slot that only waits. The other is a Ref, a cell that may be handed
from site to site. When a principal port meets the Ref, either its cell goes to the export's site, or the
wire is turned round, so that the other side can come. Since only the holder of the Ref acts, the two ends
never race. Two exports that are wired together forward.

All is done in an order that depends on the net alone, and not on how it was reduced, so that a replay
sends what was sent before.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from ainet_semantics.ir.agents import CANCEL, DUP, EFFECT, ERA, NARROW, PENDING, REQUEST, SCOPE, Agent
from ainet_semantics.ir.program import Program

from ...machine.cells import Cells
from ...rules.kinds import agent_named, name_of
from ...words import PORT, TAG_BITS, TAG_MASK, WAIT
from ..wires import messages
from ..wires.messages import Changed, Link, Outbox, Ref, Traveller, Travellers, Watching
from .births import LEAVE, Births

REF = Agent("ain.Ref", ("p",), ("index",))


class _Departure(NamedTuple):
    term: int
    agent: Agent
    by: Ref | None  # its principal wire; a newborn's is a slot of its stand-in


class Border:
    """`on_arrival` gets the name of a cell that has come, and that of its receiver if it is still there."""

    def __init__(
        self,
        births: Births,
        cells: Cells,
        here: int,
        outbox: Outbox,
        on_arrival: Callable[[int, int | None], None],
    ) -> None:
        self.exports: dict[int, int] = {}  # the slot of each number
        self.refs: dict[int, Ref] = {}  # by term
        self.crossings: list[tuple[int, int]] = []  # pairs with a Ref or a stand-in
        self.tags = {cells.kinds.of(REF).tag, cells.kinds.of(LEAVE).tag}
        self._program, self._meanings = births.program, births.meanings
        self._cells, self._heap, self._words = cells, cells.heap, cells.heap.words
        self._here, self._outbox, self._on_arrival = here, outbox, on_arrival
        self._numbers = count(len(self._program.net.wiring))  # those below are the initial net's wires
        self._indices = count()
        self._parked: dict[tuple[int, int], tuple[int, int]] = {}  # a waiter's input, and the Ref on it
        self._watched: dict[int, int] = {}  # for an export, the site that wants to hear of it

    def export(self, term: int, number: int | None = None) -> Ref:
        if term in self.refs:
            return self._taken(term)
        number = next(self._numbers) if number is None else number
        slot = self.exports[number] = self._heap.allocate(1)
        self._heap.link(slot << TAG_BITS | PORT, term)
        return Ref(self._here, number, messages.face_of(self._agent_at(term)))

    def link(self, one: int | Ref, other: int | Ref) -> None:
        """Each is a term, or the end of a wire that has come in a message."""
        freed: list[int] = []  # not before the link, as the two may be wired to each other
        self._heap.link(self._term(one, freed), self._term(other, freed))
        for slot in freed:
            self._heap.release(slot, 1)

    def take(self, message: Travellers | Link | Watching | Changed, sender: int) -> None:
        match message:
            case Travellers(cells):
                self._let_in(cells, sender)
            case Link(one, other):
                self.link(one, other)
            case Watching(number) if number in self.exports:
                self._watched[number] = sender
            case Changed(number) if (sender, number) in self._parked:
                port, term = self._parked.pop((sender, number))
                if port >> TAG_BITS in self._cells.waiters and self._words[port >> TAG_BITS] == term:
                    self.refs[term] = Ref(sender, number)
                    self.crossings.append((port, term))

    def cross(self) -> None:
        """Only when no other pair is left."""
        departures: defaultdict[int, list[_Departure]] = defaultdict(list)
        crossings, self.crossings = sorted(map(self._in_order, self.crossings)), []
        for _, one, other in crossings:
            if one not in self.refs:
                self._cells.drop(one, self._cells.kind(one))
                agent, site = self._meanings[self._cells.kind(other).agent]
                departures[site].append(_Departure(other, agent, None))
            elif other in self.refs:
                self._join(self._taken(one), self._taken(other))
            elif self._leaves(other, self.refs[one]):
                ref = self._taken(one)
                departures[ref.home].append(_Departure(other, self._cells.kind(other).agent, ref))
            else:
                self._stay(other, one)
        for site, leaving in departures.items():
            self._outbox[str(site)].append(Travellers(list(self._let_out(leaving))))
        for number, site in sorted(self._watched.items()):
            if self._words[self.exports[number]] & TAG_MASK != WAIT:
                del self._watched[number]
                self._outbox[str(site)].append(Changed(number))

    def _in_order(self, pair: tuple[int, int]) -> tuple[tuple[int, int], int, int]:
        """A key, and then the pair with its Ref or its Leave first."""
        if held := [((ref.home, ref.number), term) for term in pair if (ref := self.refs.get(term))]:
            key, first = min(held)
            return key, first, pair[first == pair[0]]
        leave, stand_in = pair if pair[0] & TAG_MASK in self.tags else pair[::-1]
        return (-1, self._cells.name(stand_in, self._cells.kind(stand_in))), leave, stand_in

    def _leaves(self, term: int, ref: Ref) -> bool:
        agent = self._agent_at(term)
        assert agent
        return (face := self._face(ref)) is not None and is_message(
            self._program, agent, self._here, face, ref.home
        )

    def _stay(self, term: int, held: int) -> None:
        """If neither side can move, the Ref must be with a waiter, as only that side will change."""
        ref, agent = self.refs[held], self._agent_at(term)
        face = self._face(ref)
        assert agent
        if not agent.waiter or not face or is_message(self._program, face, ref.home, agent, self._here):
            self._outbox[str(ref.home)].append(Link(self._taken(held), self.export(term)))
            return
        self._words[term >> TAG_BITS] = held
        if face.waiter:
            self._parked[ref.home, ref.number] = term, held
            self._outbox[str(ref.home)].append(Watching(ref.number))

    def _join(self, one: Ref, other: Ref) -> None:
        """Tell the side that has the more to learn."""
        faces = self._face(one), self._face(other)
        if faces[0] and not (
            faces[1] and is_message(self._program, faces[0], one.home, faces[1], other.home)
        ):
            one, other = other, one
        self._outbox[str(one.home)].append(Link(one, other))

    def _let_out(self, leaving: list[_Departure]) -> Iterator[Traveller]:
        cells = self._cells
        slots = [
            range(term >> TAG_BITS, (term >> TAG_BITS) + cells.kind(term).slots) for term, _, _ in leaving
        ]
        all_slots = {slot for each in slots for slot in each}
        inner: dict[int, int] = {}  # the number of each wire among them, by its lesser slot
        for (term, agent, by), own in zip(leaving, slots, strict=True):
            ports: list[Ref | int] = [by] if by else []
            for slot in own:
                far = self._words[slot]
                if far & TAG_MASK == PORT and far >> TAG_BITS in all_slots:
                    ports.append(inner.setdefault(min(slot, far >> TAG_BITS), len(inner)))
                else:
                    ports.append(self.export(far))
            kind = cells.kind(term)
            data = messages.pack(cells.values.decode_all(cells.fields(term, kind)[: kind.data]))
            yield Traveller(name_of(agent), cells.name(term, kind), data, ports, by is None)
        for term, _, _ in leaving:
            cells.drop(term, cells.kind(term))

    def _let_in(self, travellers: list[Traveller], sender: int) -> None:
        cells = self._cells
        inner: dict[int, int] = {}
        for each in travellers:
            agent, data = agent_named(self._program, each.agent), messages.unpack(each.data)
            kind = cells.kinds.of(agent)
            if len(data) != kind.data or len(each.ports) != len(agent.ports):
                raise ValueError(f"a {agent.name} has come with the wrong fields or ports")
            if not each.is_newborn and isinstance(by := each.ports[0], Ref):
                self._on_arrival(each.name, self._receiver(agent, sender, by))
            terms = cells.make(kind, list(map(cells.values.encode, data)), each.name)
            for term, end in zip(terms, each.ports, strict=True):
                if isinstance(end, Ref):
                    self.link(term, end)
                elif end in inner:
                    self._heap.link(inner.pop(end), term)
                else:
                    inner[end] = term

    def _receiver(self, agent: Agent, sender: int, by: Ref) -> int | None:
        term = self._words[self.exports[by.number]]
        receiver = None if term in self.refs else self._agent_at(term)
        if not receiver or not is_message(self._program, agent, sender, receiver, self._here):
            return None
        cells = self._cells
        return cells.waiters[term >> TAG_BITS].name if receiver.waiter else cells.name(term, cells.kind(term))

    def _agent_at(self, term: int) -> Agent | None:
        """Whose principal port it is."""
        if term & TAG_MASK == PORT:
            return None
        return (
            self._cells.waiters[term >> TAG_BITS] if term & TAG_MASK == WAIT else self._cells.kind(term)
        ).agent

    def _face(self, ref: Ref) -> Agent | None:
        return ref.face and agent_named(self._program, ref.face)

    def _term(self, end: int | Ref, freed: list[int]) -> int:
        if not isinstance(end, Ref):
            return end
        if end.home == self._here:
            self._watched.pop(end.number, None)
            freed.append(self.exports.pop(end.number))
            return self._words[freed[-1]]
        [term] = self._cells.build(REF, [next(self._indices)], 0, 0)
        self.refs[term] = end
        return term

    def _taken(self, term: int) -> Ref:
        self._heap.cells -= 1
        ref = self.refs.pop(term)
        self._parked.pop((ref.home, ref.number), None)
        return ref


def is_message(program: Program, agent: Agent, site: int, other: Agent, other_site: int) -> bool:
    """Whether it is the first of two cells that face each other that moves."""
    if agent.waiter or other.waiter:
        return not agent.waiter and (other is not PENDING or agent is CANCEL)
    return _claim(program, agent, site, other) > _claim(program, other, other_site, agent)


def _claim(program: Program, agent: Agent, site: int, other: Agent) -> tuple[bool, bool, bool, int]:
    serves_effect = other is EFFECT and agent in (ERA, DUP, SCOPE, NARROW)
    return (other, agent) in program.rules, agent is REQUEST, serves_effect, site
