"""The outcomes that a search has met. One with undecided cells is a product: it stands for many."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import TypeAlias, get_args

from msgspec import structs

from ...ir import document
from ...ir.agents import ERA
from ...ir.isomorphism import Port, canonical_key
from ...ir.results import Outcome, Status
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.snapshot import snapshot
from ..identity import outcome_key, unplaced
from ..reductions.guesses import without_guesses
from ..reductions.undecided import UNDECIDED, Among, among_of, decide

ONE_OF = "ain.OneOf"
_BYTES_OF_A_KEY, _BYTES_OF_A_CELL = 300, 200

_Shape: TypeAlias = tuple[bytes, int]
"""The key of a net without its whole values, and the list of those as a number in `_Trees`."""


class Outcomes:
    """It keeps so many nets of each status. Only with `may_be_products` can it count products."""

    def __init__(self, keep: int, *, may_be_products: bool = False) -> None:
        self.nets: dict[Status, dict[bytes, Net]] = {status: {} for status in get_args(Status)}
        self.keys: dict[bytes, list[_Shape]] = {}
        self.memory = 0
        self._keep = keep
        self._trees = _Trees() if may_be_products else None
        self._has_products = False

    def wants_net(self, key: bytes, status: Status) -> bool:
        return key not in self.keys and len(self.nets[status]) < self._keep

    def add_key(self, key: bytes) -> None:
        """Of an outcome that is no product, and whose net is not wanted."""
        if key not in self.keys:
            self.keys[key] = []
            self.memory += _BYTES_OF_A_KEY

    def add(self, net: Net, status: Status, check: Callable[[], None]) -> bytes:
        net = without_guesses(net)
        key = outcome_key(net)
        if key not in self.keys:
            self._has_products |= _is_product(net)
            self.keys[key] = list(self._trees.shapes(net, check)) if self._trees else []
            self.memory += _BYTES_OF_A_KEY
            if len(self.nets[status]) < self._keep:
                self.nets[status][key] = net
                self.memory += _BYTES_OF_A_CELL * len(net.cells)
        return key

    def count(self, only: Collection[bytes] | None = None) -> int:
        keys = self.keys if only is None else only
        if not (self._trees and self._has_products):
            return len(keys)
        lists = defaultdict(set)
        for skeleton, values in (shape for key in keys for shape in self.keys[key]):
            lists[skeleton].add(values)
        return sum(self._trees.count(each) for each in lists.values())

    def listed(self, most: int, only: Collection[bytes] | None = None) -> tuple[Outcome, ...]:
        """Faults first."""
        return tuple(islice(self._each(only), most))

    def products(self, only: Collection[bytes] | None = None) -> tuple[Outcome, ...]:
        """The nets that are kept, if any is a product, with ONE_OF for each undecided cell."""
        kept = self._kept(only) if self._has_products else ()
        return tuple(Outcome(_with_alternatives(snapshot(net)), status) for status, net in kept)

    def _kept(self, only: Collection[bytes] | None) -> Iterator[tuple[Status, Net]]:
        for status, nets in self.nets.items():
            yield from ((status, net) for key, net in nets.items() if only is None or key in only)

    def _each(self, only: Collection[bytes] | None) -> Iterator[Outcome]:
        seen = set()
        for status, product in self._kept(only):
            for net in _decided(product, lambda cell: True):
                if self._has_products:  # two of them may stand for the same outcome
                    if (key := outcome_key(net)) in seen:
                        continue
                    seen.add(key)
                yield Outcome(snapshot(net), status)


def _is_product(net: Net) -> bool:
    return any(cell.agent is UNDECIDED for cell in net.members())


def _decided(product: Net, is_due: Callable[[Cell], bool]) -> Iterator[Net]:
    """Each way to decide the cells that are due, as on an odometer."""
    picks: list[tuple[int, int]] = []  # of each decision: the alternative, and the last that it has
    while True:
        net = product.copy()
        cells = [cell for cell in net.members() if cell.agent is UNDECIDED and is_due(cell)]
        for index, cell in enumerate(cells):
            alternatives = among_of(cell).alternatives
            if index == len(picks):
                picks.append((0, len(alternatives) - 1))
            decide(net, cell, picks[index][0])
            inner = alternatives[picks[index][0]].cells
            cells += (net.cells[each.name] for each in inner if each.agent is UNDECIDED)
        yield net
        while picks and picks[-1][0] == picks[-1][1]:
            picks.pop()
        if not picks:
            return
        picks[-1] = picks[-1][0] + 1, picks[-1][1]


class _Trees:
    """Numbers for values, for choices among them, and for lists of both. 0 is the empty list."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {(): 0}
        self._parts: list[tuple[str | None, Sequence[int]]] = [("", ())]  # a label, or None for a choice

    def shapes(self, product: Net, check: Callable[[], None]) -> Iterator[_Shape]:
        """Only what the free ports lead to has places that do not depend on the values."""
        order = _reached(product)
        for net in _decided(product, lambda cell: cell.name not in order):
            check()
            whole = self._whole_values(list(order.values()), net.wires)
            roots = [name for name in order if name in whole and net.wires[name, 0][0] not in whole]
            cells = {name: cell for name, cell in net.cells.items() if name not in whole}
            cells |= {name: Cell(name, ERA, {"whole": True}, "", [(name, 0)]) for name in roots}
            yield (
                canonical_key(cells, net.wires, INTERFACE, unplaced),
                self._list([whole[name] for name in roots], 0),
            )

    def count(self, lists: Collection[int]) -> int:
        """How many lists of values these stand for, read label by label as an automaton would."""
        total, ways = 0, Counter([frozenset(lists)])
        while ways:
            total += ways.pop(frozenset([0]), 0)
            later: Counter[frozenset[int]] = Counter()
            for rests, number in ways.items():
                by_label = defaultdict(set)
                for first, rest in (self._parts[each][1] for each in rests):
                    for label, children in self._options(first):
                        by_label[label].add(self._list(children, rest))
                for group in by_label.values():
                    later[frozenset(group)] += number
            ways = later
        return total

    def _options(self, tree: int) -> Iterator[tuple[str, Sequence[int]]]:
        trees = [tree]
        for each in trees:
            label, parts = self._parts[each]
            if label is None:
                trees += parts
            else:
                yield label, parts

    def _whole_values(self, cells: Sequence[Cell], wires: Mapping[Port, Port]) -> dict[int, int]:
        """Of cells that come before their children."""
        whole: dict[int, int] = {}
        for cell in reversed(cells):
            children = [wires[port] for port in cell.ports[1:]]
            if cell.agent is UNDECIDED:
                whole[cell.name] = self._choice(among_of(cell))
            elif (
                cell.agent.principal
                and not cell.agent.waiter
                and all(name in whole and not index for name, index in children)
            ):
                whole[cell.name] = self._number(unplaced(cell), [whole[name] for name, _ in children])
        return whole

    def _choice(self, outermost: Among) -> int:
        """The innermost first, since choices nest as deep as Joins do."""
        to_number = [outermost]
        while to_number:
            among = to_number.pop()
            cells = (cell for each in among.alternatives for cell in each.cells if cell.agent is UNDECIDED)
            if inner := [each for each in map(among_of, cells) if each not in self._numbers]:
                to_number += [among, *inner]
            elif among not in self._numbers:
                trees = [
                    self._whole_values(each.cells, each.wires)[each.cells[0].name]
                    for each in among.alternatives
                ]
                self._numbers[among] = self._number(None, trees)
        return self._numbers[outermost]

    def _list(self, items: Sequence[int], rest: int) -> int:
        for item in reversed(items):
            rest = self._number("", [item, rest])
        return rest

    def _number(self, label: str | None, parts: Iterable[int]) -> int:
        key = label, tuple(parts)
        if key not in self._numbers:
            self._numbers[key] = len(self._parts)
            self._parts.append(key)
        return self._numbers[key]


def _reached(net: Net) -> dict[int, Cell]:
    """Breadth first from the free ports."""
    names = [INTERFACE]
    order = {INTERFACE: net.cells[INTERFACE]}
    for name in names:
        for port in order[name].ports:
            if (far := net.wires[port][0]) not in order:
                order[far] = net.cells[far]
                names.append(far)
    return order


def _with_alternatives(net: document.Net) -> document.Net:
    taken = {wire for cell in net.cells for wire in cell.ports} | set(net.free)
    fresh = (name for number in count(1) if (name := f"a{number}") not in taken)
    cells = list(net.cells)
    for index, cell in enumerate(cells):
        if cell.agent != UNDECIDED.name:
            continue
        roots = []
        for alternative in cell.data["among"].alternatives:
            wires = {each.name: next(fresh) for each in alternative.cells}
            roots.append(wires[alternative.cells[0].name])
            for each in alternative.cells:
                children = (wires[alternative.wires[port][0]] for port in each.ports[1:])
                cells.append(document.Cell(each.agent.name, (wires[each.name], *children), dict(each.data)))
        cells[index] = document.Cell(ONE_OF, (*cell.ports, *roots))
    return structs.replace(net, cells=tuple(cells))
