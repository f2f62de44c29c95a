"""The value of each kind of term. `wanted` is the type of the port that will take it, if that is known."""

from __future__ import annotations

from dataclasses import replace

from ainet_semantics.files.diagnostics import CheckError, did_you_mean, quote
from ainet_semantics.ir.agents import EFFECT
from ainet_types.types.messages import as_input
from ainet_types.types.sessions import Shape, Type

from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import DataConstructor, match
from ..names.symbols import FUNCTIONS, SIZED_WAITER
from ..syntax import tree
from ..syntax.tree import Call, LetDeclaration, Name, Term
from . import branches, built_ins, cells, functions, messages, statements, values
from .performers import InStage
from .scope import NeedsCells, Scope
from .values import Data, Value

_MAX_DEPTH = 110
_CALLED_HERE = {
    **dict.fromkeys(["map", "each"], "Split(items, fn(item) => ...)"),
    **dict.fromkeys(["reduce", "fold", "sum"], "Reduce(items, start, fn(total, item) => ...)"),
    **dict.fromkeys(["str", "string"], "text(value)"),
}


def value(scope: Scope, term: Term, wanted: Type | None = None) -> Value:
    found = evaluate(scope, term, wanted)
    if found is None:
        fix = "write it as a statement of its own, or leave out the port that gives its result"
        raise refusal(term.place, "E-TERM-01", "this has all its wires, so it stands for nothing", fix)
    return found


def data(scope: Scope, term: Term) -> Data:
    found = value(scope, term)
    return values.reading(found, term.place) if isinstance(found, Wire) else found


def evaluate(
    scope: Scope, term: Term, wanted: Type | None = None, *, is_statement: bool = False
) -> Value | None:
    """None for a term that only builds cells."""
    unit = scope.unit
    unit.output.spend(1, term.place)
    if unit.depth > _MAX_DEPTH:
        message = f"with each `let` written out, this is nested deeper than the limit of {_MAX_DEPTH}"
        raise refusal(term.place, "E-LIMIT-02", message, "let an agent do a part of it")
    unit.depth += 1
    try:
        match term:
            case Name():
                return _name(scope, term, wanted)
            case InStage():
                inner = replace(scope, performer=scope.performer._replace(stage=term.stage))
                return _call(inner, term, wanted, is_statement)
            case Call():
                return _call(scope, term, wanted, is_statement)
            case tree.Literal():
                return cells.numeral(scope, term, wanted) or Data(term.value)
            case tree.Field():
                return values.field_of(data(scope, term.owner), term.name, term.place)
            case tree.Operation():
                return _operation(scope, term, wanted)
            case tree.ListTerm():
                chain = cells.chain(scope, term, wanted)
                return chain or values.list_of([data(scope, item) for item in term.items], term.place)
            case tree.RecordTerm():
                return values.record_of(
                    {name: data(scope, part) for name, part in term.fields.items()}, term.place
                )
            case tree.Index():
                operands = [data(scope, term.owner), data(scope, term.index)]
                return values.operation("ain.get", operands, term.place)
            case tree.TupleTerm():
                return built_ins.tuple_of(scope, term, wanted) if term.items else Data(None)
            case tree.Label():
                return messages.label(scope, term)
            case tree.Conditional():
                return branches.conditional(scope, term, wanted, is_statement)
            case tree.Match():
                return branches.matching(scope, term, wanted, is_statement)
            case tree.Block():
                inner = replace(scope, names=dict(scope.names))
                return statements.build(inner, term.statements, wanted, is_statement=is_statement)
            case tree.Function():
                return functions.closure(scope, term, wanted)
        assert isinstance(term, tree.Placed)
        return evaluate(replace(scope, node=term.node), term.term, wanted, is_statement=is_statement)
    finally:
        unit.depth -= 1


def look_up(scope: Scope, name: Name) -> Value | None:
    """What a name stands for in this body. None if it is one of the program's."""
    if name.name in scope.names:
        return scope.names[name.name]
    if is_global(scope, name):
        return None
    if not scope.is_open:
        raise unknown(scope, name, "E-NAME-02", "name")
    scope.names[name.name] = wire = scope.wiring.add(Wire(name.name, name.place))
    return wire


def is_global(scope: Scope, name: Name) -> bool:
    """A wire may be called `first` or `text`: without brackets, only a program's own function is meant."""
    symbols = scope.symbols
    if let := symbols.let(name, in_library=scope.in_library):
        return let is symbols.lets.get(name.name) or not let.parameters
    tables = (symbols.agents, symbols.machines, symbols.constructors, symbols.effects)
    return name.name == tree.WILDCARD or any(name.name in table for table in tables)


def let_of(scope: Scope, callee: Term) -> LetDeclaration | None:
    """`Kind.method` is one name."""
    if (
        isinstance(callee, tree.Field)
        and isinstance(callee.owner, Name)
        and callee.owner.name not in scope.names
    ):
        callee = Name(callee.place, 1, f"{callee.owner.name}.{callee.name}")
    if not isinstance(callee, Name) or callee.name in scope.names:
        return None
    if callee.name in FUNCTIONS and scope.symbols.is_standard(callee, in_library=scope.in_library):
        return None
    return scope.symbols.let(callee, in_library=scope.in_library)


def unknown(scope: Scope, name: Name, code: str, kind: str) -> CheckError:
    fix = did_you_mean(
        name.name, [*scope.names, *scope.symbols.spellings()], "declare it, or import its file"
    )
    if name.name.lower() in _CALLED_HERE:
        fix = f"write `{_CALLED_HERE[name.name.lower()]}`"
    return refusal(name.place, code, f"unknown {kind} {quote(name.name)}", fix)


def _name(scope: Scope, name: Name, wanted: Type | None) -> Value | None:
    if (found := look_up(scope, name)) is not None:
        if isinstance(found, Data):
            scope.unit.output.spend(found.size - 1, name.place)
        elif found.is_ambient:
            segment, copy = scope.result(name.place, found.type)
            scope.body.link(segment, scope.wiring.use(found, name.place))
            return copy
        return found
    if name.name == tree.WILDCARD:
        segment, wire = scope.result(name.place)
        scope.body.erase(segment, name.place, scope.node)
        return wire
    if name.name in scope.symbols.effects:
        return capability(scope, name)
    return _call(scope, Call(name.place, name.depth, name, ()), wanted, False)


def capability(scope: Scope, op: Name) -> Wire:
    if not scope.is_net:
        fix = f"give the agent a port of type `!{op.name}`, and pass `{op.name}` to it in the net"
        message = f"only the net itself can grant the effect {quote(op.name)}"
        raise refusal(op.place, "E-EFFECT-01", message, fix)
    segment, wire = scope.result(op.place, as_input(Type(Shape("capability", op.name))))
    scope.cell(EFFECT.name, [segment], op.place, {"op": op.name})
    return wire


def _call(scope: Scope, call: Call, wanted: Type | None, is_statement: bool) -> Value | None:
    callee, symbols = call.callee, scope.symbols
    if isinstance(callee, tree.Field) and callee.name == "call":
        return messages.call(scope, callee.owner, call)
    if isinstance(callee, Name) and _is_effect(scope, callee.name):
        holder = callee.name if scope.is_net or callee.name in scope.names else "port"
        message = f"{quote(callee.name)} is an effect, not a function"
        raise refusal(call.place, "E-EFFECT-01", message, f"write `{holder}.call(...)`")
    if let := let_of(scope, callee):
        return functions.inline(scope, let, call, wanted, is_statement)
    if instance := cells.instance(scope, callee):
        return cells.create(scope, instance, call)
    if not isinstance(callee, Name) or callee.name in scope.names:
        return functions.apply(scope, value(scope, callee), call.arguments, call.place)
    name = callee.name
    if name in symbols.constructors:
        return _construct(scope, symbols.constructors[name], call)
    if name in FUNCTIONS:
        given = match(name, ["value", "key", "end"][: FUNCTIONS[name]], call.arguments, call.place)
        return values.operation(f"ain.{name}", [data(scope, each) for each in given.values()], call.place)
    if waiter := SIZED_WAITER.fullmatch(name):
        return built_ins.waiter(scope, waiter[1], int(waiter[2] or 0), call, is_statement)
    if name in built_ins.BY_NAME:
        return built_ins.BY_NAME[name](scope, call)
    raise unknown(scope, callee, "E-CELL-01", "agent or function")


def _is_effect(scope: Scope, name: str) -> bool:
    held = scope.names.get(name)
    if held is None:
        return name in scope.symbols.effects and name not in scope.symbols.lets
    port = scope.type_of(held) if isinstance(held, Wire) else None
    return bool(port and port.capability)


def _construct(scope: Scope, constructor: DataConstructor, call: Call) -> Data:
    if constructor.takes_whole(call.arguments, call.braces):
        made = data(scope, call.arguments[0].term)
    elif constructor.fields is None:
        made = data(scope, match(constructor.name, ["value"], call.arguments, call.place)["value"])
    else:
        given = match(constructor.name, constructor.fields, call.arguments, call.place)
        made = messages.variant(
            constructor, {name: data(scope, term) for name, term in given.items()}, call.place
        )
    return made._replace(carrier=constructor.carrier, insists=True)


def _operation(scope: Scope, term: tree.Operation, wanted: Type | None) -> Value | None:
    operator, (first, *later) = term.operator, term.operands
    if operator in ("and", "or"):
        try:
            with scope.data_only():
                return values.operation(operator, [data(scope, each) for each in term.operands], term.place)
        except NeedsCells:
            # The later operands build cells, which must not be built unless they are needed.
            rest = tree.Operation(term.place, term.depth, operator, tuple(later)) if later[1:] else later[0]
            settled = tree.Literal(term.place, 1, operator == "or")
            ways = (rest, settled) if operator == "and" else (settled, rest)
            choice = tree.Conditional(term.place, term.depth, first, *ways)
            return branches.conditional(scope, choice, wanted, False)
    operands = [data(scope, each) for each in term.operands]
    if operator == "++" and any(type(each.expression) is list for each in operands):
        joined = operands[0]
        for each in operands[1:]:
            joined = values.operation("ain.append", [joined, each], term.place)
        return joined
    return values.operation({"++": "cat", "text": "ain.text"}.get(operator, operator), operands, term.place)
