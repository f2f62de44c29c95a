"""Each pass, and all together, against the explorer and the checker."""

from collections import Counter

import core
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import EXAMPLES, ROOT

import ainet
from ainet.optimising import PASSES, optimise
from ainet.testing import strategies
from ainet.testing.arbitrary import arbitrary_program
from ainet.testing.arithmetic.expressions import condition, expression
from ainet.testing.build import case, cell, program, rule, var
from ainet.testing.chance import Seeded, strategy
from ainet_lang.optimising.drafts.bodies import Body
from ainet_lang.optimising.pipeline import run_passes
from ainet_types.checking import check_types, type_errors
from ainet_types.solver import Solver

CHOICES = [PASSES, *([name] for name in PASSES)]
fewer = settings(max_examples=settings.default.max_examples // 3)


def term(chance, names, depth):
    """Core for a number."""

    def part(*more):
        return term(chance, [*names, *more], depth - 1)

    name, other = f"x{len(names)}", f"x{len(names) + 1}"
    match chance.below(9 if depth else 2):
        case 0 | 1:
            return chance.pick([*names, *names, "0", "1", "7"])
        case 2:
            return f"({part()} {chance.pick('+-*')} {part()})"
        case 3:
            return f"(if {part()} < {part()} then {part()} else {part()})"
        case 4:
            return f"(fn({name}) => {part(name)})({part()})"
        case 5:
            return f"twice(fn({name}) => {part(name)}, {part()})"
        case 6:
            return f"(fn({name}, {other}) => {part(name, other)})({part()}, {part()})"
        case 7:
            return f"Clamp({part()})"
    return f"down({part()} mod 3)"


def core_program(chance):
    first = chance.pick(["Ask.call(1)", "4"])
    return f"""
        effect Ask {{ input Int  output Int  outcomes {{ ok: input, ok: -2, error: "down" }} }}
        agent Clamp(number: ?Int, out: !Int)
        rule Clamp(number) <> n if n < 0 => 0  else => n
        let twice = fn(f, x) => f(f(x))
        let down(n) = if n < 1 then 0 else down(n - 1) + 1
        net (out: !Int) budget unbounded {{ x0 = {first} | out = x0 + {term(chance, ["x0"], 3)} }}
    """


def nested_rules(chance):
    """A rule that writes a pair, with any expressions in both rules, and perhaps a call beside the pair."""

    def value(paths):
        field = var(chance.pick(paths))
        return chance.pick([field, {"div": [1, field]}, expression(chance, paths, 1)])

    outer, inner = ["a.v", "a.w"], ["b.v", "b.w"]
    guards = [condition(chance, inner, 0) for _ in range(chance.below(3))] + [True] * (not chance.one_in(6))
    beside = chance.pick([[], [cell("Result side", value=value(outer))], [cell("Cancel side")]])
    pair = [
        cell(f"B{'' if beside else '2'} m out{'' if beside else ' side'}"),
        cell("M m", v=value(outer), w=value(outer)),
    ]
    cases = [(guard, cell("Result out", value=value(inner))) for guard in guards]
    return program(
        cell("A in out side", v=chance.pick([0, 1]), w=chance.pick([0, 1, "a"])),
        cell("Join res in"),
        cell("Effect cap", op="call"),
        cell("Request cap res never next", input=1),
        cell("Era never"),
        cell("Request next later side end", input=2),
        cell("Era later"),
        cell("Era end"),
        free="out",
        outputs="out",
        agents=["A p out side: v w", "B p out", "B2 p out side", "M p: v w"],
        effects={"call": {"outcomes": [{"ok": 1}]}},
        rules=[
            rule(
                "a:A out side",
                "Tuple x",
                case(*pair, *beside, cell("Era x"), when=chance.pick([True, condition(chance, outer, 0)])),
                case(cell("Result out", value="else"), cell("Era side"), cell("Era x")),
            ),
            rule("B out", "b:M", *(case(made, when=guard) for guard, made in cases)),
            rule("B2 out side", "b:M", *(case(made, cell("Era side"), when=guard) for guard, made in cases)),
        ],
    )


GENERATORS = {
    "arbitrary": strategies.arbitrary_programs(),
    "placed": strategies.arbitrary_programs().flatmap(strategies.placements),
    "combinators": strategies.combinator_nets(),
    "calculations": strategies.calculations(),
    "workflows": strategies.workflows(max_parts=2),
    "scoped": strategies.scoped_workflows(max_parts=2),
    "directed": strategies.directed_programs(),
    "tangles": strategies.tangles(),
    "nested": strategy(nested_rules),
    "core": strategy(core_program).map(core.load),
}


def optimised(original):
    return [result for passes in CHOICES if (result := optimise(original, passes=passes)) is not original]


@pytest.mark.parametrize("kind", GENERATORS)
@fewer
@given(data=st.data())
def test_the_verdict_outcomes_calls_and_spend_are_kept(keeps_the_contract, kind, data):
    original = ainet.load(data.draw(GENERATORS[kind]))
    keeps_the_contract(original, *optimised(original))


@pytest.mark.parametrize(
    "generator",
    [strategies.conversations(), strategies.directed_programs(typed=True), GENERATORS["core"]],
    ids=["conversations", "directed", "core"],
)
@fewer
@given(data=st.data())
def test_a_well_typed_program_stays_so_with_no_pass_held_back(generator, data):
    original = ainet.load(data.draw(generator))
    if any(type_errors(run_passes(original, passes)) for passes in CHOICES):
        _, doubts = check_types(original, Solver())
        assert doubts  # a rewrite may make one certain


@pytest.mark.parametrize("check", ["_waits_for", "_still_needs"])
def test_the_comparison_catches_a_rewrite_that_moves_or_hides_a_fault(keeps_the_contract, monkeypatch, check):
    def campaign():
        for seed in range(100):
            original = ainet.load(nested_rules(Seeded(seed)))
            keeps_the_contract(original, run_passes(original, ["inline"]))

    campaign()
    monkeypatch.setattr(Body, check, lambda *_: True)
    with pytest.raises(AssertionError):
        campaign()


@pytest.mark.parametrize(
    ("generate", "load", "expected"),
    [
        (arbitrary_program, ainet.load, PASSES),
        (nested_rules, ainet.load, ["inline", "specialise"]),
        (core_program, core.load, ["inline"]),
    ],
    ids=["arbitrary", "nested", "core"],
)
def test_the_passes_fire_on_programs_that_are_compared(keeps_the_contract, generate, load, expected):
    fired = Counter()
    for seed in range(15):
        original = load(generate(Seeded(seed)))
        results = {name: optimise(original, passes=name) for name in expected}
        changed = {name: result for name, result in results.items() if result is not original}
        fired.update(list(changed) if keeps_the_contract(original, *changed.values()) else [])
    assert all(fired[name] >= 2 for name in expected), fired


@pytest.mark.parametrize(
    "path",
    [*sorted(EXAMPLES.glob("core/*.ain")), *sorted(EXAMPLES.glob("*.json"))],
    ids=lambda path: path.name,
)
def test_an_example_keeps_its_behaviour_and_its_checks(keeps_the_contract, path):
    original = ainet.load(path)
    if (result := optimise(original)) is not original:
        assert keeps_the_contract(original, result, scale=20)
        before, after = ainet.check(original), ainet.check(result)
        assert after.deadlock == before.deadlock
        assert [each.code for each in after.diagnostics] == [each.code for each in before.diagnostics]


def test_the_regression_cases_keep_their_behaviour(keeps_the_contract):
    paths = [path for path in sorted(ROOT.glob("tests/cases/*.json")) if ".expected" not in path.name]
    compared = [keeps_the_contract(original, optimise(original)) for original in map(ainet.load, paths)]
    assert sum(compared) > len(paths) // 2
