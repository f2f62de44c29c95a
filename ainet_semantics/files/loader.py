"""From the text of `net.json` to a checked Program."""

from __future__ import annotations

import gc
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import UNSET, UnsetType, structs

from ..ir import agents, document
from ..ir.agents import Agent
from ..ir.costs import Cost, is_amount
from ..ir.expressions import Expression, NoValue, evaluate
from ..ir.limits import Cutoff
from ..ir.program import Body, Case, End, Program, Rule, Template
from ..ir.source import Path, Source
from ..ir.values import Value, to_json
from . import json_text, shape, wiring
from .diagnostics import Errors, did_you_mean, listing, quote
from .expression_syntax import check_expression
from .symmetry import is_symmetric

_UNWRITTEN = {
    agents.PENDING.name: "an Effect and a Request",
    **dict.fromkeys([agents.NARROW.name, agents.WATCH.name], f"an `{agents.SCOPE.name}`"),
}


def load(source: Source) -> Program:
    """Raises InputError, with as many independent errors as one pass can find."""
    errors = Errors(source)
    with no_cycle_collection():
        parsed = json_text.parse(source)
        shape.check_version(parsed, document.FORMAT_VERSION, errors)
        written = shape.convert(parsed, document.Document, errors)
        del parsed
    return resolve(written, source)


def resolve(written: document.Document, source: Source) -> Program:
    errors = Errors(source)
    with no_cycle_collection():
        resolver = _Resolver(written, errors)
        program = Program(source, written, resolver.agents, resolver.rules(), resolver.initial_net())
    errors.raise_if_any()
    if not written.properties:
        return program
    from . import properties  # its parser is slow to load

    stated = (
        properties.parse(name, text, source.place(("properties", name)), program)
        for name, text in written.properties.items()
    )
    return structs.replace(program, properties=tuple(stated))


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """For work that makes millions of objects and no cycles: the collector would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Resolver:
    def __init__(self, written: document.Document, errors: Errors) -> None:
        self.written = written
        self.errors = errors
        self.agents = {name: self.declare(name, agent) for name, agent in written.agents.items()}
        self.agents |= agents.FIXED
        for op, effect in written.effects.items():
            for index, outcome in enumerate(effect.outcomes):
                self.check_outcome(outcome, ("effects", op, "outcomes", index))
            self.check_price(effect.cost, ("effects", op, "cost"))
            if effect.undoes is not UNSET:
                self.check_op(effect.undoes, ("effects", op, "undoes"))

    def declare(self, name: str, agent: document.Agent) -> Agent:
        path = ("agents", name)
        if name in agents.BUILT_IN_NAMES or name.startswith(agents.RESERVED_PREFIX):
            message = f"the name {quote(name)} is reserved for built-in cells"
            fix = "rename it; or, to use the built-in, remove this declaration"
            self.errors.add([path], "E-AGENT-01", message, fix, key=True)
        if not agent.ports:
            message = f"agent {quote(name)} has no port"
            self.errors.add([(*path, "ports")], "E-AGENT-02", message, 'give it a principal port: ["p"]')
        self.check_distinct("port", [(agent.ports, (*path, "ports"))])
        self.check_distinct("field", [(agent.data, (*path, "data"))])
        self.check_among("port", agent.port_types, agent.ports, (*path, "port_types"))
        self.check_among("field", agent.data_types, agent.data, (*path, "data_types"))
        self.check_budget(agent.budget, (*path, "budget"))
        if agent.budget and (agent.budget.interactions is not UNSET or not agent.budget.enforced):
            message = "only the net's budget can limit `interactions`, or go unenforced"
            self.errors.add([(*path, "budget")], "E-BUDGET-02", message, "move that to the net's budget")
        for index, op in enumerate(agent.effects or ()):
            self.check_op(op, (*path, "effects", index))
        return Agent(name, agent.ports, agent.data, idle=agent.idle)

    def check_among(self, kind: str, typed: Collection[str], names: Sequence[str], path: Path) -> None:
        known = set(names) if typed else ()
        for name in typed:
            if name not in known:
                fix = did_you_mean(name, names, f"the {kind}s are: {listing(names)}")
                self.errors.add(
                    [(*path, name)], "E-NAME-02", f"there is no {kind} {quote(name)}", fix, key=True
                )

    def check_budget(self, budget: document.Budget | UnsetType, path: Path) -> None:
        if budget is UNSET:
            return
        limits = {
            key: limit for key in document.BUDGET_LIMITS if (limit := getattr(budget, key)) is not UNSET
        }
        if bool(limits) == budget.unbounded:
            fix = f"limit one of {listing(document.BUDGET_LIMITS)}"
            self.errors.add([path], "E-BUDGET-02", "a budget has limits, or else is `unbounded`", fix)
        for key, limit in limits.items():
            if not is_amount(limit):
                message = f"the limit on {quote(key)} is not an amount"
                self.errors.add([(*path, key)], "E-BUDGET-02", message, "write a number of at least 0")

    def check_op(self, op: Value, path: Path) -> None:
        if type(op) is not str or op not in self.written.effects:
            name = op if type(op) is str else to_json(op)
            fix = did_you_mean(
                name, self.written.effects, "declare it under `effects`, by a name that is a text"
            )
            self.errors.add([path], "E-EFFECT-01", f"unknown op {quote(name)}", fix)

    def check_outcome(self, outcome: document.Outcome, path: Path) -> None:
        given = [key for key in ("ok", "error") if getattr(outcome, key) is not UNSET]
        self.check_price(outcome.cost, (*path, "cost"))
        if len(given) + outcome.hang != 1:
            message = "an outcome has exactly one of `ok`, `error` and `hang`"
            self.errors.add(
                [path], "E-EFFECT-02", message, 'list each by itself: {"ok": 1}, {"error": "down"}'
            )
        for key in given:
            check_expression(getattr(outcome, key), (*path, key), self.errors)

    def check_price(self, price: document.Price | UnsetType, path: Path) -> None:
        for key in Cost._fields if price else ():
            check_expression(getattr(price, key), (*path, key), self.errors)

    def rules(self) -> dict[tuple[Agent, Agent], Rule]:
        rules: dict[tuple[Agent, Agent], Rule] = {}
        for index, written in enumerate(self.written.rules):
            rule = self.rule(written, ("rules", index))
            if rule is None:
                continue
            if earlier := rules.get((rule.left, rule.right)) or rules.get((rule.right, rule.left)):
                paths = [(*rule.path, "left"), (*earlier.path, "left")]
                message = f"there are two rules for {quote(rule.left.name)} and {quote(rule.right.name)}"
                self.errors.add(paths, "E-RULE-01", message, "merge them into one rule with several `cases`")
            rules[rule.left, rule.right] = rule
        return rules

    def rule(self, written: document.Rule, path: Path) -> Rule | None:
        errors_before = len(self.errors)
        patterns = {"left": written.left, "right": written.right}
        left, right = (self.pattern(pattern, (*path, side)) for side, pattern in patterns.items())
        boundary = [(pattern.aux, (*path, side, "aux")) for side, pattern in patterns.items()]
        self.check_distinct("wire", boundary)
        one, other = (
            None if pattern.variable is UNSET else pattern.variable for pattern in patterns.values()
        )
        if one is not None and one == other:
            paths: list[Path] = [(*path, "right", "as"), (*path, "left", "as")]
            self.errors.add(paths, "E-NAME-01", f"both sides are named {quote(one)}", "rename one")
        if left is None or right is None or len(self.errors) > errors_before:
            return None
        if {left.name, right.name} <= agents.BUILT_IN_NAMES:
            message = f"{quote(left.name)} and {quote(right.name)} are both built in"
            self.errors.add(
                [(*path, "left")], "E-RULE-02", message, "declare an agent of your own for one side"
            )
        cases = [
            self.case(case, (*path, "cases", index), boundary) for index, case in enumerate(written.cases)
        ]
        rule = Rule(left, right, (one, other), tuple(cases), path, written.implicit)
        if left is right and len(self.errors) == errors_before:
            self.check_symmetric(rule)
        return rule

    def pattern(self, pattern: document.Pattern, path: Path) -> Agent | None:
        name = pattern.agent
        agent = agents.FAMILIES[name].of_size(1) if name in agents.FAMILIES else self.agents.get(name)
        if agent and (agent.waiter or agent in (agents.EFFECT, agents.SCOPE, agents.NARROW)):
            message = f"no rule may match {quote(name)}: the kernel says what it does"
            self.errors.add([(*path, "agent")], "E-RULE-03", message, "match the cell that it produces")
            return None
        return self.agent(name, len(pattern.aux), path, "aux" if pattern.aux else "agent", unwritten=1)

    def case(self, case: document.Case, path: Path, boundary: Sequence[tuple[Sequence[str], Path]]) -> Case:
        check_expression(case.when, (*path, "when"), self.errors)
        body = self.body(case, path, boundary, unwritten=1)
        for cell in body.cells:
            if cell.agent is agents.EFFECT:
                fix = "put the Effect in the initial net and pass it in on a wire; share it with a Dup"
                self.errors.add([(*cell.path, "agent")], "E-RULE-04", "a rule may not create an Effect", fix)
        return Case(case.when, body, path)

    def check_symmetric(self, rule: Rule) -> None:
        for case in rule.cases:
            if not is_symmetric(rule, case):
                message = f"this case tells two {quote(rule.left.name)} cells apart, but a pair has no order"
                fix = "make it the same with the sides swapped, or use two agents"
                self.errors.add([case.path], "E-RULE-05", message, fix)

    def initial_net(self) -> Body:
        net = self.written.net
        boundary = [(net.free, ("net", "free"))]
        self.check_distinct("free port", boundary)
        self.check_among("free port", net.port_types, net.free, ("net", "port_types"))
        self.check_budget(net.budget, ("net", "budget"))
        free = set(net.free)
        for index, output in enumerate(net.outputs):
            if output not in free:
                fix = did_you_mean(output, net.free, "list it in `free` too")
                message = f"output {quote(output)} is not a free port"
                self.errors.add([("net", "outputs", index)], "E-NAME-02", message, fix)
        errors_before = len(self.errors)
        body = self.body(net, ("net",), boundary, unwritten=0)
        if len(self.errors) > errors_before:
            return body
        return Body(tuple(map(self.with_values, body.cells)), body.wiring)

    def with_values(self, cell: Template) -> Template:
        data = cell.data
        if any(type(expression) in (dict, list) for expression in data.values()):
            data = {field: self.value(part, (*cell.path, "data", field)) for field, part in data.items()}
        if cell.agent is agents.EFFECT:
            self.check_op(data["op"], (*cell.path, "data", "op"))
        return cell if data is cell.data else structs.replace(cell, data=data)

    def value(self, expression: Expression, path: Path) -> Value:
        try:
            return evaluate(expression, {})
        except (NoValue, Cutoff) as error:
            self.errors.add(
                [path], "E-EXPR-03", str(error), "the initial net has no variables: write the value"
            )
            return None

    def body(
        self,
        written: document.Net | document.Case,
        path: Path,
        boundary: Sequence[tuple[Sequence[str], Path]],
        unwritten: int,
    ) -> Body:
        """`unwritten` ports of each boundary owner have no wire name: in a rule, the principal one."""

        def path_of(end: End) -> Path:
            owner, port = end
            if owner < len(boundary):
                return (*boundary[owner][1], port - unwritten)
            if (index := owner - len(boundary)) < len(written.cells):
                return (*path, "cells", index, "ports", port)
            return (*path, "links", index - len(written.cells), port)

        cells = [self.cell(cell, (*path, "cells", index)) for index, cell in enumerate(written.cells)]
        owners: list[Sequence[str | None]] = [[*[None] * unwritten, *names] for names, _ in boundary]
        owners += [cell.ports for cell in written.cells]
        return Body(tuple(filter(None, cells)), wiring.connect(owners, written.links, path_of, self.errors))

    def cell(self, cell: document.Cell, path: Path) -> Template | None:
        if cell.agent in _UNWRITTEN:
            message = f"{quote(cell.agent)} cannot be written"
            self.errors.add(
                [(*path, "agent")],
                "E-CELL-04",
                message,
                f"write {_UNWRITTEN[cell.agent]}, from which it comes",
            )
            return None
        agent = self.agent(cell.agent, len(cell.ports), path, "ports", unwritten=0)
        if agent is None:
            return None
        data = cell.data
        if tuple(data) != agent.fields:
            self.check_fields(cell, agent, path)
            data = {field: data.get(field) for field in agent.fields}
        for field, expression in data.items():
            if type(expression) in (dict, list):
                check_expression(expression, (*path, "data", field), self.errors)
        return Template(agent, data, None if cell.at is UNSET else cell.at, cell.ports, path)

    def check_fields(self, cell: document.Cell, agent: Agent, path: Path) -> None:
        declared = set(agent.fields)
        unknown = [field for field in cell.data if field not in declared]
        missing = [field for field in agent.fields if field not in cell.data]
        for field in unknown:
            fix = did_you_mean(field, missing, f"its fields are: {listing(agent.fields)}")
            message = f"{quote(agent.name)} has no field {quote(field)}"
            self.errors.add([(*path, "data", field)], "E-CELL-03", message, fix, key=True)
        if len(missing) > len(unknown):
            message = f"this {quote(agent.name)} lacks a value for {listing(missing)}"
            self.errors.add([path], "E-CELL-03", message, f'add "data": {{"{missing[0]}": ...}}')

    def agent(self, name: str, wires: int, path: Path, key: str, unwritten: int) -> Agent | None:
        """The agent of this name that has a port for each wire."""
        family = agents.FAMILIES.get(name)
        agent = family.with_ports(wires + unwritten) if family else self.agents.get(name)
        if agent and len(agent.ports) == wires + unwritten:
            return agent
        if agent or family:
            ports = family.ports if family else ", ".join(self.agents[name].ports)
            message = f"{wires} wire{'s' * (wires != 1)} given, but the ports of {quote(name)} are ({ports})"
            fix = (
                "name in `aux` a wire for each port but the first"
                if unwritten
                else "name a wire for each port"
            )
            self.errors.add([(*path, key)], "E-CELL-02", message, fix)
        else:
            fix = did_you_mean(name, [*self.agents, *agents.FAMILIES], "declare it under `agents`")
            self.errors.add([(*path, "agent")], "E-CELL-01", f"unknown agent {quote(name)}", fix)
        return None

    def check_distinct(self, kind: str, lists: Sequence[tuple[Sequence[str], Path]]) -> None:
        first: dict[str, Path] = {}
        for names, path in lists:
            for index, name in enumerate(names):
                if name in first:
                    fix = (
                        "rename one"
                        if kind in ("port", "field")
                        else "use two names, and join them in `links`"
                    )
                    message = f"{kind} {quote(name)} is listed twice"
                    self.errors.add([(*path, index), first[name]], "E-NAME-01", message, fix)
                first[name] = (*path, index)
