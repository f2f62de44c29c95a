"""From a Program to what can be known of it before it runs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import UNSET

from ainet_semantics.files.diagnostics import MAX_DIAGNOSTICS, Diagnostic
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir.program import Program

from .checks import ports
from .checks.calls import Calls
from .checks.cancellation import check_races
from .checks.contracts import TypedFlow
from .deadlock import verdict
from .declarations import Declarations
from .findings import Finding, Findings
from .flow.analysis import analyse
from .report import Proof, Report
from .solver import Solver
from .witnesses import Search, Witness


def type_errors(program: Program, earlier: Sequence[Diagnostic] = ()) -> tuple[Diagnostic, ...]:
    """The errors that need neither a proof nor a search, after a compiler's `earlier` ones."""
    with no_cycle_collection():
        _, findings = check_types(program, Solver(), earlier)
    everything = _diagnostics(program, [each for each in findings if each.certain], earlier)
    return tuple(each for each in everything if each.severity == "error")


def check(program: Program, solver: Solver, earlier: Sequence[Diagnostic] = ()) -> Report:
    with no_cycle_collection():
        declarations, findings = check_types(program, solver, earlier)
        if _has_errors(earlier):  # parts of the program are missing, so a proof would be about another
            certain = [each for each in findings if each.certain]
            return Report(diagnostics=_diagnostics(program, certain, earlier), deadlock="unknown")
        attempt = verdict.attempt(program, solver)
    proof: Proof | None = attempt.proof
    deadlock = stuck = None
    doubts = [each for each in findings if not each.certain and each.code != "E-SELECT-01"]
    if wanted := {status for status, open_ in [("stuck", doubts), ("deadlock", not proof)] if open_}:
        search = Search(program, declarations, wanted=wanted)
        deadlock, stuck = search.witness("deadlock"), search.witness("stuck")
        assert not (deadlock and proof), "the oracle finds a deadlock that z3 has ruled out"
        if stuck:
            _confirm(stuck, findings)
        if search.settles_all and search.outputs_fit:
            dispelled = set(map(id, doubts))
            findings = [each for each in findings if id(each) not in dispelled]
        if search.settles_all and not (proof or deadlock or attempt.timed_out):
            proof = "search"
    if not proof:
        findings.append(verdict.found(deadlock) if deadlock else verdict.unknown(attempt))
    witness = deadlock or stuck
    return Report(
        diagnostics=_diagnostics(program, findings, earlier),
        deadlock="proved" if proof else "found" if deadlock else "unknown",
        proof=proof,
        counterexample=witness.trace if witness else None,
        effects=_effects(program, declarations),
        queries=tuple(solver.queries),
    )


def check_types(
    program: Program, solver: Solver, earlier: Sequence[Diagnostic] = ()
) -> tuple[Declarations, list[Finding]]:
    """With no finding, not even a doubt, no run gets stuck."""
    findings = Findings()
    declarations = Declarations(program, findings)
    if not declarations.well_formed:
        return declarations, list(findings)
    flow = analyse(
        program, lambda coarse, allowance: TypedFlow(program, declarations, solver, coarse, allowance)
    )
    if flow is None:
        message = "too many of this program's cells may meet for their types to be inferred"
        findings.add(
            "E-TYPE-03", [("net",)], message, "declare the types of the agents' ports", certain=False
        )
        return declarations, list(findings)
    calls = Calls(program, declarations, flow.calls)
    calls.check_rows(findings)
    calls.check_budgets(findings)
    check_races(program, declarations, calls, findings)
    # A compiler leaves no case in a rule that it has found fault with.
    broken = {
        (*rule.path, "left") for rule in program.rules.values() if not rule.cases and _has_errors(earlier)
    }
    return declarations, [each for each in (*ports.report(flow), *findings) if each.paths[0] not in broken]


def _has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def _confirm(stuck: Witness, findings: list[Finding]) -> None:
    """A run that sticks turns the doubt about that pair into an error."""
    pair = frozenset(cell.agent for cell in stuck.cells)
    about_pair = [each for each in findings if each.pair == pair]
    if about_pair:
        # Of several doubts about one rule, the oracle's own words say which has come true.
        has_no_value = any("has no value" in line for line in stuck.trace.explanation)
        confirmed = max(about_pair, key=lambda each: (each.code == "E-GUARD-01") != has_no_value)
        confirmed.certain = True
        confirmed.notes = [*confirmed.notes, *stuck.trace.explanation]
    elif not any(each.certain for each in findings):
        paths = [cell.origin.path for cell in stuck.cells if cell.origin] or [("net",)]
        message, *notes = stuck.trace.explanation
        findings.append(
            Finding(code="E-VALUE-01", paths=paths, message=message, help="see the run below", notes=notes)
        )


def _effects(program: Program, declarations: Declarations) -> tuple[str, ...]:
    held = (port for each in (declarations.free, *declarations.ports.values()) for port in each.values())
    rows = (
        op for agent in program.document.agents.values() if agent.effects is not UNSET for op in agent.effects
    )
    granted = (str(cell.data["op"]) for cell in program.capabilities())
    ops = {*filter(None, (port.capability for port in held)), *rows, *granted}
    return tuple(sorted(op for op in ops if program.document.effects[op].kind != "input"))


def _diagnostics(
    program: Program, findings: Sequence[Finding], earlier: Sequence[Diagnostic]
) -> tuple[Diagnostic, ...]:
    shown: list[Diagnostic] = []
    for severity in ("error", "warning"):
        ours = [each for each in findings if each.certain == (severity == "error")]
        ours.sort(key=lambda each: not each.code.startswith("E-DEADLOCK"))
        found = [each for each in earlier if each.severity == severity]
        found += [each.diagnostic(program.source) for each in ours[: 10 * MAX_DIAGNOSTICS]]
        distinct = {(each.code, each.file, each.line, each.column, each.message): each for each in found}
        shown += sorted(
            list(distinct.values())[:MAX_DIAGNOSTICS], key=lambda each: (each.file, each.line, each.column)
        )
    return tuple(shown)
