"""The edges between states, as bytes, and the cycles among them."""

from __future__ import annotations

from ..native.translation import Bytes, Ints
from .visited import Visited

# Of a state. The last three are set on the first state of a component.
PARTLY, CYCLIC, TRAP, PUT_OFF = 1, 2, 4, 8
LONGEST_EDGE = 5


class Cycles(Visited):
    edges: Bytes  # each is its distance from the one before, with the sign last; 0 ends a list
    edge_start: Ints
    edge_at: int
    edge_room: int
    flags: Bytes
    target: int

    low: Ints  # as in Tarjan's algorithm; once a component is closed, minus its first state
    open_states: Ints
    calls: Ints  # three for each: the depth of a state, where it is in its edges, and its last target
    opened: int

    def put_edge(self, at: int, distance: int) -> int:
        number = 1 + (-2 * distance - 1 if distance < 0 else 2 * distance)
        while number > 127:
            self.edges[at], at, number = number & 127 | 128, at + 1, number >> 7
        self.edges[at] = number
        return at + 1

    def next_edge(self, at: int, before: int) -> int:
        """It sets `target`."""
        number, shift = 0, 0
        while self.edges[at] > 127:
            number, shift, at = number | (self.edges[at] & 127) << shift, shift + 7, at + 1
        number = (number | self.edges[at] << shift) - 1
        self.target = before + (number >> 1 ^ -(number & 1))
        return at + 1

    def find_components(self) -> None:
        """Every state can be reached from the first, but for those of an expansion that was cut short."""
        for root in range(1, self.states + 1):
            top = 0 if self.low[root] else self.enter(root, 0)
            while top:
                depth, at = self.calls[top - 3], self.calls[top - 2]
                state = self.open_states[depth]
                if self.edges[at]:
                    after, later = self.next_edge(at, self.calls[top - 1]), self.target
                    if not self.low[later]:
                        top = self.enter(later, top)
                        continue
                    self.calls[top - 2], self.calls[top - 1] = after, later
                    if self.low[later] > 0 and self.low[later] < self.low[state]:
                        self.low[state] = self.low[later]
                else:
                    top -= 3
                    if self.low[state] == depth:
                        self.close(depth)

    def enter(self, state: int, top: int) -> int:
        self.opened += 1
        self.low[state], self.open_states[self.opened] = self.opened, state
        self.calls[top], self.calls[top + 1], self.calls[top + 2] = self.opened, self.edge_start[state], state
        self.flags[state] &= PARTLY
        return top + 3

    def close(self, depth: int) -> None:
        first, flags = self.open_states[depth], TRAP | PUT_OFF
        for index in range(depth, self.opened + 1):
            state = self.open_states[index]
            first, later, at = state if state < first else first, state, self.edge_start[state]
            if not self.flags[state] & PARTLY:
                flags &= TRAP | CYCLIC
            while self.edges[at] and flags != CYCLIC:
                at, later = self.next_edge(at, later), self.target
                flags = flags | CYCLIC if self.low[later] > 0 else flags & CYCLIC
        for index in range(depth, self.opened + 1):
            self.low[self.open_states[index]] = -first
        self.opened = depth - 1
        if flags & CYCLIC:
            self.flags[first] |= flags

    def shortest_cycle(self, start: int) -> int:
        """The state before `start` on one. `calls`, which must be zero, then leads back from each."""
        done, count, self.open_states[0] = 0, 1, start
        while done < count:
            state = self.open_states[done]
            done, later, at = done + 1, state, self.edge_start[state]
            while self.edges[at]:
                at, later = self.next_edge(at, later), self.target
                if later == start:
                    return state
                if self.low[later] == self.low[start] and not self.calls[later]:
                    self.calls[later], self.open_states[count] = state, later
                    count += 1
        return 0
