"""A program that does the same in fewer interactions."""

from __future__ import annotations

from collections.abc import Collection

from ainet_semantics.ir.program import Program

from .arguments import require_among
from .loading import ProgramLike, load_with_or_without_net

PASSES = ("inline", "specialise", "fuse", "dead")


def optimise(program: ProgramLike, *, passes: Collection[str] = PASSES) -> Program:
    """It has the same verdict, outcomes, calls and spend. Its job ids differ, so no log fits both."""
    from ainet_lang.optimising import pipeline

    passes = [passes] if isinstance(passes, str) else list(passes)
    for name in passes:
        require_among("passes", name, PASSES)
    return pipeline.optimise(load_with_or_without_net(program), passes)
