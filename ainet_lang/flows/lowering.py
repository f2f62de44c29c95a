"""A flow is a `let` of its inputs and of the capabilities that it needs. The main one also gets a net."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from ainet_semantics.files.diagnostics import CheckError, did_you_mean, quote
from ainet_semantics.ir.document import INPUT_PREFIX
from ainet_semantics.ir.source import Place
from ainet_types.notation.parsing import written

from ..errors import Refusals, refusal, refuse_repeats
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Argument, FlowDeclaration, LetDeclaration, Name, Parameter, Statement, Term
from ..terms.marks import Promised
from ..terms.performers import in_stage
from . import building, wrappers
from .blocks import Block
from .callees import Callees
from .contexts import MAX_NESTING, Context, walk


def uses(flows: Sequence[FlowDeclaration]) -> Sequence[str]:
    """The names of the library that lowering may bring in."""
    return wrappers.LIBRARY_NAMES if flows else ()


def lower(
    flows: Sequence[FlowDeclaration],
    main: FlowDeclaration | None,
    declarations: Sequence[tree.Declaration],
    refusals: Refusals,
) -> tuple[list[tree.Declaration], tree.NetDeclaration | None]:
    """Raises CheckError if a flow has an error, since nothing of it could then be checked."""
    lowering = _Lowering(flows, main, declarations)
    for each in flows:
        with refusals.noting():
            lowering.as_let(each)
    if refusals.diagnostics:
        raise CheckError(*refusals.diagnostics)
    net = lowering.net_of(main) if main else None
    return lowering.made, net


class _Lowering:
    def __init__(
        self,
        flows: Sequence[FlowDeclaration],
        main: FlowDeclaration | None,
        declarations: Sequence[tree.Declaration],
    ) -> None:
        self._main = main
        self.made: list[tree.Declaration] = []
        self._flows = {each.name.name: each for each in flows}
        self._lets: dict[int, LetDeclaration] = {}
        self._begun: list[FlowDeclaration] = []
        self._callees = Callees(declarations, self._flow_named)

    def as_let(self, declared: FlowDeclaration) -> LetDeclaration:
        if id(declared) not in self._lets:
            self._begun.append(declared)
            try:
                self._lets[id(declared)] = self._lower(declared)
            finally:
                self._begun.pop()
        return self._lets[id(declared)]

    def net_of(self, main: FlowDeclaration) -> tree.NetDeclaration:
        """Each input is asked of the world. Its default is the first outcome of that."""
        place, outputs = main.name.place, _parameters(main, flow.Output)
        arguments, inputs = [], _parameters(main, flow.Input)
        for name, type_, _, default in inputs:
            op = building.name(INPUT_PREFIX + name.name, name.place)
            outcomes = (building.labelled("ok", _constant(default, inputs)),) if default else None
            self.made.append(
                tree.EffectDeclaration(op, None, type_, outcomes, kind=building.name("input", name.place))
            )
            arguments.append(Argument(name, building.call(tree.Field(name.place, 1, op, "call"), name.place)))
        let = self.as_let(main)
        arguments += [
            Argument(each.name, each.name)
            for each in let.parameters
            if each.name.name in self._callees.effects
        ]
        whole = building.name("outputs'", place)
        body = [
            Statement(
                place,
                whole,
                in_stage(building.call(let.name, place, *arguments), let.name.name),
                is_data=True,
            )
        ]
        for name, *_ in outputs:
            body.append(
                Statement(
                    name.place,
                    name,
                    tree.Field(name.place, 1, whole, name.name)
                    if outputs[1:]
                    else tree.moved(whole, name.place),
                )
            )
        ports = [
            Parameter(name, written("send", type_.place, parts=[type_, written("end", type_.place)]))
            for name, type_, *_ in outputs
            if type_
        ]
        return tree.NetDeclaration(place, tuple(ports), _budget(main), tuple(body), False)

    def _flow_named(self, name: Name) -> LetDeclaration | None:
        declared = self._flows.get(name.name)
        if declared is None:
            return None
        if any(declared is each for each in self._begun) or len(self._begun) > MAX_NESTING:
            message = (
                f"the flow {quote(name.name)} is a stage of itself, or nested more than {MAX_NESTING} deep"
            )
            raise refusal(name.place, "E-FLOW-02", message, "write a `loop`, which has a bound")
        return self.as_let(declared)

    def _lower(self, declared: FlowDeclaration) -> LetDeclaration:
        inputs, outputs = (
            _parameters(declared, flow.Input),
            [each.name for each in _parameters(declared, flow.Output)],
        )
        if not outputs:
            raise refusal(
                declared.name.place,
                "E-FLOW-04",
                "this flow has no output",
                "declare one: `output answer: Text`",
            )
        mentions: defaultdict[str, list[Place]] = defaultdict(list)
        values = {each.name.name for each in inputs}
        for part in walk(declared.items):
            if isinstance(part, Name):
                mentions[part.name].append(part.place)
            values.update(_defined(part))
        for taken in sorted(each for each in values if each[0].isupper() and self._callees.is_global(each)):
            message = f"{quote(taken)} is already the name of a type, an agent or an effect"
            raise refusal(
                mentions.get(taken, [declared.name.place])[0], "E-NAME-01", message, "rename the value"
            )
        context = Context(
            self._callees,
            declared.name.name,
            values,
            mentions,
            [each.name for each in outputs],
            self._declare,
        )
        block = Block(
            context,
            [each for each in declared.items if not isinstance(each, flow.Input | flow.Output | tree.Budget)],
        )
        given = {each.name.name: each.name for each in inputs}
        for node in (node for node in block.nodes if node.name.name in given):
            raise refusal(
                [node.name.place, given[node.name.name].place],
                "E-NAME-01",
                f"{node.title} is an input",
                "rename one",
            )
        defined = {node.name.name for node in block.nodes}
        for name in (*block.needs, *(each for each in outputs if each.name not in defined)):
            if name.name not in given:
                raise _no_value(context, name)
        body = block.giving(outputs, declared.name.place)
        if declared is self._main:  # the net has its types and its budget
            return self._declare(declared.name, [each._replace(type=None) for each in inputs], body)
        if limits := _limits(declared):
            body = self._callees.supply(building.within_budget(body, limits), {})
        return self._declare(declared.name, list(map(_promised, inputs)), self._as_declared(declared, body))

    def _as_declared(self, declared: FlowDeclaration, body: Term) -> Term:
        """The body, held to the types of the flow's outputs."""
        outputs = _parameters(declared, flow.Output)
        place, types = outputs[0].name.place, [each.type for each in outputs if each.type]
        names = [each.name.name for each in outputs]
        type_ = written("record", place, parts=types, labels=names) if types[1:] else types[0]
        value = building.name("outputs" if names[1:] else names[0], place)
        check = building.name(f"{declared.name.name}'outputs", place)
        self._declare(check, [_promised(Parameter(value, type_))], value)
        return building.call(check, place, structs.replace(body, place=place))

    def _declare(self, name: Name, parameters: Sequence[Parameter], body: Term) -> LetDeclaration:
        used = dict.fromkeys(
            each.name for each in tree.free_names(body) if each.name in self._callees.effects
        )
        place = name.place
        capabilities = [
            Parameter(
                building.name(op, place),
                written("send", place, parts=[written("name", place, op), written("end", place)]),
            )
            for op in used
        ]
        recurs = any(each.name == name.name for each in tree.free_names(body))
        let = LetDeclaration(name, (*parameters, *capabilities), body, recurs)
        self._callees.add(let)
        if recurs:
            let = let._replace(body=self._callees.supply(body, {}))
        self.made.append(let)
        return let


def _parameters(declared: FlowDeclaration, kind: type[flow.Input | flow.Output]) -> list[Parameter]:
    found = [each.parameter for each in declared.items if type(each) is kind]
    refuse_repeats((each.name for each in found), "declared")
    return found


def _promised(parameter: Parameter) -> Parameter:
    return parameter._replace(name=Promised(parameter.name.place, 1, parameter.name.name))


def _constant(default: Term, inputs: Sequence[Parameter]) -> Term:
    names = {each.name.name for each in inputs}
    for name in (each for each in tree.free_names(default) if each.name in names):
        message = "the default of an input of the main flow cannot depend on an input"
        raise refusal(name.place, "E-FLOW-02", message, "give it a constant, or make it a `stage`")
    return default


def _budget(declared: FlowDeclaration) -> tree.Budget | None:
    budgets = [each for each in declared.items if isinstance(each, tree.Budget)]
    if budgets[1:]:
        raise refusal(budgets[1].place, "E-NAME-01", "`budget` is given twice", "keep one")
    return budgets[0] if budgets else None


def _limits(declared: FlowDeclaration) -> list[Argument]:
    budget = _budget(declared)
    limits = budget.limits if budget and budget.limits else {}
    for key in limits.keys() & {"enforced", "interactions"}:
        message = f"only the budget of the main flow can have {quote(key)}"
        raise refusal(limits[key].place, "E-FLOW-02", message, "move it there")
    return [building.labelled(*each) for each in limits.items()]


def _defined(part: object) -> list[str]:
    match part:
        case flow.Stage() | flow.Join(name=Name()):
            return [part.name.name] if part.name else []
        case flow.Loop():
            return [part.variable.name]
        case flow.Chain():
            return [link.name for link in part.links[1:] if isinstance(link, Name)]
    return []


def _no_value(context: Context, name: Name) -> CheckError:
    if name.name in context.one_sided:
        choice, truth = context.one_sided[name.name]
        way = f"`{tree.spelling(choice.condition)}` is {'false' if truth else 'true'}"
        message = f"{quote(name.name)} never gets a value if {way}"
        fix = "give it one in both branches; or move what waits for it into the branch that has it"
        return refusal([name.place, choice.condition.place], "E-FLOW-04", message, fix)
    if name.name in context.outputs:
        fix = f"lead a stage into it: `stage -> {name.name}`"
        return refusal(name.place, "E-FLOW-04", f"nothing gives the output {quote(name.name)} a value", fix)
    if name.name in context.values:
        fix = "the stages of a loop or a race are its own: use its result"
        return refusal(name.place, "E-FLOW-04", f"{quote(name.name)} has no value here", fix)
    fix = did_you_mean(name.name, context.values, "make it an `input`, or a `stage`")
    return refusal(name.place, "E-NAME-02", f"unknown name {quote(name.name)}", fix)
