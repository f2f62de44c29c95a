"""Random well-behaved programs that compute."""

from __future__ import annotations

from ..build import Json, case, cell, program, request, rule, var
from ..chance import Chance
from .expressions import condition, expression, number, numbers

_AGENTS = [
    "Make p r: s",
    "Num p: v",
    "Cons p tail: v",
    "Nil p",
    "Map p r",
    "Fold p r: s",
    "Ask p cap r",
    "Twin p cap r: v",
]


def calculation(chance: Chance, *, pure: bool = False) -> Json:
    """A list is made, mapped, filtered, copied and folded.

    Unless `pure`, some end in calls, so that causal names pass through all that went before.
    """
    typed = not chance.one_in(4)

    def formula(*paths: str) -> Json:
        return (
            {"if": [True, expression(chance, paths, typed=typed), 0]}
            if chance.one_in(8)
            else expression(chance, paths, typed=typed)
        )

    more = [
        cell("Cons r t", v=var("m.s")),
        cell("Make k t", s=formula("m.s", "n.v")),
        cell("Num k", v={"-": [var("n.v"), 1]}),
    ]
    drop = [case(cell("Map xs r"), when=condition(chance, ["c.v"], typed=typed))] if chance.one_in(2) else []
    rules = [
        rule("m:Make r", "n:Num", case(cell("Nil r"), when={"<=": [var("n.v"), 0]}), case(*more)),
        rule("Map r", "Nil", case(cell("Nil r"))),
        rule("Map r", "c:Cons xs", *drop, case(cell("Cons r t", v=formula("c.v")), cell("Map xs t"))),
        rule("f:Fold r", "Nil", case(cell("Num r", v=var("f.s")))),
        rule("f:Fold r", "c:Cons xs", case(cell("Fold xs r", s=formula("f.s", "c.v")))),
    ]
    cells = [
        cell("Make n made", s=number(chance)),
        cell("Num n", v=chance.below(6)),
        cell("Dup made first second", label=0),
        cell("Map first mapped"),
        cell("Fold second folded", s=number(chance)),
    ]
    if pure or not chance.one_in(3):
        last = [cell("Era mapped")] if chance.one_in(4) else []
        return program(*cells, *last, free="folded" if last else "mapped folded", agents=_AGENTS, rules=rules)
    rules += [
        rule("Ask cap r", "Nil", case(*request("cap", "r", 0))),
        rule("Ask cap r", "Cons xs", case(cell("Ask xs cap r"))),
        rule(
            "a:Twin x r",
            "b:Twin y s",
            case(cell("Nil u"), cell("Nil w"), cell("Ask u x r"), cell("Ask w y s")),
        ),
    ]
    cells += [
        cell("Effect cap", op="call"),
        cell("Dup cap cap1 others", label=1),
        cell("Dup others cap2 cap3", label=1),
    ]
    cells += [
        cell("Ask mapped cap1 asked"),
        cell("Twin twins cap2 one", v=1),
        cell("Twin twins cap3 other", v=2),
    ]
    return program(*chance.shuffled(cells), free="asked folded one other", agents=_AGENTS, rules=rules)


def table(chance: Chance) -> Json:
    """A few formulas, each on a dozen pairs of numbers."""
    paths = ["x.a", "x.b"]
    agents, rules, cells, free = ["Go p", "Small p: v", "Boxed p: v w"], [], [], []
    operators = chance.shuffled(["+", "-", "*", "div", "mod", "<", "==", "!="])[: 1 + chance.below(4)]
    for index, operator in enumerate(operators):
        operands = [
            expression(chance, paths, 1, typed=True) if chance.one_in(3) else var(path) for path in paths
        ]
        formula = {operator: [operands[0], chance.pick([operands[1], operands[1], 8, 7, -1])]}
        made = chance.pick([cell("Boxed r", v=formula, w=0), cell("Small r", v=formula)])
        agents.append(f"Op{index} p r: a b")
        rules.append(rule(f"x:Op{index} r", "Go", case(made)))
        values = numbers(chance, 24)
        for row in range(12):
            free.append(port := f"r{index}_{row}")
            cells += [
                cell(f"Op{index} w{port} {port}", a=values[row], b=values[12 + row]),
                cell(f"Go w{port}"),
            ]
    return program(*cells, free=" ".join(free), agents=agents, rules=rules)
