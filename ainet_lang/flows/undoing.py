"""Compensations, which outlive an inner block: what it did is undone if the block around it fails later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..syntax import tree
from ..syntax.tree import Name, Term
from . import building
from .contexts import Context, distinct
from .graphs import Node


def of_stage(context: Context, node: Node, term: Term, awaited: Sequence[str]) -> Term:
    """It runs once the stage has ended, in any way: a call that failed may have been performed."""
    needs = context.needs(term)
    node.may_use += [each for each in needs if each.name != node.name.name]
    undo = building.if_all_succeed(
        [each.name for each in needs], context.callees.supply(term, context.instances)
    )
    ended = building.library("Ended", term.place, building.name(node.name.name, term.place))
    arm = tree.Arm(building.name(tree.WILDCARD, term.place), None, undo)
    return building.if_all_succeed(awaited, tree.Match(term.place, 1, ended, (arm,)))


class Debt(NamedTuple):
    """An `undo:` of an inner block. If that succeeds, its result has what the undo needs of its stages.

    Those values are a list of one record, which is empty in the branch of an `if` that owes nothing.
    """

    field: str
    kept: Sequence[Name]
    undo: Term

    def receipt(self, *, is_owed: bool) -> Term:
        place = self.undo.place
        record = building.record({each.name: each for each in self.kept}, place)
        return tree.ListTerm(place, 1, (record,) * is_owed)

    def settled_from(self, result: Name) -> Term:
        """An inner block that has failed has undone its own stages."""
        place = self.undo.place
        receipt = building.name("receipt'", place)
        kept = [(each, tree.Field(place, 1, receipt, each.name)) for each in self.kept]
        settle = tree.Function(place, 1, tree.Parameter(receipt, None), building.block(kept, self.undo))
        undo = building.library("if_owed", place, tree.Field(place, 1, result, self.field), settle)
        return building.if_all_succeed([result.name], undo)


def debts(context: Context, nodes: Sequence[Node]) -> list[Debt]:
    own = {node.name.name for node in nodes}
    return [
        Debt(
            f"undo'{next(context.numbers)}",
            distinct(each for each in tree.free_names(undo) if each.name in own),
            undo,
        )
        for node in nodes
        for undo in node.undos
    ]
