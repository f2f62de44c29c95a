"""The stages of one block of a flow, and who waits for whom."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ainet_semantics.files.diagnostics import quote

from ..errors import refusal
from ..syntax import tree
from ..syntax.tree import Name, Term
from . import building


@dataclass(eq=False)
class Node:
    name: Name  # one that the source cannot write, if it has none
    term: Term
    waits_for: list[Name] = field(default_factory=list)  # before it starts
    may_use: list[Name] = field(default_factory=list)  # in one of its branches
    undos: list[Term] = field(default_factory=list)  # its own last, after those of the stages inside it

    @property
    def needs(self) -> list[Name]:
        return [*self.waits_for, *self.may_use]

    def wait_for(self, name: Name) -> None:
        self.waits_for.append(name)
        self.term = building.after([name.name], self.term)
        self.undos = [building.if_all_succeed([name.name], each) for each in self.undos]

    @property
    def title(self) -> str:
        return quote(self.name.name if self.name.name.isidentifier() else tree.spelling(self.name)[:30])


def in_order(nodes: Sequence[Node]) -> list[Node]:
    """Each comes after those that it needs, and otherwise as written."""
    by_name: dict[str, Node] = {}
    for node in nodes:
        if (first := by_name.setdefault(node.name.name, node)) is not node:
            places = [node.name.place, first.name.place]
            fix = (
                "a name has one value: rename one, or put the two in the branches of an `if`, or in a `race`"
            )
            raise refusal(places, "E-NAME-01", f"{node.title} is given a value twice", fix)
    done: dict[Node, None] = {}
    for root in nodes:
        trail = {} if root in done else {root: iter(root.needs)}
        while trail:
            node = next(reversed(trail))
            needed = next(
                (
                    by_name[each.name]
                    for each in trail[node]
                    if each.name in by_name and by_name[each.name] not in done
                ),
                None,
            )
            if needed is None:
                done[trail.popitem()[0]] = None
            elif needed in trail:
                ring = list(trail)
                raise _wait_cycle(ring[ring.index(needed) :])
            else:
                trail[needed] = iter(needed.needs)
    return list(done)


def as_term(nodes: Sequence[Node], result: Term, used: Collection[str]) -> Term:
    """A block has its result when all its stages have finished, and fails if any of them does.

    `nodes` are in order, and `used` are the names in `result`.
    """
    awaited = {each.name for node in nodes for each in node.waits_for}
    rest = [node.name.name for node in nodes if node.name.name not in awaited and node.name.name not in used]
    term = building.after(rest, result, keep=False)
    for undo in reversed([each for node in nodes for each in node.undos]):  # the latest is undone first
        term = building.library("Compensate", undo.place, term, building.job(undo))
    return building.block([(node.name, node.term) for node in nodes], term)


def _wait_cycle(ring: Sequence[Node]) -> Exception:
    titles = [node.title for node in (*ring, ring[0])]
    message = (
        f"{titles[0]} waits for " + ", which waits for ".join(titles[1:8]) + (", ..." if titles[8:] else "")
    )
    fix = "a stage waits for all its inputs. To merge a first input with one that comes back, write a `loop`"
    return refusal([node.name.place for node in ring], "E-DEADLOCK-01", message, fix)
