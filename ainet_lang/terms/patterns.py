"""The two sides of a rule: which agent each matches, what it names, and what it asks of the data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ainet_semantics.files.diagnostics import CheckError, did_you_mean, listing, quote
from ainet_semantics.ir.agents import CANCELLED, DUP, ERROR, RESULT
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Place
from ainet_types.notation.parsing import written
from ainet_types.notation.syntax import Written
from ainet_types.types.data import TAG
from ainet_types.types.messages import CONTINUES, DELEGATE, LABEL_PREFIX, Constructor
from ainet_types.types.sessions import Type, head

from ..emitting.output import Side
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import PLAIN, Carrier, Signature, match
from ..names.symbols import Symbols, is_built_in
from ..syntax import tree
from ..syntax.tree import Argument, Call, Name, Term
from . import built_ins, evaluation, messages, values
from .scope import SAME_STATE, Scope, Unit
from .values import Data


class Port(NamedTuple):
    name: str
    pattern: Term | None  # None for the port that takes the rule's result
    type: Type | None


class Pattern(NamedTuple):
    agent: str
    place: Place
    ports: Sequence[Port] = ()
    fields: Mapping[str, Term] = {}
    content: tuple[Carrier, Term] | None = None  # a pattern for the value that the cell carries
    principal: Term | None = None
    signature: Signature | None = None

    def side(self, other: Side | None = None) -> Side:
        """Its data goes by the agent's own name, so that messages about it can be read."""
        name = self.agent.partition("[")[0].strip(CONTINUES + LABEL_PREFIX)
        return Side(
            self.agent,
            [port.name for port in self.ports],
            name + "'" * bool(other and other.variable == name),
        )


def of_agent(signature: Signature, term: Term) -> Pattern:
    callee, arguments = tree.as_call(term)
    braces = isinstance(term, Call) and term.braces
    given = signature.match(arguments, term.place, all_fields=not braces)
    fields = {
        each.name: given[each.name] for each in signature.members if not each.is_port and each.name in given
    }
    if isinstance(callee, tree.Index):
        names = [each.name for each in signature.state_fields]
        fields |= match(
            signature.name, names, tree.as_call(callee.index)[1], callee.index.place, optional=names
        )
    principal, *aux = signature.ports
    ports = [Port(name, given.get(name), signature.types.get(name)) for name in aux]
    return Pattern(
        signature.name, term.place, ports, fields, principal=given.get(principal), signature=signature
    )


def of_message(unit: Unit, term: Term, port: Type | None, principal: Term) -> list[Pattern]:
    """There are several only for `_`. `principal` names what follows on the port."""
    is_variable = isinstance(term, Name) and not term.name[0].isupper()
    term = term if is_variable else _spelled_out(unit.symbols, term)
    options = unit.symbols.traffic(port).messages
    if tree.is_wildcard(term) and options:
        return [
            _anything(unit, each, term, principal)
            for each in options.values()
            if each.agent != ERROR.name or len(options) == 1
        ]
    found = _message(unit.symbols, term, port)
    continued = options.get(found.agent)
    if continued and continued.agent.endswith(CONTINUES):
        following = Port("next", principal, continued.ports["next"])
        found = found._replace(agent=continued.agent, ports=[*found.ports, following])
    if not found.signature and found.agent not in ("Tuple", DUP.name):
        messages.declare(unit, found.agent, [each.name for each in found.ports], term.place)
    return [found]


def named_type(symbols: Symbols, term: Term) -> Written | None:
    """The type of the message that a pattern names, if it names one."""
    callee, _ = tree.as_call(_spelled_out(symbols, term))
    if op := _answered(symbols, callee):
        return written("response", callee.place, op)
    if not isinstance(callee, Name) or callee.name == RESULT.name:
        return None
    if constructor := symbols.constructors.get(callee.name):
        return written("name", callee.place, constructor.carrier.type or constructor.name)
    is_variant = callee.name in symbols.agents and symbols.agents[callee.name].is_variant
    return written("name", callee.place, callee.name) if is_variant else None


def _spelled_out(symbols: Symbols, term: Term) -> Term:
    """The name of a constant, such as `Denied`, matches that constant."""
    let = symbols.let(term, in_library=False) if isinstance(term, Name) else None
    return tree.moved(let.body, term.place) if let and not let.parameters and not let.is_recursive else term


def _anything(unit: Unit, message: Constructor, wildcard: Term, principal: Term) -> Pattern:
    if message.declared:
        names = unit.symbols.agents[message.agent].ports[1:]
    else:
        names = tuple(message.ports)
        messages.declare(unit, message.agent, names, wildcard.place)
    is_continued = message.agent.endswith(CONTINUES)
    ports = [
        Port(name, principal, message.ports[name])
        if is_continued and name == "next"
        else Port(name, wildcard, None)
        for name in names
    ]
    return Pattern(message.agent, wildcard.place, ports)


def _message(symbols: Symbols, term: Term, port: Type | None) -> Pattern:
    place, traffic = term.place, symbols.traffic(port)
    callee, arguments = tree.as_call(term)
    name = callee.name if isinstance(callee, Name) else ""
    options = traffic.messages
    if DELEGATE in options and name not in (ERROR.name, CANCELLED.name):
        return Pattern(DELEGATE, place, [Port("port", term, options[DELEGATE].ports["port"])])
    if isinstance(term, tree.Label):
        if port and options and LABEL_PREFIX + term.name not in options:
            fix = did_you_mean(LABEL_PREFIX + term.name, options, f"match one of {listing(options)}")
            raise refusal(place, "E-SESSION-01", f"this agent's first port {head(port)}", fix)
        return Pattern(LABEL_PREFIX + term.name, place)
    if isinstance(term, tree.TupleTerm) and term.items:
        types = built_ins.parts_of(symbols, port, len(term.items))
        parts = [
            Port(f"x{number}", *each) for number, each in enumerate(zip(term.items, types, strict=True), 1)
        ]
        return Pattern("Tuple", place, parts)
    if name in symbols.agents:
        return of_agent(symbols.agents[name], term)
    if name == DUP.name:
        given = match(name, [*DUP.ports, "label"], arguments, place, optional=["label"])
        ports = [Port(each, given.pop(each), None) for each in DUP.ports]
        return Pattern(name, place, ports[1:], given, principal=ports[0].pattern)
    if op := _answered(symbols, callee):
        is_whole = (
            len(arguments) == 1 and not arguments[0].label and isinstance(term, Call) and not term.braces
        )
        content = arguments[0].term if is_whole else _labelled(f"{op}.Response", arguments, place)
        return Pattern(RESULT.name, place, content=(PLAIN, content))
    if constructor := symbols.constructors.get(name):
        # An answer has no name of its own, but may be matched by the name of its type.
        is_answer = traffic.only_carrier == PLAIN and constructor.carrier.type
        carrier = PLAIN if is_answer else constructor.carrier
        return Pattern(carrier.agent, place, content=(carrier, term))
    if isinstance(term, Call) or name[:1].isupper():
        raise unknown(symbols, callee)
    if port and options and not traffic.only_carrier:
        fix = f"name one of {listing(options)}, or write `_`"
        raise refusal(
            place, "E-RULE-06", f"this agent's first port {head(port)}: say which message is meant", fix
        )
    carrier = traffic.only_carrier or PLAIN
    return Pattern(carrier.agent, place, content=(carrier, term))


def bind(scope: Scope, pattern: Pattern, variable: str, segments: Sequence[int]) -> list[Data]:
    """Give the pattern's names their meaning. Returns the tests that the data must pass."""
    for (port, name, type_), segment in zip(pattern.ports, segments, strict=True):
        if name is None:
            continue
        if tree.is_wildcard(name):
            scope.body.erase(segment, name.place)
        elif isinstance(name, Name) and not _is_constructor(scope.symbols, name.name):
            wire = Wire(name.name, name.place, segment, type_, f"{pattern.agent}.{port}")
            _name(scope, name, scope.wiring.add(wire))
        else:
            fix = "name the wire, and give it to an agent that waits for what it brings"
            raise refusal(name.place, "E-RULE-06", "a rule sees only its two cells, and this is a port", fix)
    if pattern.signature and pattern.signature is scope.actor and pattern.signature.machine:
        fields = {
            each.name: values.variable(f"{variable}.{each.name}") for each in pattern.signature.state_fields
        }
        scope.names.setdefault(SAME_STATE, values.record_of(fields, pattern.place))
    tests = [
        test
        for field, term in pattern.fields.items()
        for test in _tests(scope, term, values.variable(f"{variable}.{field}"))
    ]
    if pattern.content:
        carrier, term = pattern.content
        is_named = (carrier.type and not isinstance(term, Call)) or not carrier.is_whole
        whole = values.variable(variable + ".value" * carrier.is_whole, carrier if is_named else None)
        tests += _tests(scope, term, whole, knows_tag=not carrier.is_whole)
    return tests


def _tests(scope: Scope, term: Term, data: Data, *, knows_tag: bool = False) -> Iterator[Data]:
    term = term if scope.in_library else _spelled_out(scope.symbols, term)
    place = term.place
    callee, arguments = tree.as_call(term)

    def equals(one: Data, constant: object) -> Data:
        return values.operation("==", [one, Data(constant)], place)

    if isinstance(callee, Name) and (constructor := scope.symbols.constructors.get(callee.name)):
        if constructor.tag and not knows_tag:
            yield equals(values.field_of(data, TAG, place), constructor.tag)
        if constructor.takes_whole(arguments, isinstance(term, Call) and term.braces):
            yield from _tests(scope, arguments[0].term, data)
        elif constructor.fields is None:
            for each in match(callee.name, ["value"], arguments, place, optional=["value"]).values():
                yield from _tests(scope, each, data)
        else:
            names = constructor.fields
            for name, each in match(callee.name, names, arguments, place, optional=names).items():
                yield from _tests(scope, each, values.field_of(data, name, place))
    elif isinstance(term, Name) and not term.name[:1].isupper():
        if term.name != tree.WILDCARD:
            _name(scope, term, data._replace(is_bound=True))
    elif isinstance(term, tree.Literal) or (isinstance(term, tree.TupleTerm) and not term.items):
        yield equals(data, term.value if isinstance(term, tree.Literal) else None)
    elif isinstance(term, tree.ListTerm):
        yield equals(values.operation("ain.len", [data], place), len(term.items))
        for index, item in enumerate(term.items):
            yield from _tests(scope, item, values.operation("ain.get", [data, Data(index)], place))
    elif isinstance(term, tree.RecordTerm):
        for name, each in term.fields.items():
            yield from _tests(scope, each, values.field_of(data, name, place))
    elif isinstance(callee, Name) and callee.name not in scope.symbols.agents:
        raise unknown(scope.symbols, callee)
    else:
        fix = "name the value, and test it in a guard: `if ... =>`"
        raise refusal(place, "E-RULE-06", "this is not a pattern for data", fix)


def _name(scope: Scope, name: Name, meaning: Data | Wire) -> None:
    if scope.names.setdefault(name.name, meaning) is not meaning:
        raise refusal(
            name.place, "E-NAME-01", f"{quote(name.name)} is named twice in this rule", "rename one"
        )


def _labelled(owner: str, arguments: Sequence[Argument], place: Place) -> Term:
    if not all(label for label, _ in arguments):
        raise refusal(place, "E-CELL-02", f"{quote(owner)} holds one value", f"write `{owner}(answer)`")
    return tree.RecordTerm(place, 1, {label.name: term for label, term in arguments if label})


def _answered(symbols: Symbols, callee: Term) -> str | None:
    match callee:
        case tree.Field(owner=Name(name=op), name="Response") if op in symbols.effects:
            return op
    return None


def _is_constructor(symbols: Symbols, name: str) -> bool:
    return name in symbols.constructors or name in symbols.agents


def unknown(symbols: Symbols, callee: Term) -> CheckError:
    name = tree.spelling(callee)
    if is_built_in(name):
        message = f"no rule may match {quote(name)}: the kernel says what it does"
        return refusal(callee.place, "E-RULE-03", message, "match the message that it produces")
    known = [
        *symbols.constructors,
        *symbols.agents,
        *symbols.machines,
        *(f"{op}.Response" for op in symbols.effects),
    ]
    fix = did_you_mean(name, known, "declare it; a name for a value starts with a small letter")
    return refusal(callee.place, "E-CELL-01", f"unknown agent or message {quote(name)}", fix)


def guard_of(scope: Scope, tests: Sequence[Data], guard: Term | None, place: Place) -> Expression:
    """What the patterns ask, and then the guard."""
    tests = list(tests)
    if guard:
        with scope.requiring_data(guard.place, "a guard"):
            tests.append(evaluation.data(scope, guard))
        for wire, at in tests[-1].reads.items():
            message = f"a guard sees only the data of the two cells, and {quote(wire.name)} is a port"
            raise refusal(at, "E-TERM-01", message, "test it in the body: `if ... then ... else ...`")
    return (
        values.operation("and", tests, place).expression
        if tests[1:]
        else tests[0].expression
        if tests
        else True
    )
