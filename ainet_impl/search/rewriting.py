"""One net in arrays, and the rewrites that a table offers for it.

A *site* is a cell with what faces it. The table gives its place in `code`, which has the number of its
rewrites and the place of each. A rewrite has its flags; the next ledger, or 0; the subject's ports whose
partners it removes; the labels of its new cells; and its wires. Each of the last three starts with a count.
An end of a wire is a new port, counted from 0, or else `-1 - (owner << 32 | port)`: owner 0 is the subject,
and owner i + 1 the partner on its port i.
"""

from __future__ import annotations

from ..native.translation import Ints, Words, mix

# What is known of a label.
WAITER, NEEDS_ALL, ACTS_ALONE, HALTS, UNORDERED, USES_LEDGER, IN_SCOPE = 1, 2, 4, 8, 16, 32, 64
# Of a rewrite.
CONFLUENT, FAULT = 1, 2
# Which site of a cell with several inputs. Any other is the number of one input, counted from 1.
BY_ITSELF, WITH_ALL = 0, -1
# Why the work has stopped.
UNKNOWN_SITE, NEEDS_ROOM, TOO_MANY_CELLS = 1, 2, 3

LOW_HALF = 2**32 - 1
ODD_ONE, ODD_OTHER = 0x2D358DCCAA6C78A5, 0x4B33A62ED433D4A3


class Rewriting:
    # By label. 0 is a cell that has gone, and the ledger has a label too.
    size: Ints
    inputs: Ints
    kind: Ints
    arrives_as: Ints  # to a waiter with several inputs, many labels are alike; so are ledgers, but for spend
    # By cell. Cell 0 has the free ports. A new cell comes last, so they are in order of age.
    label: Ints
    first: Ints  # port
    touched_in: Words  # which round
    # By port.
    owner: Ints
    peer: Ints
    role: Ints  # its index in its cell; but 0 for both of two inputs that have no order
    cells: int
    ports: int
    live: int
    ledger: int
    cell_room: int
    port_room: int
    most_live: int

    sites: Words  # a hash table: two words of key, and a place in `code`
    site_mask: int
    code: Words
    asked_cell: int
    asked_site: int
    asked_key: int

    subjects: Ints  # with `rewrites`, a stack of moves
    rewrites: Ints
    moves: int
    move_room: int
    touched: Ints
    touches: int
    round: int
    stop: int
    work: int

    def facing(self, port: int) -> int:
        """The cell with a principal port at the far end, or 0."""
        far = self.peer[port]
        cell = self.owner[far]
        return cell if self.role[far] < self.inputs[self.label[cell]] else 0

    def arrived(self, port: int) -> int:
        cell = self.facing(port)
        return 0 if self.kind[self.label[cell]] & WAITER else cell

    def site_slot(self, one: int, other: int) -> int:
        slot = mix(mix(one, ODD_ONE) ^ other, ODD_OTHER) & self.site_mask
        while self.sites[3 * slot] and (self.sites[3 * slot] != one or self.sites[3 * slot + 1] != other):
            slot = (slot + 1) & self.site_mask
        return 3 * slot

    def gather(self, cell: int) -> None:
        """Push its moves."""
        label, port = self.label[cell], self.first[cell]
        inputs, kind = self.inputs[label], self.kind[label]
        other = self.facing(port) if inputs == 1 else 0
        if other < cell and self.label[other] == label:
            other = 0  # of two that are alike, the older speaks for the pair
        if other or kind & ACTS_ALONE:
            self.offer(cell, BY_ITSELF, self.label[other] if other else 0)
        if inputs > 1:
            classes, has_all = 0, 1
            for index in range(inputs):
                other = self.arrived(port + index)
                if not other:
                    has_all = 0
                    if kind & NEEDS_ALL:
                        break
                    continue
                like = self.arrives_as[self.label[other]]
                classes = mix(classes ^ like ^ ODD_OTHER, ODD_ONE)
                if not kind & NEEDS_ALL:
                    self.offer(cell, index + 1, (index + 1) << 32 | like)
            if has_all:
                self.offer(cell, WITH_ALL, classes | -1 << 63)

    def offer(self, cell: int, site: int, key: int) -> None:
        ledger = self.ledger if self.kind[self.label[cell]] & USES_LEDGER else 0
        place = self.sites[self.site_slot(self.label[cell] << 32 | ledger, key) + 2]
        if not place:
            self.stop, self.asked_cell, self.asked_site, self.asked_key = UNKNOWN_SITE, cell, site, key
        elif self.moves + self.code[place] > self.move_room:
            self.stop = NEEDS_ROOM
        else:
            for index in range(self.code[place]):
                self.subjects[self.moves], self.rewrites[self.moves] = cell, self.code[place + 1 + index]
                self.moves += 1

    def fire(self, move: int) -> None:
        subject, at = self.subjects[move], self.rewrites[move]
        port, new_port = self.first[subject], self.ports
        self.ledger, self.label[subject] = self.code[at + 1] or self.ledger, 0
        at += 2
        for index in range(self.code[at]):
            self.label[self.owner[self.peer[port + self.code[at + 1 + index]]]] = 0
        self.live -= 1 + self.code[at]
        at += 1 + self.code[at]
        for index in range(self.code[at]):
            self.add(self.code[at + 1 + index])
            if self.stop:
                return
            self.touch(self.cells - 1)
        at += 1 + self.code[at]
        # A port of a removed cell is read only now: an earlier wire may have been written to it.
        for index in range(self.code[at]):
            one = self.end(self.code[at + 1 + 2 * index], port, new_port)
            other = self.end(self.code[at + 2 + 2 * index], port, new_port)
            self.peer[one], self.peer[other] = other, one
            self.touch_at(one)
            self.touch_at(other)
        self.work += 12 + 3 * self.code[at]
        if self.live > self.most_live:
            self.stop = TOO_MANY_CELLS

    def add(self, label: int) -> None:
        if self.cells == self.cell_room or self.ports + self.size[label] > self.port_room:
            self.stop = NEEDS_ROOM
            return
        self.label[self.cells], self.first[self.cells] = label, self.ports
        for port in range(self.ports, self.ports + self.size[label]):
            self.owner[port], self.role[port] = self.cells, port - self.ports
        if self.kind[label] & UNORDERED:
            self.role[self.ports + 1] = 0
        self.ports += self.size[label]
        self.cells += 1
        self.live += 1

    def end(self, written: int, subject_port: int, new_port: int) -> int:
        if written >= 0:
            return new_port + written
        owner, port = (-1 - written) >> 32, (-1 - written) & LOW_HALF
        first = self.first[self.owner[self.peer[subject_port + owner - 1]]] if owner else subject_port
        return self.peer[first + port]

    def touch_at(self, port: int) -> None:
        cell = self.owner[port]
        if self.role[port] < self.inputs[self.label[cell]]:
            self.touch(cell)

    def touch(self, cell: int) -> None:
        if self.touched_in[cell] != self.round:
            self.touched_in[cell], self.touched[self.touches] = self.round, cell
            self.touches += 1

    def next_round(self) -> None:
        self.round += 1
        self.touches = 0
