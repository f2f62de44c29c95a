"""What a flow can call. A flow names no capabilities: each call is given those that it needs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import structs

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir.agents import CANCEL

from .. import library
from ..errors import refusal
from ..names.symbols import LIBRARY
from ..syntax import flow_tree, tree
from ..syntax.tree import AgentDeclaration, Argument, Call, LetDeclaration, Name, Parameter, Term
from ..terms.performers import OfAgent
from . import building

_RETRYING = re.compile(r"\b(?:[Rr]etry|retries|supervise|Supervisor)\b")


class Callees:
    """`flow_named` gives a flow as a `let`."""

    def __init__(
        self,
        declarations: Sequence[tree.Declaration],
        flow_named: Callable[[Name], LetDeclaration | None],
    ) -> None:
        self._flow_named = flow_named
        self._standard: dict[str, LetDeclaration] = {}
        self._named: dict[str, LetDeclaration | AgentDeclaration] = {}
        for each in declarations:  # the library's come first
            if isinstance(each, LetDeclaration):
                self._standard.setdefault(LIBRARY + each.name.name, each)
            if isinstance(each, LetDeclaration | AgentDeclaration):
                self._named[each.name.name] = each
        self.effects = {
            each.name.name: each for each in declarations if isinstance(each, tree.EffectDeclaration)
        }
        own = {
            each.name.place.source
            for each in declarations
            if isinstance(each, tree.Named | tree.FlowDeclaration) and not library.holds(each.name.place)
        }
        self.may_retry = any(_RETRYING.search(source.text) for source in own)
        self._others = {
            each.name.name for each in declarations if isinstance(each, tree.Named | tree.FlowDeclaration)
        }
        self._others |= {
            variant.name.name
            for each in declarations
            if isinstance(each, tree.TypeDeclaration)
            for variant in each.variants
        }

    def add(self, let: LetDeclaration) -> None:
        self._named[let.name.name] = let

    def is_global(self, name: str) -> bool:
        return name in self._others or name in ("Error", "Cancelled", "Result", tree.WILDCARD)

    def check(self, instance: flow_tree.Instance) -> None:
        kind = tree.spelling(instance.kind)
        methods = [each for name, each in self._named.items() if name == kind or name.startswith(f"{kind}.")]
        flow = self._flow_named(instance.kind) if isinstance(instance.kind, Name) else None
        methods += [flow] if flow else []
        if not methods:
            kinds = dict.fromkeys(name.partition(".")[0] for name in self._named if name[0].isupper())
            fix = did_you_mean(
                kind, kinds, f"declare it as an `agent`, or by methods: `let {kind}.run(task) = ...`"
            )
            raise refusal(instance.kind.place, "E-FLOW-01", f"unknown kind of agent {quote(kind)}", fix)
        known = dict.fromkeys(
            each.name.name for method in methods for each in method.parameters if not self._supplied(each)
        )
        for label, term in instance.settings:
            if label is None or label.name not in known:
                fix = did_you_mean(label.name if label else "", known, f"name one of {listing(known)}")
                raise refusal((label or term).place, "E-FLOW-01", f"this is no setting of {quote(kind)}", fix)

    def lacking(self, term: Term, instances: Mapping[str, flow_tree.Instance]) -> list[str]:
        """The inputs of a stage's call that it has not been given."""
        if not isinstance(term, Call):
            return []
        callee = term.callee
        if isinstance(callee, tree.Field) and callee.name == "call" and not term.arguments:
            return ["input"]
        target = self._target(callee, instances)
        if target is None:
            return []
        labels = {label.name for label, _ in (*term.arguments, *target[2]) if label}
        open_ = [each for each in self._inputs(target[1]) if each.name.name not in labels]
        left = open_[sum(label is None for label, _ in term.arguments) :]
        return [each.name.name for each in left if each.default is None]

    def supply(self, term: Term, instances: Mapping[str, flow_tree.Instance]) -> Term:
        """The term, with each of its calls in full."""
        term = tree.rebuilt(term, lambda part: self.supply(part, instances))
        target = self._target(term.callee, instances) if isinstance(term, Call) else None
        if target is None or not isinstance(term, Call):
            return term
        callee, declaration, settings = target
        callee = term.callee if isinstance(term.callee, OfAgent) else callee  # a loop supplies its body twice
        given = {label.name for label, _ in term.arguments if label}
        # An argument with no name is for the first input that has none yet, whatever the settings say.
        inputs = [each.name.name for each in self._inputs(declaration) if each.name.name not in given]
        unlabelled = sum(label is None for label, _ in term.arguments)
        if unlabelled > len(inputs):  # it is written as in Core, capabilities and all
            return structs.replace(term, callee=callee, braces=False)
        set_by = {label.name: value for label, value in settings if label}
        inputs.sort(key=lambda each: each in set_by)
        more = [building.labelled(name, set_by[name]) for name in inputs[unlabelled:] if name in set_by]
        for parameter in declaration.parameters:
            if (supplied := self._supplied(parameter)) and parameter.name.name not in given:
                more.append(building.labelled(parameter.name.name, building.name(supplied, term.place)))
        return structs.replace(term, callee=callee, arguments=(*term.arguments, *more), braces=False)

    def _target(
        self, callee: Term, instances: Mapping[str, flow_tree.Instance]
    ) -> tuple[Name, LetDeclaration | AgentDeclaration, Sequence[Argument]] | None:
        """What is called, its declaration, and the settings of its instance."""
        owner, method = (callee.owner, callee.name) if isinstance(callee, tree.Field) else (callee, None)
        if not isinstance(owner, Name):
            return None
        instance = instances.get(owner.name)
        kind = tree.spelling(instance.kind) if instance else owner.name
        names = [f"{kind}.{method or 'run'}", *[kind] * (method in (None, "run"))]
        for name in sorted(names, key=lambda name: not self._is_own(name, callee)):
            called = (
                OfAgent(callee.place, 1, name, owner.name) if instance else building.name(name, callee.place)
            )
            flow = self._flow_named(called)
            if declaration := flow or self._named.get(name) or self._standard.get(name):
                return called, declaration, instance.settings if instance else ()
        if instance is None:
            return None
        methods = [name.partition(".")[2] for name in self._named if name.startswith(f"{kind}.")] or ["run"]
        fix = did_you_mean(method or "", methods, f"its methods are {listing(methods)}")
        raise refusal(callee.place, "E-FLOW-01", f"{quote(kind)} has no method {quote(method or 'run')}", fix)

    def _is_own(self, name: str, callee: Term) -> bool:
        """The program's own declaration comes before the library's."""
        is_declared = name in self._named and not library.holds(self._named[name].name.place)
        return is_declared or self._flow_named(building.name(name, callee.place)) is not None

    def _inputs(self, declaration: LetDeclaration | AgentDeclaration) -> list[Parameter]:
        inputs = [each for each in declaration.parameters if not self._supplied(each)]
        if isinstance(declaration, LetDeclaration) or len(inputs) < 2:
            return inputs
        outputs = [each for each in inputs if each.type and each.type.form == "send"]
        return [each for each in inputs if each is not (outputs or inputs)[-1]]

    def _supplied(self, parameter: Parameter) -> str | None:
        """The effect that it takes; or `_` for a cancel port, since a flow cancels by scopes."""
        written = parameter.type
        payload = written.parts[0] if written and written.form in ("send", "receive") else written
        if payload is None or payload.form != "name":
            return None
        return (
            payload.name
            if payload.name in self.effects
            else tree.WILDCARD
            if payload.name == CANCEL.name
            else None
        )
