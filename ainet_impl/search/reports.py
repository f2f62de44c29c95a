"""Expansions that one kernel makes for another.

A report has a note for each state of a batch, and the states that those lead to, numbered from 1. A note has
the work that its expansion took, the transitions, and `edges << 1 | PARTLY`; then the number at the end of
each edge. A note with no work says that the state is left to the reader.
"""

from __future__ import annotations

from ..native.translation import Bytes, Ints, Words
from .cycles import LONGEST_EDGE, PARTLY, Cycles
from .rewriting import LOW_HALF, NEEDS_ROOM

WORK, TRANSITIONS, EDGES, HEAD = 0, 1, 2, 3
_SLOTS_FETCHED_AHEAD = 32


class Reports(Cycles):
    notes: Ints
    note_at: int
    note_room: int  # 0, unless this kernel writes notes
    note_end: int  # of those that it reads
    packed: Bytes  # the states of the report that it reads
    digests: Words  # of each, as in `table`, but with its place in `packed`
    reported: int  # how many
    numbers: Ints  # the number that each has here, or 0 until it is met
    fetched: int
    fetched_words: int  # kept only so that the fetching is not optimised away

    transitions: int
    layer_end: int  # the last state as far from the first as the one in hand
    leads_back: int  # some move has led to a state that is no further
    has_edges: int
    may_sleep: int  # then a move that two paths share is made on only one, and edges are missing

    def put_link(self, at: int, later: int, before: int) -> int:
        """An edge of the state in hand. The one before it led to `before`."""
        self.leads_back |= self.may_sleep and later <= self.layer_end
        if self.note_room:
            self.notes[self.note_at] = later
            self.note_at += 1
        return self.put_edge(at, later - before) if self.has_edges else at

    def end_links(self, state: int, at: int, flags: int) -> None:
        if self.has_edges:
            self.edges[at], self.edge_start[state], self.flags[state] = 0, self.edge_at, flags
            self.edge_at = at + 1

    def lacks_room_for_links(self, links: int) -> int:
        if self.note_room and self.note_at + links + HEAD > self.note_room:
            return True
        return self.has_edges and self.edge_at + LONGEST_EDGE * links + 1 > self.edge_room

    def follow_note(self, state: int) -> None:
        """It leaves all as the expansion of this state would, but for the net."""
        note, at, last = self.note_at, self.edge_at, state
        self.moves = self.notes[note + EDGES] >> 1
        if self.lacks_room_for_links(self.moves):
            self.stop = NEEDS_ROOM
            return
        for index in range(note + HEAD, note + HEAD + self.moves):
            later = self.numbers[self.notes[index]] or self.adopt(self.notes[index], state)
            if self.stop:
                return
            at, last = self.put_link(at, later, last), later
        self.end_links(state, at, self.notes[note + EDGES] & PARTLY)
        self.transitions += self.notes[note + TRANSITIONS]
        self.work += self.notes[note + WORK]
        self.read_at = self.after_state(self.read_at)

    def adopt(self, reported: int, parent: int) -> int:
        """As `discover`, for a state of the report."""
        if reported > self.fetched:
            self.fetch_slots(reported)
        one, rest = self.digests[2 * reported], self.digests[2 * reported + 1]
        slot, start = self.slot_of(one, rest >> 32), rest & LOW_HALF
        if not self.table[slot + 1]:
            length = 0
            for index in range(4):
                length |= self.packed[start + index] << 8 * index
            if not self.admit(slot, one, rest >> 32, parent, length):
                return 0
            at = self.write_at
            for index in range(length):
                self.queue[at + index] = self.packed[start + index]
            self.write_at = at + length
        self.numbers[reported] = self.table[slot + 1] & LOW_HALF
        return self.numbers[reported]

    def fetch_slots(self, first: int) -> None:
        """Reads that do not wait for each other miss the cache together."""
        last, words = first + _SLOTS_FETCHED_AHEAD, 0
        self.fetched = last if last < self.reported else self.reported
        for reported in range(first, self.fetched + 1):
            words ^= self.table[2 * self.home_of(self.digests[2 * reported]) + 1]
        self.fetched_words = words

    def list_digests(self, start: int) -> None:
        """Of the states in `queue` from `start` on, which are all that the table has. It is left empty."""
        for slot in range(self.table_slots):
            rest = self.table[2 * slot + 1]
            state = rest & LOW_HALF
            self.digests[2 * state], self.digests[2 * state + 1] = self.table[2 * slot], rest - state
            self.table[2 * slot + 1] = 0
        at = start
        for state in range(1, self.states + 1):
            self.digests[2 * state + 1] |= at - start
            at = self.after_state(at)
