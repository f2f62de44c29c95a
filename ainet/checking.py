"""Questions that need no run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import structs

from ainet_semantics.files.diagnostics import MAX_DIAGNOSTICS, CheckError, InputError, diagnose_at
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source
from ainet_types.duality import Duality, decide
from ainet_types.report import Report
from ainet_types.solver import DEFAULT_SECONDS, Solver

from .arguments import require_positive, usage_error
from .flows.reading import is_flow
from .flows.verifying import check_flow
from .loading import ProgramLike, read

if TYPE_CHECKING:
    from ainet_types.types.sessions import Type


def check(program: ProgramLike, *, timeout: float = DEFAULT_SECONDS) -> Report:
    """Check types, sessions, effects and deadlock. A failed check is a result, not an exception.

    `timeout` is z3's time in seconds, for all its questions together.
    """
    from ainet_types import checking

    require_positive(timeout=timeout)
    try:
        loaded = read(program)
    except CheckError as error:
        return Report(diagnostics=error.diagnostics, deadlock="unknown")
    if isinstance(loaded, Program):
        if is_flow(loaded):
            return check_flow(loaded, timeout)
        return checking.check(loaded, Solver(timeout))
    report = checking.check(loaded.program, Solver(timeout), loaded.diagnostics)
    return structs.replace(report, effects_by_package=dict(loaded.effects))


def dual(first: str, second: str, *, timeout: float = DEFAULT_SECONDS) -> Duality:
    """Are two session types dual? Raises InputError if one is ill formed, and Cutoff if time runs out."""
    require_positive(timeout=timeout)
    return decide(_session(first, "the first type"), _session(second, "the second type"), Solver(timeout))


def _session(text: str, name: str) -> Type:
    from ainet_types.notation.parsing import parse_type
    from ainet_types.types.definitions import Definitions

    if not isinstance(text, str):
        raise usage_error(f"{name} is a {type(text).__name__}", "give it as text")
    definitions = Definitions({}, {}, (), any_payload=True)
    session = definitions.port(parse_type(Source(f"<{name}>", text)))
    if definitions.errors:
        raise InputError(
            *(
                diagnose_at([written.place], "E-TYPE-01", *words)
                for written, *words in definitions.errors[:MAX_DIAGNOSTICS]
            )
        )
    return session
