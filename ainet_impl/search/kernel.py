"""Breadth-first search. It stops whenever it needs Python, and then begins that state again."""

from __future__ import annotations

from ..native.translation import Ints, Words
from .cycles import LONGEST_EDGE, PARTLY, Cycles
from .rewriting import CONFLUENT, FAULT, HALTS, NEEDS_ALL, NEEDS_ROOM, USES_LEDGER, WAITER

AT_AN_END = 5


class Kernel(Cycles):
    has_rounds: int
    has_persistent_sets: int
    has_edges: int
    may_sleep: int  # then a move that two paths share is made on only one, and edges are missing
    shortest_chain: int
    expanded: int
    layer_end: int  # the last state as far from the first as the one in hand
    leads_back: int  # some move has led to a state that is no further
    transitions: int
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
        """The net is then that of the last state expanded."""
        self.stop = 0
        while self.expanded < self.states and self.work < work and not self.stop:
            at = self.read_at
            if self.expanded == self.layer_end:
                self.layer_end = self.states
            self.expand(self.expanded + 1, False)
            if self.stop and self.stop != AT_AN_END:
                self.read_at = at
            else:
                self.expanded += 1
                if self.has_rounds:
                    self.found_at[self.expanded] = at

    def expand_fully(self, state: int) -> None:
        at, self.read_at, self.stop = self.read_at, self.found_at[state], 0
        self.expand(state, True)
        self.read_at = at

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
        if self.has_edges and self.edge_at + LONGEST_EDGE * moves + 1 > self.edge_room:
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
            at, last = self.put_edge(at, later - last), later
            self.restore()
        self.end_edges(state, at, left_out)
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
                self.leads_back |= later <= self.layer_end
                if self.has_edges:
                    at, last = self.put_edge(at, later - last), later
                self.restore()
        if self.has_edges:
            self.end_edges(state, at, 0)
        self.transitions += moves

    def end_edges(self, state: int, at: int, flags: int) -> None:
        self.edges[at], self.edge_start[state], self.flags[state] = 0, self.edge_at, flags
        self.edge_at = at + 1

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
