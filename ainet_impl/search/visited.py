"""The canonical digest of the net, the set of those seen, and the states that wait as bytes."""

from __future__ import annotations

from ..native.translation import Bytes, Ints, Words, mix
from .rewriting import IN_SCOPE, LOW_HALF, NEEDS_ROOM, ODD_ONE, ODD_OTHER, UNORDERED, Rewriting

TOO_MANY_STATES = 4
# So that a label, the number of a cell and that of a port fit in one word of a digest.
MOST_LABELS, MOST_PORTS = 2**19, 2**22
_DIGEST = 2**62 - 1
_SEED_ONE, _SEED_OTHER = 0x243F6A8885A308D3, 0x13198A2E03707344


class Visited(Rewriting):
    met: Words  # by cell: numbers that rise from walk to walk, so nothing has to be cleared
    order: Ints
    members: Ints
    tally: Ints  # by label, and zero between uses
    next_number: int
    walked: int
    kinds_met: int
    one: int  # these two are the digest
    other: int

    table: Words  # two words a slot: 93 bits of digest, and the number of a state, counted from 1
    old_table: Words
    table_slots: int
    parent: Ints
    states: int
    state_room: int
    most_states: int

    asleep: Bytes  # by cell: its moves lead only where those of an earlier state do
    contested: int  # USES_LEDGER, if the move just made does
    queue: Bytes  # each state starts with its length, in four bytes
    read_at: int
    hand_at: int  # the states before it are in batches
    write_at: int
    queue_room: int

    def walk(self, start: int) -> None:
        """Breadth first. Ports are ordered, so that numbers a component in only one way."""
        base, count, done = self.next_number, 1, 0
        one, other, kinds = _SEED_ONE, _SEED_OTHER, 0
        self.order[0], self.met[start] = start, base
        while done < count:
            cell = self.order[done]
            done += 1
            label, first = self.label[cell], self.first[cell]
            kinds |= self.kind[label]
            word, swap = label << 44, self.kind[label] & UNORDERED and self.is_second_first(first, base)
            for index in range(self.size[label]):
                far = self.peer[first + (index ^ swap if index < 2 else index)]
                neighbour = self.owner[far]
                number = self.met[neighbour] - base
                if number < 0:
                    number = count
                    self.met[neighbour], self.order[count] = base + count, neighbour
                    count += 1
                word |= number << 22 | self.role[far]
                one, other, word = mix(one ^ word, ODD_ONE), mix(other ^ word, ODD_OTHER), 0
            if not self.size[label]:
                one, other = mix(one ^ word, ODD_ONE), mix(other ^ word, ODD_OTHER)
        self.next_number, self.walked, self.one, self.other = base + count, count, one, other
        self.kinds_met |= kinds
        self.work += 3 * count

    def is_second_first(self, port: int, base: int) -> int:
        """Of two inputs with no order. A tie may keep two such states apart, but never confuses others."""
        return self.rank(self.peer[port + 1], base) < self.rank(self.peer[port], base)

    def rank(self, port: int, base: int) -> int:
        cell = self.owner[port]
        number = self.met[cell] - base
        return (number if number >= 0 else MOST_PORTS + self.label[cell]) << 32 | self.role[port]

    def digest(self) -> None:
        """Islands have no order, so their digests are summed."""
        since, self.kinds_met = self.next_number, 0
        self.walk(0)
        one, other, left, cell = self.one & _DIGEST, self.other & _DIGEST, self.live - self.walked, 0
        while left:
            cell += 1
            if self.label[cell] and self.met[cell] < since:
                self.digest_island(cell)
                left -= self.walked
                one, other = (one + self.one) & _DIGEST, (other + self.other) & _DIGEST
        ledger = self.ledger if self.kinds_met & IN_SCOPE else self.arrives_as[self.ledger]
        self.one, self.other = mix(one ^ ledger, ODD_OTHER) & _DIGEST, mix(other ^ ledger, ODD_ONE) & _DIGEST

    def digest_island(self, start: int) -> None:
        """The least of the walks from the cells with its rarest label."""
        self.walk(start)
        count, rarest, one, other = self.walked, self.label[start], self.one, self.other
        for index in range(count):
            self.members[index] = self.order[index]
            self.tally[self.label[self.order[index]]] += 1
        for index in range(count):
            label = self.label[self.members[index]]
            if self.tally[label] << 32 | label < self.tally[rarest] << 32 | rarest:
                rarest = label
        has_one = self.label[start] == rarest
        for index in range(count):
            label = self.label[self.members[index]]
            self.tally[label] = 0
            if index and label == rarest:
                self.walk(self.members[index])
                if not has_one or self.one < one:
                    one, other, has_one = self.one, self.other, True
        self.one, self.other = one, other

    def home_of(self, one: int) -> int:
        return ((one >> 31) * self.table_slots) >> 31

    def slot_of(self, one: int, check: int) -> int:
        slot = self.home_of(one)
        while self.table[2 * slot + 1] and (
            self.table[2 * slot] != one or self.table[2 * slot + 1] >> 32 != check
        ):
            slot = slot + 1 if slot + 1 < self.table_slots else 0
        return 2 * slot

    def look_up(self) -> int:
        """The number of this net's state, or 0."""
        self.digest()
        return self.table[self.slot_of(self.one, self.other >> 31) + 1] & LOW_HALF

    def discover(self, parent: int, mover: int) -> int:
        """The number of this net's state. If that is new, the cells before `mover` may be asleep in it."""
        self.digest()
        slot = self.slot_of(self.one, self.other >> 31)
        if self.table[slot + 1]:
            return self.table[slot + 1] & LOW_HALF
        if self.admit(slot, self.one, self.other >> 31, parent, 5 * (self.ports + self.cells + 3)):
            self.enqueue(mover)
        return self.states

    def admit(self, slot: int, one: int, check: int, parent: int, length: int) -> int:
        """Whether a new state has got a number. If so, `queue` has room for so many bytes."""
        if self.states >= self.most_states:
            self.stop = TOO_MANY_STATES
            return False
        if self.states == self.state_room or self.write_at + length > self.queue_room:
            self.stop = NEEDS_ROOM
            return False
        self.states += 1
        self.table[slot], self.table[slot + 1] = one, check << 32 | self.states
        self.parent[self.states] = parent
        return True

    def rehash(self, old_slots: int) -> None:
        for index in range(old_slots):
            one, rest = self.old_table[2 * index], self.old_table[2 * index + 1]
            if rest:
                slot = self.slot_of(one, rest >> 32)
                self.table[slot], self.table[slot + 1] = one, rest

    def enqueue(self, mover: int) -> None:
        """Each port says how far back its wire leads, or 0 if it leads forward."""
        at, written = self.put(self.put(self.write_at + 4, self.ledger), self.live), 0
        for cell in range(self.cells):
            label, first = self.label[cell], self.first[cell]
            if not label:
                continue
            commutes = mover and self.touched_in[cell] != self.round and not self.kind[label] & self.contested
            is_asleep = commutes and (cell < mover or self.asleep[cell])
            at, self.order[cell] = self.put(at, label << 1 | is_asleep), written - first
            for port in range(first, first + self.size[label]):
                far = self.peer[port]
                at = self.put(at, written - self.order[self.owner[far]] - far if far < port else 0)
                written += 1
        for index in range(4):
            self.queue[self.write_at + index] = (at - self.write_at) >> 8 * index & 255
        self.write_at = at

    def after_state(self, at: int) -> int:
        length = 0
        for index in range(4):
            length |= self.queue[at + index] << 8 * index
        return at + length

    def pass_states(self, end: int) -> int:
        """How many it takes to bring `hand_at` this far."""
        states = 0
        while self.hand_at < end:
            self.hand_at, states = self.after_state(self.hand_at), states + 1
        return states

    def dequeue(self) -> None:
        """Its work includes that of `enqueue`, so that an expansion's does not depend on what is new."""
        self.read_at += 4
        self.ledger = self.take()
        self.cells, self.ports, self.live = 0, 0, 0
        for cell in range(self.take()):
            label, first = self.take(), self.ports
            self.asleep[cell] = label & 1
            self.add(label >> 1)
            for port in range(first, self.ports):
                back = self.take()
                self.peer[port], self.peer[port - back] = port - back, port
        self.work += 4 * self.ports

    def put(self, at: int, number: int) -> int:
        while number > 127:
            self.queue[at], at, number = number & 127 | 128, at + 1, number >> 7
        self.queue[at] = number
        return at + 1

    def take(self) -> int:
        at, number, shift = self.read_at, 0, 0
        while self.queue[at] > 127:
            number, shift, at = number | (self.queue[at] & 127) << shift, shift + 7, at + 1
        self.read_at = at + 1
        return number | self.queue[at] << shift
