"""The passes, in turn, until none changes anything."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from msgspec import UNSET

from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir.formulas import Cells, names_for
from ainet_semantics.ir.program import Program
from ainet_types.checking import type_errors

from .drafts.assembly import assemble
from .drafts.programs import Draft
from .passes import dead, fuse
from .passes.inline import inline
from .passes.specialise import specialise
from .passes.unreachable import reachable
from .rewriting import rewrite_all

_FUSIONS = (
    fuse.relay,
    fuse.annihilate,
    fuse.copy,
    fuse.gather,
    fuse.skip_tuple,
    fuse.skip_copy,
    fuse.skip_relay,
)
PASSES: dict[str, Callable[[Draft], bool]] = {
    "specialise": specialise,
    "dead": partial(rewrite_all, [dead.erase]),
    "fuse": partial(rewrite_all, _FUSIONS),
    "inline": partial(rewrite_all, [inline]),
}
_MOST_ROUNDS = 8


def optimise(program: Program, passes: Collection[str]) -> Program:
    """The checker judges by how a program is written, so a pass that it would object to is held back."""
    for chosen in (passes, set(passes) - {"inline"}):
        result = run_passes(program, chosen)
        if result is program or not type_errors(result) or type_errors(program):
            return result
    return program


def run_passes(program: Program, passes: Collection[str]) -> Program:
    """The program itself, if there is nothing to do."""
    if any(
        isinstance(atom, Cells) and atom.output is None for each in program.properties for atom in each.atoms
    ):
        return program  # every pass changes which cells there are
    budget = program.document.net.budget
    # Saving an interaction could turn a `violation` of that limit into `ok`.
    counts_steps = budget is not UNSET and budget.interactions is not UNSET
    chosen = [name for name in PASSES if name in passes and (name == "specialise" or not counts_steps)]
    with no_cycle_collection():
        draft = Draft(program)
        rounds = 0
        while rounds < _MOST_ROUNDS and sum(PASSES[name](draft) for name in chosen):
            rounds += 1
        rewritten = assemble(draft) if rounds else program
        return _pruned(rewritten) if "specialise" in chosen and draft.is_closed else rewritten


def _pruned(program: Program) -> Program:
    names, pairs = reachable(program)
    named = {atom.agent for each in program.properties for atom in each.atoms if isinstance(atom, Cells)}
    declared = program.document.agents.items()
    agents = {name: agent for name, agent in declared if name in names or named & names_for(name)}
    if len(agents) == len(program.document.agents) and len(pairs) == len(program.rules):
        return program
    draft = Draft(program)
    draft.rules = {pair: rule for pair, rule in draft.rules.items() if pair in pairs}
    return assemble(draft, agents)
