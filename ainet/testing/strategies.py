"""Hypothesis strategies for programs, as the dicts that `ainet.load` takes. All of them shrink."""

from __future__ import annotations

from functools import partial

from hypothesis import strategies as st

from ainet_semantics.ir.results import Run

from ..loading import ProgramLike, load
from ..running import run
from .arbitrary import arbitrary_program, combinator_net, placement
from .arithmetic.calculations import calculation, table
from .build import Json
from .chance import strategy
from .deadlocks.directed import directed_program
from .deadlocks.tangles import tangle
from .effects.crowds import crowd
from .effects.properties import stated_property
from .effects.scoped import scoped_workflow
from .effects.workflows import workflow
from .flows import flow
from .sessions.conversations import conversation


def arbitrary_programs(*, pure: bool = False) -> st.SearchStrategy[Json]:
    """Any rules and any wiring: most end stuck or deadlocked. A pure one has no call, Select or Amb."""
    return strategy(partial(arbitrary_program, pure=pure))


def combinator_nets() -> st.SearchStrategy[Json]:
    """Era, Con and Dup, wired at random."""
    return strategy(combinator_net)


def calculations(*, pure: bool = False) -> st.SearchStrategy[Json]:
    """List programs and tables of random arithmetic, much of it at the edge of a machine word."""
    return strategy(partial(calculation, pure=pure)) | strategy(table)


def directed_programs(*, typed: bool = False) -> st.SearchStrategy[Json]:
    """Wires from senders to receivers, through waiters and calls: they seldom stick, and some deadlock."""
    return strategy(partial(directed_program, typed=typed))


def tangles() -> st.SearchStrategy[Json]:
    """A few waiters with feedback, in the net and in rules. Many deadlock, some only on one schedule."""
    return strategy(tangle)


def conversations(*, faulty: bool = False) -> st.SearchStrategy[Json]:
    """Typed agents that follow protocols with choices, loops and delegation. Only `faulty` ones stick."""
    return strategy(partial(conversation, faulty=faulty))


def workflows(*, max_parts: int = 3, loops: bool = True) -> st.SearchStrategy[Json]:
    """Calls, races, joins, merges, retries and locks. Most are `ok`; with `loops`, some never end."""
    return strategy(partial(workflow, max_parts=max_parts, loops=loops))


def crowds(*, max_calls: int = 4) -> st.SearchStrategy[Json]:
    """Races and joins of several calls, some on a budget; and philosophers who eat for ever."""
    return strategy(partial(crowd, max_calls=max_calls))


def properties(document: Json) -> st.SearchStrategy[str]:
    """The text of a property of this program."""
    return strategy(partial(stated_property, document=document))


def scoped_workflows(*, max_parts: int = 3) -> st.SearchStrategy[Json]:
    """Calls with prices, in nested scopes with budgets, deadlines and timeouts. Some hang or lose a reply."""
    return strategy(partial(scoped_workflow, max_parts=max_parts))


def flows(*, max_parts: int = 3) -> st.SearchStrategy[str]:
    """The source of a flow with choices, joins, races, timeouts, retries, supervisors, loops and budgets."""
    return strategy(partial(flow, max_parts=max_parts))


def placements(document: Json) -> st.SearchStrategy[Json]:
    """The same program, dealt out to three nodes."""
    return strategy(partial(placement, document=document))


def logged_runs(program: ProgramLike, *, max_steps: int = 300) -> st.SearchStrategy[Run]:
    """Runs of the oracle. Their `entries` hold failures, cancellations, and calls that end in any order."""
    loaded = load(program)
    seeds = st.integers(0, 2**16)
    return seeds.map(lambda seed: run(loaded, engine="oracle", simulate=True, seed=seed, max_steps=max_steps))


def programs() -> st.SearchStrategy[Json]:
    """Combinators, calculations, workflows, scopes and arbitrary programs, some of them on several nodes."""
    kinds = st.one_of(
        combinator_nets(), calculations(), workflows(), scoped_workflows(), arbitrary_programs()
    )
    return kinds.flatmap(lambda document: st.just(document) | placements(document))
