"""Breadth-first search. It stops whenever it needs Python, and then begins that state again."""

from __future__ import annotations

from ..native.translation import Ints, Words
from .cycles import PARTLY
from .reports import EDGES, HEAD, TRANSITIONS, WORK, Reports
from .rewriting import CONFLUENT, FAULT, HALTS, LOW_HALF, NEEDS_ALL, NEEDS_ROOM, USES_LEDGER, WAITER

AT_AN_END = 5
_MOST_WORK_OF_A_NOTE = 2**31 - 1


class Kernel(Reports):
    has_rounds: int
    has_persistent_sets: int
    shortest_chain: int
    expanded: int
    fired: int
    found_at: Words  # where each state is in `queue`, if there are rounds

    saved_label: Ints
    saved_peer: Ints
    saved_cells: int
    saved_ports: int
    saved_live: int
    saved_ledger: int

    chooses_in: Words  # by cell, as are the next two: the number of an expansion, or of a closure
    seen_in: Words
    taken_in: Words
    closures: int

    def run(self, work: int) -> None:
        """An entry of its own, so that a search on one process compiles nothing that reads a report."""
        self.advance(work, LOW_HALF, False)

    def run_with_notes(self, work: int, last: int) -> None:
        self.advance(work, last, True)

    def advance(self, work: int, last: int, has_report: int) -> None:
        """If it stops at an end, or for the work, the net is that of the last state expanded."""
        self.stop = 0
        while self.expanded < self.states and self.expanded < last and self.work < work and not self.stop:
            at, before, has_note = self.read_at, self.work, has_report and self.note_at < self.note_end
            if self.expanded == self.layer_end:
                self.layer_end = self.states
            noted_work = self.notes[self.note_at + WORK] if has_note else 0
            if noted_work and before + noted_work < work:
                self.follow_note(self.expanded + 1)
            else:
                self.expand(self.expanded + 1, False)
            if self.stop and self.stop != AT_AN_END:
                self.rewind(at, before)
            else:
                self.expanded += 1
                if has_note:
                    self.note_at += HEAD + (self.notes[self.note_at + EDGES] >> 1)
                if self.has_rounds:
                    self.found_at[self.expanded] = at

    def rewind(self, at: int, work: int) -> None:
        """Want of room costs no work: it depends on who expands, and the course of the search must not."""
        self.read_at = at
        if self.stop == NEEDS_ROOM:
            self.work = work

    def write_notes(self, states: int, most_bytes: int) -> None:
        """For so many. It stops only for room: a state that stops it otherwise is left to the reader."""
        self.stop = 0
        while self.expanded < states:
            at, note = self.read_at, self.note_at
            self.note_at, self.edge_at, self.work, self.transitions = note + HEAD, 1, 0, 0
            if self.lacks_room_for_links(0):
                self.stop = NEEDS_ROOM
            elif self.write_at < most_bytes:
                self.expand(0, False)
            if self.stop == NEEDS_ROOM:
                self.read_at, self.note_at = at, note
                return
            if self.stop or self.work > _MOST_WORK_OF_A_NOTE:
                self.note_at, self.work = note + HEAD, 0
            partly = self.has_edges and self.flags[0] & PARTLY
            self.notes[note + WORK], self.notes[note + TRANSITIONS] = self.work, self.transitions
            self.notes[note + EDGES] = (self.note_at - note - HEAD) << 1 | partly
            self.read_at, self.expanded, self.stop = self.after_state(at), self.expanded + 1, 0

    def expand_fully(self, state: int) -> None:
        at, before, self.read_at, self.stop = self.read_at, self.work, self.found_at[state], 0
        self.expand(state, True)
        self.rewind(at, before)

    def expand(self, state: int, fully: int) -> None:
        self.dequeue()
        self.moves, self.fired = 0, 0
        for cell in range(1, self.cells):
            self.gather(cell)
            if self.stop:
                return
        moves, faults, confluent = self.moves, 0, 0
        for move in range(moves):
            faults += self.code[self.rewrites[move]] & FAULT != 0
            confluent += self.has_rounds and self.is_confluent(move)
        if moves == faults or self.kind[self.ledger] & HALTS:
            self.stop = AT_AN_END
            return
        if self.lacks_room_for_links(moves):
            self.stop = NEEDS_ROOM
            return
        self.save()
        if self.may_sleep:
            self.expand_those_awake(state, moves)
            return
        taken = self.persistent_set(moves) if self.has_persistent_sets and not (fully or confluent) else 0
        at, last, left_out = self.edge_at, state, 0
        for move in range(-1 if confluent else 0, moves):
            if move >= 0 and confluent and self.is_confluent(move):
                continue
            if move >= 0 and (
                self.taken_in[self.subjects[move]] != taken if taken else confluent and not fully
            ):
                left_out = PARTLY
                continue
            self.make(move, moves, confluent)
            later = 0 if self.stop else self.discover(state, 0)
            if self.stop:
                return
            at, last = self.put_link(at, later, last), later
            self.restore()
        self.end_links(state, at, left_out)
        self.transitions += self.fired

    def expand_those_awake(self, state: int, moves: int) -> None:
        """Of two moves that commute, the later need not be followed by the earlier: that state will come."""
        at, last = self.edge_at, state
        for move in range(moves):
            must_lead_on = self.has_edges and move == moves - 1 and at == self.edge_at
            if not self.asleep[self.subjects[move]] or must_lead_on:
                self.contested = self.kind[self.label[self.subjects[move]]] & USES_LEDGER
                self.next_round()
                self.fire(move)
                # The state that would make a fault in its place may be an end, and make none.
                mover = 0 if self.code[self.rewrites[move]] & FAULT else self.subjects[move]
                later = 0 if self.stop else self.discover(state, mover)
                if self.stop:
                    return
                at, last = self.put_link(at, later, last), later
                self.restore()
        self.end_links(state, at, 0)
        self.transitions += moves

    def is_confluent(self, move: int) -> int:
        return self.code[self.rewrites[move]] & CONFLUENT

    def make(self, move: int, moves: int, has_confluent: int) -> None:
        """One move, or with -1 all that are confluent. The rounds after it are cut as those in Python are."""
        self.next_round()
        steps = 0
        if move >= 0:
            steps = 1
            self.fire(move)
        for other in range(moves if has_confluent else 0):
            if self.is_confluent(other) and not self.stop:
                if move < 0:
                    steps += 1
                    self.fire(other)
                else:
                    self.touch(self.subjects[other])
        longest = self.shortest_chain + self.live
        while self.has_rounds and self.touches and steps < longest and not self.stop:
            self.moves = moves
            for index in range(self.touches):
                if self.label[self.touched[index]] and not self.stop:
                    self.gather(self.touched[index])
            self.next_round()
            for other in range(moves, self.moves):
                if self.is_confluent(other) and not self.stop:
                    steps += 1
                    self.fire(other)
        self.fired += steps

    def persistent_set(self, moves: int) -> int:
        """Its subjects get the result in `taken_in`; or that is 0, for all."""
        self.closures += 1
        expansion, fewest, taken = self.closures, 0, 0
        for move in range(moves):
            fewest += self.chooses_in[self.subjects[move]] != expansion
            self.chooses_in[self.subjects[move]] = expansion
        for move in range(moves):
            if fewest > 1 and (not move or self.subjects[move] != self.subjects[move - 1]):
                found = self.closure(self.subjects[move], expansion, fewest)
                if found < fewest:
                    fewest, taken = found, self.closures
                    for index in range(self.walked):
                        self.taken_in[self.order[index]] = taken
        return taken

    def closure(self, start: int, expansion: int, too_many: int) -> int:
        """How many cells can fire, among all that must before `start` gets another input."""
        self.closures += 1
        done, count, found = 0, 1, 0
        self.order[0], self.seen_in[start], self.seen_in[0] = start, self.closures, self.closures
        while done < count and found < too_many:
            cell = self.order[done]
            done, label = done + 1, self.label[cell]
            found += self.chooses_in[cell] == expansion
            for port in range(self.first[cell], self.first[cell] + self.inputs[label]):
                if self.kind[label] & WAITER and self.arrived(port):
                    continue
                far = self.owner[self.peer[port]]
                if self.seen_in[far] != self.closures:
                    self.seen_in[far], self.order[count] = self.closures, far
                    count += 1
                if self.kind[label] & NEEDS_ALL:
                    break
        self.walked = count
        self.work += 3 * count
        return found

    def save(self) -> None:
        for cell in range(self.cells):
            self.saved_label[cell] = self.label[cell]
        for port in range(self.ports):
            self.saved_peer[port] = self.peer[port]
        self.saved_cells, self.saved_ports = self.cells, self.ports
        self.saved_live, self.saved_ledger = self.live, self.ledger

    def restore(self) -> None:
        for cell in range(self.saved_cells):
            self.label[cell] = self.saved_label[cell]
        for port in range(self.saved_ports):
            self.peer[port] = self.saved_peer[port]
        self.cells, self.ports = self.saved_cells, self.saved_ports
        self.live, self.ledger = self.saved_live, self.saved_ledger
