"""Nets and their rewrites as numbers, for a search that knows no rule. A label stands for all of a cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Kind(NamedTuple):
    """What the search must know of a label."""

    ports: int
    inputs: int  # so many of the first ports are principal
    is_waiter: bool = False
    needs_all: bool = False
    acts_alone: bool = False  # it may have a transition while nothing faces it
    halts: bool = False  # of a ledger: a state with it is a violation
    is_unordered: bool = False  # its two inputs may be swapped
    uses_ledger: bool = False  # if not, its sites and their rewrites have the ledger 0
    is_in_scope: bool = False  # while there is such a cell, what has been spent can matter


class Graph(NamedTuple):
    """The first cell has the free ports. Ports are numbered in the order of their cells."""

    labels: Sequence[int]
    peers: Sequence[int]
    ledger: int  # the label of all that is in no cell


class Site(NamedTuple):
    """A cell, with the labels that face some of its principal ports."""

    label: int
    ledger: int
    partners: dict[int, int]
    key: int  # by which the search tells it from the other sites of such a cell


End: TypeAlias = int | tuple[int, int]
"""A port of the new cells; or an owner and its port. Owner 0 is the subject; i + 1 is on its port i."""


class Rewrite(NamedTuple):
    """It removes the subject, and the partners on some of its ports."""

    removed: Sequence[int]
    labels: Sequence[int]
    wires: Sequence[tuple[End, End]]
    ledger: int
    is_confluent: bool
    is_fault: bool
