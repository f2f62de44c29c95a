"""The types of the data in cells, and whether a rule always has a case that fires."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import UNSET

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.agents import EFFECT, ERROR, PENDING, REQUEST, RESULT, SCOPE, Agent
from ainet_semantics.ir.costs import DENIED, Cost, root_policy
from ainet_semantics.ir.program import Case, Program, Rule, Template
from ainet_semantics.ir.source import Path

from ..declarations import Declarations
from ..expressions.context import Context
from ..expressions.inference import Inference, Problem, advice, brief
from ..expressions.logic import refute
from ..findings import Finding, Findings
from ..flow.analysis import Node
from ..solver import Solver
from ..types.data import ANY, BOOL, FLOAT, TEXT, Data, Exactly, Record, exceeds, fits, options, record
from ..types.messages import OPTIONAL_PREFIX

# Rules can nest a value without end, so an inferred type is given up past these.
_MOST_PARTS, _MOST_LEVELS, _MOST_VARIANTS = 2_000, 12, 24


class _Firing(NamedTuple):
    """A case of a rule, on data of known types."""

    context: Context
    pair: frozenset[Agent]
    is_declared: bool  # no type of its data was inferred


_NET = _Firing(Context(record({})), frozenset(), True)


class Fields:
    def __init__(
        self, program: Program, declarations: Declarations, solver: Solver, findings: Findings
    ) -> None:
        self.inferred: list[Finding] = []  # those that rest on inferred types
        self._program, self._declarations, self._solver, self._findings = (
            program,
            declarations,
            solver,
            findings,
        )
        self._inference = Inference(solver, keep_naturals=declarations.typed)
        self._cases: dict[tuple[Rule, Record], list[tuple[Case, _Firing]]] = {}
        bodies = [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]
        has_scopes = any(cell.agent is SCOPE for body in bodies for cell in body.cells)
        self._may_be_denied = has_scopes or root_policy(program.document.net.budget) is not None
        self._variants: dict[Template, set[tuple[Data, ...]]] = {}
        for op, output in declarations.outputs.items():
            self._outcomes(op, declarations.inputs.get(op, ANY), output, is_declared=True)

    def cases(self, rule: Rule, left: Node, right: Node) -> list[tuple[Case, _Firing]]:
        named = [(name, node) for name, node in zip(rule.variables, (left, right), strict=True) if name]
        variables = record({name: record(node.fields) for name, node in named})
        if (rule, variables) not in self._cases:
            is_declared = not any(self._is_inferred(node) for _, node in named)
            firing = _Firing(Context(variables), frozenset([rule.left, rule.right]), is_declared)
            self._cases[rule, variables] = list(self._live_cases(rule, firing))
        return self._cases[rule, variables]

    def of_cell(self, cell: Template, firing: _Firing | None) -> dict[str, Data]:
        firing = firing or _NET
        declared = self._declarations.fields.get(cell.agent.name, {})
        fields = {}
        for name, expression in cell.data.items():
            if name in declared:
                self._inference.expect(expression, declared[name], firing.context)
                fields[name] = declared[name]
            else:
                data = self._inference.type_of(expression, firing.context)
                fields[name] = self._kept(data, f"the data of this {cell.agent.name}")
            if cell.agent is SCOPE and not _is_policy(fields[name]):
                fix = "`usd`, `tokens` and `wall` are amounts; `shield`, `retries` and `attempt` Booleans"
                self._inference.problems.append(
                    Problem("E-TYPE-02", f"{brief(fields[name])} is no policy", fix)
                )
            self._report((*cell.path, "data", name), firing)
        if len(declared) < len(fields):
            variants = self._variants.setdefault(cell, set())
            if len(variants) == _MOST_VARIANTS and tuple(fields.values()) not in variants:
                self._give_up(f"the data of this {cell.agent.name}")
                self._report(cell.path, firing)
                return {name: declared.get(name, ANY) for name in fields}
            variants.add(tuple(fields.values()))
        return fields

    def answers(self, request: Node, effect: Node) -> Iterator[tuple[str, Agent, Mapping[str, Data]]]:
        """The op, and a cell that may answer the call."""
        given = request.fields.get("input", ANY)
        for each in options(effect.fields["op"]):
            if not isinstance(each, Exactly):
                continue
            op = each.text
            if op in self._declarations.inputs and request.origin and request.origin.agent is REQUEST:
                self._check_input(op, given, request.origin)
            output = self._declarations.outputs.get(op)
            self._check_prices(op, given)
            if self._may_be_denied:
                yield op, ERROR, {"reason": Exactly(DENIED)}
            if output or not self._program.document.effects[op].outcomes:
                if output:  # the outcomes may read more of this input than its declared type promises
                    self._outcomes(op, given, output, is_declared=False)
                yield op, RESULT, {"value": output or ANY}
                yield op, ERROR, {"reason": TEXT}
            else:
                for agent, data in self._outcomes(op, given, ANY, is_declared=False):
                    kept = self._kept(data, f"the answer of {quote(op)}")
                    self._report(("effects", op), _NET)
                    yield op, agent, {agent.fields[0]: kept}

    def _is_inferred(self, node: Node) -> bool:
        declared = self._declarations.fields.get(node.agent.name, {})
        return type(node) is Node and bool(node.origin) and len(declared) < len(node.fields)

    def _live_cases(self, rule: Rule, firing: _Firing) -> Iterator[tuple[Case, _Firing]]:
        context = firing.context
        for case in rule.cases:
            self._inference.expect(case.when, BOOL, context)
            self._report(case.path if case.when is True else (*case.path, "when"), firing)
            taken, context = context.assuming(case.when, True), context.assuming(case.when, False)
            if not taken.impossible:
                yield case, firing._replace(context=taken)
        if not context.impossible and (gap := refute(False, context, self._solver)):
            finding = Finding(
                code="E-GUARD-01",
                paths=[(*rule.path, "left")],
                message=f"the rule {rule.title} may have no case that applies",
                help="add a last case with no guard",
                notes=[self._in_source_names((*rule.path, "cases", 0), f"none applies if {gap.values}")]
                if gap.values
                else [],
                cells=[(rule.left, {0: "wire"}, {}), (rule.right, {0: "wire"}, {})],
            )
            self._keep(finding, firing, certain=gap.real)

    def _outcomes(self, op: str, given: Data, output: Data, *, is_declared: bool) -> list[tuple[Agent, Data]]:
        found = []
        firing = _Firing(Context(record({"input": given})), frozenset([PENDING]), is_declared)
        for index, outcome in enumerate(self._program.document.effects[op].outcomes):
            if outcome.hang:
                continue
            key, agent = ("error", ERROR) if outcome.ok is UNSET else ("ok", RESULT)
            wanted = output if key == "ok" else TEXT if is_declared else ANY
            data = self._inference.expect(getattr(outcome, key), wanted, firing.context)
            self._report(("effects", op, "outcomes", index, key), firing)
            found.append((agent, data))
        return found

    def _check_prices(self, op: str, given: Data) -> None:
        effect, path = self._program.document.effects[op], ("effects", op)
        firing = _Firing(Context(record({"input": given})), frozenset([REQUEST, EFFECT]), False)
        stated = {(*path, "outcomes", index): each.cost for index, each in enumerate(effect.outcomes)}
        for at, price in ({path: effect.cost} | stated).items():
            for key in Cost._fields if price else ():
                self._inference.expect(getattr(price, key), FLOAT, firing.context)
                self._report((*at, "cost", key) if getattr(price, key) else at, firing)

    def _check_input(self, op: str, given: Data, request: Template) -> None:
        wanted = self._declarations.inputs[op]
        if isinstance(wanted, Record) and isinstance(given, Record):
            fields = given.fields
            wanted = Record(
                tuple(
                    each
                    for each in wanted.items
                    if each[0] in fields or not each[0].startswith(OPTIONAL_PREFIX)
                )
            )
        if not fits(given, wanted):
            message = f"{quote(op)} takes {brief(wanted)}, but is given {brief(given)}"
            self._findings.add(
                "E-TYPE-02", [(*request.path, "data", "input")], message, advice(given, wanted)
            )

    def _kept(self, data: Data, what: str) -> Data:
        if not exceeds(data, size=_MOST_PARTS, depth=_MOST_LEVELS):
            return data
        self._give_up(what)
        return ANY

    def _give_up(self, what: str) -> None:
        message = f"{what} has too many types, or too large a one, to be checked"
        self._inference.problems.append(Problem("E-TYPE-03", message, "declare its type", False))

    def _report(self, path: Path, firing: _Firing) -> None:
        for code, message, fix, certain in self._inference.problems:
            message, fix = (self._in_source_names(path, each) for each in (message, fix))
            self._keep(Finding(code=code, paths=[path], message=message, help=fix), firing, certain=certain)
        self._inference.problems.clear()

    def _in_source_names(self, path: Path, text: str) -> str:
        """A compiler says in the `meta` of a case what the source calls its variables."""
        rules = self._program.document.rules
        cases = rules[int(path[1])].cases if path[0] == "rules" and path[3:] else ()
        meta = cases[int(path[3])].meta if cases else None
        names = meta.get("names") if isinstance(meta, dict) else None
        if not isinstance(names, dict) or not names:
            return text
        paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.])(?:{paths})(?![\w'])", lambda found: str(names[found[0]]), text)

    def _keep(self, finding: Finding, firing: _Firing, *, certain: bool) -> None:
        finding.pair = firing.pair
        finding.certain = certain and self._declarations.typed and firing.is_declared
        kept = self._findings.merge(finding)
        if certain and finding.code == "E-TYPE-02":
            self.inferred.append(kept)


def _is_policy(data: Data) -> bool:
    wanted = {"usd": FLOAT, "tokens": FLOAT, "wall": FLOAT, "shield": BOOL, "retries": BOOL, "attempt": BOOL}
    return all(
        each == ANY
        or (
            isinstance(each, Record)
            and all(key in wanted and fits(part, wanted[key]) for key, part in each.items)
        )
        for each in options(data)
    )
