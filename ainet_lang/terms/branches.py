"""`if` and `match`. A generated agent waits for what decides, and builds only the branch that is taken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression, NoValue, evaluate
from ainet_types.types.messages import CONTINUES
from ainet_types.types.sessions import Type

from ..emitting.bodies import Segment, distinct
from ..emitting.output import CaseDraft, RuleDraft, Side
from ..emitting.wires import Wire
from ..errors import refusal
from ..syntax import tree
from ..syntax.tree import Arm, Conditional, Match, Name, Term
from . import evaluation, messages, patterns, statements, suspensions, values
from .captures import Capture
from .marks import Plumbing
from .scope import NeedsCells, Scope
from .suspensions import KEPT, Keeping, Suspension
from .values import Data, Value


class _Branching:
    def __init__(
        self, scope: Scope, capture: Capture, term: Term, wanted: Type | None, is_statement: bool
    ) -> None:
        self.capture, self._wanted = capture, wanted
        self.held: list[tuple[str, Segment]] = list(capture.held)
        self.result: Wire | None = None
        if not is_statement:
            segment, self.result = scope.result(
                term.place, wanted, adapts=messages.takes_anything(scope, wanted)
            )
            self.held.append(("result", segment))
        self.on_failure = capture.forwarding([len(self.held) - 1] if self.result else [])

    def case(
        self, inner: Scope, began_with: dict[str, Value], branch: Term, when: Expression, test: Term
    ) -> CaseDraft:
        if self.result:
            inner.body.link(len(self.held) - 1, messages.end(inner, branch, self._wanted))
        else:
            statements.perform(inner, branch)
        self.capture.give_back(began_with, inner, branch.place)
        return CaseDraft(inner.finish(), branch.place, when, test.place, inner.source_names())


def conditional(scope: Scope, term: Conditional, wanted: Type | None, is_statement: bool) -> Value | None:
    condition = evaluation.data(scope, term.condition)
    ways = (term.then, term.otherwise)
    if scope.in_library and (known := _constant(condition)) is not None:
        return evaluation.evaluate(scope, ways[not known], wanted, is_statement=is_statement)
    if not is_statement and (chosen := _choice_of_data(scope, term, condition, wanted)):
        return chosen
    waiting = Suspension(
        scope, condition.reads or {messages.at_once(scope, term.place): term.place}, term.place
    )
    capture = Capture(scope, (each for way in ways for each in tree.mentions(way)), waiting, term.then)
    waiting.keep_variables(each.expression for each in (condition, *capture.data))
    branching = _Branching(scope, capture, term, wanted, is_statement)
    rule = waiting.start("if", branching.held, branching.on_failure)
    rule.implicit = scope.in_library

    def finish() -> None:
        for way, when in zip(ways, (waiting.moved(condition.expression), True), strict=True):
            inner = capture.scope_in(rule)
            case = branching.case(inner, dict(inner.names), way, when, term.condition)
            rule.cases.append(case._replace(names=waiting.source_names() | dict(case.names)))

    scope.unit.output.unfinished.append((rule, finish))
    return branching.result


def matching(scope: Scope, term: Match, wanted: Type | None, is_statement: bool) -> Value | None:
    subject, first = evaluation.value(scope, term.subject), term.arms[0]
    if isinstance(subject, Data) and not subject.reads and not subject.insists and _takes_all(scope, first):
        assert isinstance(first.pattern, Name)
        inner = replace(scope, names={**scope.names, first.pattern.name: subject})
        inner.names.pop(tree.WILDCARD, None)
        return evaluation.evaluate(inner, first.body, wanted, is_statement=is_statement)
    scope.need_cells()
    output, wire, keeping = (
        scope.unit.output,
        statements.as_wire(scope, subject, term.subject.place),
        Keeping(scope),
    )
    port = suspensions.declared_type(scope, wire)
    first_message = scope.symbols.traffic(port).first
    goes_on = bool(first_message and first_message.agent.endswith(CONTINUES))
    principal = (
        term.subject if goes_on and isinstance(term.subject, Name) else Name(term.place, 1, tree.WILDCARD)
    )
    arms = Match(term.place, term.depth, tree.Literal(term.place, 1, None), term.arms)
    capture = Capture(scope, tree.mentions(arms, frozenset([principal.name] * goes_on)), keeping, first.body)
    keeping.keep_variables(each.expression for each in capture.data)
    branching = _Branching(scope, capture, term, wanted, is_statement)
    name = scope.fresh_name("match")
    ports = distinct([wire.name or "p", *(each for each, _ in branching.held)])
    types = {ports[0]: str(port)} if port else {}
    output.declare(name, document.Agent(tuple(ports), tuple(keeping.fields), port_types=types), term.place)
    output.forwardings[name] = branching.on_failure
    segments = [scope.wiring.use(wire, term.subject.place, type_=port), *(each for _, each in branching.held)]
    scope.cell(name, segments, term.place, keeping.fields)
    only_waits = len(term.arms) == 1 and _takes_all(scope, first)
    for arm in term.arms:
        for pattern in patterns.of_message(scope.unit, arm.pattern, port or scope.type_of(wire), principal):
            is_plumbing = scope.in_library or isinstance(term, Plumbing) or only_waits
            rule = output.rule(
                Side(name, ports[1:], KEPT), pattern.side(), arm.pattern.place, implicit=is_plumbing
            )
            output.unfinished.append((rule, partial(_add_arm, branching, rule, arm, pattern)))
    return branching.result


def _add_arm(branching: _Branching, rule: RuleDraft, arm: Arm, pattern: patterns.Pattern) -> None:
    if rule.cases and rule.cases[-1].when is True:
        if tree.is_wildcard(arm.pattern):
            return
        message = f"an earlier arm takes every {quote(pattern.agent)}"
        raise refusal(arm.pattern.place, "E-RULE-01", message, "remove this one, or put it first")
    inner = branching.capture.scope_in(rule)
    captured, inner.names = inner.names, {}
    aux: Sequence[int] = inner.body.boundary[len(rule.left.aux) :]
    tests = patterns.bind(inner, pattern, rule.right.variable, aux)
    for bound in inner.names.values():
        if isinstance(bound, Wire):  # like a parameter, it may be used any number of times
            bound.may_copy = bound.may_drop = True
    inner.names = captured | inner.names
    when = patterns.guard_of(inner, tests, arm.guard, arm.pattern.place)
    rule.cases.append(branching.case(inner, captured, arm.body, when, arm.guard or arm.pattern))


def _takes_all(scope: Scope, arm: Arm) -> bool:
    name = arm.pattern
    is_variable = (
        isinstance(name, Name) and not name.name[0].isupper() and name.name not in scope.symbols.lets
    )
    return is_variable and arm.guard is None


def _constant(condition: Data) -> bool | None:
    if condition.reads:
        return None
    try:
        known = evaluate(condition.expression, {})
    except NoValue:
        return None
    return known if isinstance(known, bool) else None


def _choice_of_data(scope: Scope, term: Conditional, condition: Data, wanted: Type | None) -> Data | None:
    try:
        with scope.data_only():
            ways = [evaluation.value(scope, each, wanted) for each in (term.then, term.otherwise)]
    except NeedsCells:
        return None
    then, otherwise = (values.reading(each, term.place) if isinstance(each, Wire) else each for each in ways)
    if not values.all_reads([then, otherwise]).keys() <= condition.reads.keys():
        return None
    if (
        then.carrier != otherwise.carrier
        and (then.insists or otherwise.insists)
        and not scope.unit.is_required_data
    ):
        if scope.unit.data_only:
            raise NeedsCells
        return None
    chosen = values.operation("if", [condition, then, otherwise], term.place)
    return (
        chosen._replace(carrier=then.carrier, insists=then.insists)
        if then.carrier == otherwise.carrier
        else chosen
    )
