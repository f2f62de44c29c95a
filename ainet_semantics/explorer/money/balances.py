"""Which balances of the net's budget can occur in each state of a search that has left them out.

The search offers both the start and the denial of each call. A set of balances is one integer, with a bit
for each: a bill shifts it, and an admission masks it.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cache

from ...ir.costs import Cost, Policy
from ...ir.values import EXACT, Number, number
from ..search.graph import Vertex, components_in_order
from ..search.weights import Weight
from .paths import Edge, edges, route

_MOST_BITS = 4 * 2**30


class Balances:
    def __init__(self, vertices: Collection[Vertex], policy: Policy) -> None:
        """Raises OverflowError if the prices have too small a common unit."""
        self._components = components_in_order(vertices)
        self._limits = policy[:2]
        bills = {edge.weight.billed for vertex in vertices for edge in edges(vertex)}
        self._units = [_common_unit([bill[part] for bill in bills]) for part in (0, 1)]
        rows, self._columns = (self._levels(part, 0) for part in (0, 1))
        if rows * self._columns * len(vertices) > _MOST_BITS:
            raise OverflowError
        self._affordable = cache(self._affordable_with)
        self._shift = cache(self._position)
        self._reached = self._forward()

    def is_reached(self, vertex: Vertex) -> bool:
        return bool(self._reached[vertex])

    def every_run_can_end(self) -> bool:
        ending: defaultdict[Vertex, int] = defaultdict(int)
        for component in reversed(self._components):
            is_growing = True
            while is_growing:
                is_growing = False
                for vertex in reversed(component):
                    bits = 0 if vertex.successors else -1
                    for _, end, weight in edges(vertex):
                        bits |= self._allowed(weight) & ending[end] >> self._shift(weight.billed)
                    bits &= self._reached[vertex]
                    is_growing |= bits != ending[vertex]
                    ending[vertex] = bits
            if any(ending[vertex] != self._reached[vertex] for vertex in component):
                return False
        return True

    def extremes(self, ends: Collection[Vertex]) -> tuple[dict[str, Number], dict[str, Number], list[Edge]]:
        """The least and the greatest of what is limited, and a path to the greatest of the first such."""
        everything = 0
        for vertex in ends:
            everything |= self._reached[vertex]
        places = [
            divmod(place, self._columns) for place, bit in enumerate(f"{everything:b}"[::-1]) if bit == "1"
        ]
        least, greatest = (
            {
                Cost._fields[part]: self._amount(part, pick(place[part] for place in places))
                for part in (0, 1)
                if self._limits[part] is not None
            }
            for pick in (min, max)
        )
        top = everything.bit_length() - 1
        return least, greatest, self._path_to(next(each for each in ends if self._reached[each] >> top), top)

    def free_loop(self) -> tuple[list[Edge], list[Edge]] | None:
        """The way to a loop that costs nothing, and the loop, at the least or the greatest balance."""
        for component in self._components:
            inside = set(component)
            for edge in (edge for vertex in component for edge in edges(vertex) if edge.end in inside):
                bits = self._reached[edge.start]
                for place in {(bits & -bits).bit_length() - 1, bits.bit_length() - 1} if bits else ():

                    def is_free(each: Edge, place: int = place, inside: set[Vertex] = inside) -> bool:
                        is_allowed = self._allowed(each.weight) >> place & 1
                        return each.end in inside and not self._shift(each.weight.billed) and bool(is_allowed)

                    if is_free(edge) and (back := route(edge.end, edge.start, is_free)) is not None:
                        return self._path_to(edge.start, place), [edge, *back]
        return None

    def _forward(self) -> defaultdict[Vertex, int]:
        reached: defaultdict[Vertex, int] = defaultdict(int, {self._components[0][0]: 1})
        for component in self._components:
            inside = set(component)
            waiting = deque(component)
            queued = set(component)
            while waiting:
                queued.remove(vertex := waiting.popleft())
                for _, end, weight in edges(vertex):
                    bits = reached[end] | (reached[vertex] & self._allowed(weight)) << self._shift(
                        weight.billed
                    )
                    if bits != reached[end]:
                        reached[end] = bits
                        if end in inside and end not in queued:
                            queued.add(end)
                            waiting.append(end)
        return reached

    def _path_to(self, vertex: Vertex, place: int) -> list[Edge]:
        """Backwards and depth first: whatever is reached has a way back."""
        into = defaultdict(list)
        for edge in (edge for component in self._components for each in component for edge in edges(each)):
            into[edge.end].append(edge)
        goal = self._components[0][0], 0
        leads_to: dict[tuple[Vertex, int], tuple[Edge, int] | None] = {(vertex, place): None}
        waiting = [(vertex, place)]
        while goal not in leads_to:
            vertex, place = waiting.pop()
            for edge in reversed(into[vertex]):
                before = place - self._shift(edge.weight.billed)
                is_new = before >= 0 and (edge.start, before) not in leads_to
                if is_new and (self._reached[edge.start] & self._allowed(edge.weight)) >> before & 1:
                    leads_to[edge.start, before] = edge, place
                    waiting.append((edge.start, before))
        path = []
        while onward := leads_to[goal]:
            path.append(onward[0])
            goal = onward[0].end, onward[1]
        return path

    def _allowed(self, weight: Weight) -> int:
        if not any(weight.demand):
            return -1
        affordable = self._affordable(weight.demand)
        return ~affordable if weight.is_denial else affordable

    def _affordable_with(self, demand: Cost) -> int:
        rows, columns = (self._levels(part, demand[part]) for part in (0, 1))
        return int("0" + ("1" * columns).rjust(self._columns, "0") * rows, 2)

    def _levels(self, part: int, demand: Number) -> int:
        """How many balances leave room for the demand."""
        limit = self._limits[part]
        return 1 if limit is None else max(0, (Fraction(limit) - Fraction(demand)) // self._units[part] + 1)

    def _position(self, bill: Cost) -> int:
        row, column = (
            0 if self._limits[part] is None else Fraction(bill[part]) // self._units[part] for part in (0, 1)
        )
        return row * self._columns + column

    def _amount(self, part: int, level: int) -> Number:
        exact = level * self._units[part]
        digits = len(str(exact.denominator)) * 4  # it divides a power of ten
        return number(EXACT.scaleb(exact.numerator * 10**digits // exact.denominator, -digits))


def _common_unit(amounts: Sequence[Number]) -> Fraction:
    fractions = list(map(Fraction, amounts))
    denominator = math.lcm(*(each.denominator for each in fractions))
    return Fraction(
        math.gcd(*(int(each * denominator) for each in fractions)) or denominator * 10**9, denominator
    )
