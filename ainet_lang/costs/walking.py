"""A run of the source on what is known, which takes every branch that it cannot rule out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.source import Place

from .. import library
from ..names.signatures import match
from ..names.symbols import FUNCTIONS, Symbols
from ..syntax import tree
from ..syntax.tree import Call, LetDeclaration, Name, Statement, Term
from . import bills, branching, calls, combinators, knowledge
from .bills import ONE, UNBOUNDED, Bill, Formula
from .knowledge import UNKNOWN, Capability, Closure, Known, Moment

_MOST_STEPS = 300_000
_MOST_UNROLLED = 24
_OPERATORS = {"++": "cat", "text": "ain.text"}


@dataclass(frozen=True)
class Context:
    names: Mapping[str, Known] = field(default_factory=dict)
    start: Moment = field(default_factory=Moment)  # nothing here happens before it, or without it
    weight: Formula = ONE  # the chance of the branches that lead here
    stage: str = ""
    site: Place | None = None  # the user's line, within the library


class Walk:
    def __init__(self, symbols: Symbols, declarations: Sequence[tree.Declaration]) -> None:
        self.symbols, self.named = symbols, bills.Symbols()
        self.bills: list[Bill] = []
        self.ends: list[Moment] = []  # of all calls
        self.is_ordered = True  # every wire is named before it is used, so that latencies follow the source
        self.unpriced: dict[str, None] = {}
        self.rounds: dict[str, list[Formula]] = {}  # for each loop in hand, the chances that it goes on
        self.rules: defaultdict[str, list[tuple[Term, tree.RuleDeclaration]]] = defaultdict(list)
        for rule in (each for each in declarations if isinstance(each, tree.RuleDeclaration)):
            for side in (rule.left, rule.right):
                callee = tree.as_call(side)[0]
                self.rules[tree.spelling(callee.owner if isinstance(callee, tree.Index) else callee)].append(
                    (side, rule)
                )
        self._active: list[tuple[str, object]] = []
        self._recurring: set[tuple[str, object]] = set()
        self._steps = 0

    @contextmanager
    def apart(self) -> Iterator[list[Bill]]:
        """What is billed within is not charged yet."""
        outer, self.bills = self.bills, []
        try:
            yield self.bills
        finally:
            self.bills = outer

    def value(self, term: Term, context: Context) -> Known:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Cutoff("the program has too many ways through it to work out its cost")
        match term:
            case tree.Literal():
                return Known((term.value,))
            case Name() if term.name in context.names and term.name not in self.symbols.effects:
                return context.names[term.name]
            case Name() | Call():
                return self._call(
                    term if isinstance(term, Call) else Call(term.place, 1, term, ()),
                    context,
                    isinstance(term, Name),
                )
            case tree.Field():
                return self.value(term.owner, context).part(term.name)
            case tree.RecordTerm():
                parts = {name: self.value(part, context) for name, part in term.fields.items()}
                return Known(parts=parts, moment=knowledge.latest(each.moment for each in parts.values()))
            case tree.ListTerm() | tree.TupleTerm():
                return knowledge.listed(
                    [self.value(each, context) for each in term.items],
                    "[]" if isinstance(term, tree.ListTerm) else "()",
                )
            case tree.Index() | tree.Operation():
                operator = (
                    _OPERATORS.get(term.operator, term.operator)
                    if isinstance(term, tree.Operation)
                    else "ain.get"
                )
                return knowledge.operation(operator, [self.value(each, context) for each in tree.parts(term)])
            case tree.Function():
                return Known(callable=Closure(term, context))
            case tree.Conditional():
                return branching.conditional(self, term, context)
            case tree.Match():
                return branching.matching(self, term, context)
            case tree.Block():
                return self.body(term.statements, context)
            case tree.Placed():
                return self.value(term.term, context)
        return UNKNOWN

    def body(self, statements: Sequence[Statement], context: Context) -> Known:
        names = dict(context.names)
        context, last = replace(context, names=names), UNKNOWN
        early = [each for each in statements if each.copies and isinstance(each.term, Name)]
        for statement in (
            *early,
            *(each for each in statements if not any(each is other for other in early)),
        ):
            target, here = statement.term, context
            if statement.is_data and isinstance(target, Name) and not target.name.endswith("'"):
                here = replace(context, stage=target.name if target.name.isidentifier() else "")
            last = self.value(statement.other or target, here)
            for copy in statement.copies:
                names[copy.name] = replace(last, callable=replace(last.callable)) if last.callable else last
            if statement.other:
                self._assign(target, last, context, names)
        return last

    def apply(self, function: Known, argument: Known, context: Context) -> Known:
        closure = function.callable
        if not isinstance(closure, Closure):
            self.escape([argument], context)
            return UNKNOWN.at(function.moment, argument.moment)
        names = {**closure.context.names, closure.function.parameter.name.name: argument}
        start = knowledge.latest([context.start, function.moment])
        inner = replace(context, names=names, start=start, site=closure.context.site)
        with self.apart() as billed:
            result = self.guarded(
                "fn",
                (id(closure.function), argument.essence),
                lambda: self.value(closure.function.body, inner),
            )
        self.bills.append(bills.total(billed).capped(closure.limits))
        return result.at(start)

    def escape(self, values: Sequence[Known], context: Context) -> None:
        """A function that goes where it cannot be followed may be applied any number of times."""
        for closure in (each for value in values for each in value.closures()):
            with self.apart() as billed:
                self.escape([self.apply(Known(callable=closure), UNKNOWN, context)], context)
            self.bills.append(bills.total(billed).repeated(UNBOUNDED, UNBOUNDED))

    def guarded(self, name: str, key: object, walk: Callable[[], Known]) -> Known:
        """If this comes back to itself with nothing new, whatever it bills has no bound."""
        if (name, key) in self._active:
            self._recurring.add((name, key))
            return UNKNOWN
        self._active.append((name, key))
        with self.apart() as billed:
            result = walk()
        self._active.pop()
        if (name, key) not in self._recurring:
            self.bills += billed
            return result
        self._recurring.remove((name, key))
        self.bills.append(bills.total(billed).repeated(UNBOUNDED, UNBOUNDED))
        self.is_ordered &= self.bills[-1].is_free
        self.escape([result], Context())
        return Known(moment=result.moment)

    def _assign(self, target: Term, value: Known, context: Context, names: dict[str, Known]) -> None:
        if isinstance(target, Name) and target.name not in names:
            names[target.name] = value
        elif isinstance(target, tree.TupleTerm):
            for index, item in enumerate(target.items):
                self._assign(item, value.part(index), context, names)
        else:
            self.escape([value, self.value(target, context)], context)

    def _call(self, call: Call, context: Context, is_bare: bool) -> Known:
        callee, symbols = call.callee, self.symbols
        in_library = library.holds(callee.place)
        if isinstance(callee, tree.Field) and callee.name == "call":
            return calls.call(self, self.value(callee.owner, context), call, context)
        if (
            isinstance(callee, tree.Field)
            and isinstance(callee.owner, Name)
            and callee.owner.name not in context.names
        ):
            callee = Name(callee.place, 1, f"{callee.owner.name}.{callee.name}")
        owner = callee.owner if isinstance(callee, tree.Index) else callee
        name = (
            owner.name
            if isinstance(owner, Name) and (owner.name not in context.names or owner.name in symbols.effects)
            else ""
        )
        is_function = (
            name in FUNCTIONS
            and isinstance(callee, Name)
            and symbols.is_standard(callee, in_library=in_library)
        )
        let = (
            symbols.let(callee, in_library=in_library)
            if name and isinstance(callee, Name) and not is_function
            else None
        )
        if let and not (is_bare and let.parameters and let is not symbols.lets.get(name)):
            return self._let(let, call, context if in_library else replace(context, site=call.place))
        arguments = [self.value(term, context) for _, term in call.arguments]
        if not name:
            function = self.value(callee, context)
            for argument in arguments:
                function = self.apply(function, argument, context)
            return function
        if is_function and arguments:
            return knowledge.operation(f"ain.{name}", arguments)
        if name in symbols.effects:
            return Known(callable=Capability(name))
        return calls.cell(self, name, call, arguments, context)

    def _let(self, let: LetDeclaration, call: Call, context: Context) -> Known:
        name, count = let.name.name, len(let.parameters)
        required = [each for each in let.parameters if each.default is None]
        if len(call.arguments) < len(required) and not any(label for label, _ in call.arguments):
            return Known(callable=Closure(tree.taking_more(call, required[len(call.arguments) :]), context))
        optional = [each.name.name for each in let.parameters if each.default]
        given = match(
            name, [each.name.name for each in let.parameters], call.arguments[:count], call.place, optional
        )
        names: dict[str, Known] = {}
        inner = replace(context, names=names)
        for parameter, _, _, default in let.parameters:
            term = given.get(parameter.name)
            names[parameter.name] = (
                self.value(term, context) if term else self.value(default or parameter, inner)
            )
        if rule := combinators.rule_for(let):
            result = rule(self, let, inner)
        else:
            if sum(each == name for each, _ in self._active) >= _MOST_UNROLLED:
                names |= {
                    key: Known(callable=each.callable, moment=each.moment) for key, each in names.items()
                }
            key = tuple(each.essence for each in names.values())
            result = self.guarded(name, key, lambda: self.value(let.body, inner))
        for _, term in call.arguments[count:]:
            result = self.apply(result, self.value(term, context), context)
        return result
