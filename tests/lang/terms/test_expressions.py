"""Terms mean the same whether their values are data of the rule or arrive on wires."""

import pytest
from core import INTS, LLM, codes, diagnostics, load, outcomes, result
from hypothesis import given
from hypothesis import strategies as st

import ainet


@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("1 + 2 * 3 - 4", "3"),
        ("10 - 1 - 2 - 1 + 3 - 1 - 1 - 1 + 2 - 1 - 4", "3"),
        ("-7 div 2", "-4"),
        ("7 % 4", "3"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("250_000 + 1e3", "251000"),
        ("2min + 500ms", "120.5"),
        ("not 1 > 2 and true or false", "true"),
        ('"a" ++ text(1) ++ "b"', '"a1b"'),
        ("[1] ++ [2, 3]", "[1,2,3]"),
        ("len([1, 2]) + [5, 6][1]", "8"),
        ("{a: {b: 2}}.a.b", "2"),
        ('urls([{title: "", url: "u", snippet: ""}])', '["u"]'),
        ("max(abs(-3), min(2, 9))", "3"),
        ("rest([1, 2, 3])", "[2,3]"),
        ("()", "null"),
        ('who = {name: "Ada"} | "hi ${who.name}, $${x}"', '"hi Ada, ${x}"'),
        ("(a, b) = (1, 2) | a - b", "-1"),
        ("dup(3) as a, b, c | a * b * c", "27"),
    ],
)
def test_a_term_has_its_value(term, value):
    assert result(f"net {{ {term} }}") == f"Result({value})"


NAMES = ["x", "y", "z"]


@st.composite
def numbers(draw, bound=(), depth=4):
    """The text of a term, and a function from the values of its names to its own."""
    kinds = ["constant", *["name"] * 2 * bool(bound)]
    kind = draw(st.sampled_from(kinds + ["operator", "wire", "if", "fn", "let", "and"] * bool(depth)))
    if kind == "constant":
        constant = draw(st.integers(0, 9))
        return str(constant), lambda _: constant
    if kind == "name":
        name = draw(st.sampled_from(bound))
        return name, lambda names: names[name]
    inner = numbers(bound, depth - 1)
    a, f = draw(inner)
    if kind == "wire":
        return f"Same({a})", f
    if kind == "fn":
        name = draw(st.sampled_from(NAMES))
        body, g = draw(numbers((*bound, name), depth - 1))
        return f"(fn({name}) => {body})({a})", lambda names: g({**names, name: f(names)})
    b, g = draw(inner)
    if kind == "operator":
        return f"({a} * 2 - {b})", lambda names: f(names) * 2 - g(names)
    if kind == "let":
        return f"gap({a}, {b})", lambda names: abs(f(names) - g(names))
    c, h = draw(inner)
    if kind == "and":
        return (
            f"(if {a} < 5 and {b} > 2 then {c} else 1)",
            lambda names: h(names) if f(names) < 5 and g(names) > 2 else 1,
        )
    return f"(if {a} < 5 then {b} else {c})", lambda names: g(names) if f(names) < 5 else h(names)


@given(numbers(("x",)), st.integers(0, 9))
def test_a_compiled_term_agrees_with_python(term, argument):
    text, meaning = term
    program = load(f"""
        agent Same(number: ?Int, out: !Int)
        rule Same(number) <> n => n
        let gap(a, b) = max(a, b) - min(a, b)
        agent Main(number: ?Int, out: !Int)
        rule Main(number) <> x => {text}
        net {{ Main({argument}) }}""")
    for engine in ("oracle", "fast"):
        assert ainet.run(program, engine=engine).terms() == {"result": f"Result({meaning({'x': argument})})"}


def test_only_the_branch_that_is_taken_calls():
    source = LLM + 'net budget unbounded { if 1 < 2 then LLM.call("yes") else LLM.call("no") }'
    assert [entry.input for entry in ainet.run(load(source), simulate=True).entries] == ["yes"]


def test_the_second_operand_of_or_calls_only_if_it_is_needed():
    source = LLM + 'net budget unbounded { 1 < 2 or LLM.call("no") == "" }'
    assert ainet.run(load(source), simulate=True).entries == ()


def test_a_failure_passes_through_an_expression():
    source = LLM + 'net budget unbounded { len(LLM.call("a") ++ LLM.call("b")) + 1 }'
    assert outcomes(source) == {"Result(11)", 'Error("<LLM failed>")'}


def test_a_call_that_waits_for_a_failed_input_gives_its_capability_back():
    source = (
        LLM
        + """net (a: !Text, b: !Text, llm: !LLM) budget unbounded {
        a = llm.call(LLM.call("first") ++ "!") | b = llm.call("last") }"""
    )
    assert 'Error("<LLM failed>"), Result("<LLM>")' in outcomes(source)


def test_what_a_guard_knows_holds_in_a_generated_rule():
    source = """
        type Shape = Circle { radius: Nat } | Dot
        agent Size(shape: ?{ inner: Shape }, more: ?Nat, out: !Nat)
        rule Size(shape, more) <> { inner: Circle(radius) } => if more > 0 then radius + more else radius
        rule Size(shape, more) <> { inner: Dot } => more
        net { Size({ inner: Circle(2) }, 3) }"""
    assert result(source) == "Result(5)"


@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("two(two)(two)(successor, 0)", 16),
        ("(fn(f) => f(f))(two)(successor, 0)", 4),
        ("(fn(f) => f(f)(f))(two)(successor, 0)", 16),
        ("add(1)(2)", 3),
        ("two(add(5), 0)", 10),
        ("factorial(5)", 120),
    ],
)
def test_lambda_terms_are_right_even_where_one_dup_label_is_not(term, value):
    source = f"""
        let two = fn(f, x) => f(f(x))
        let successor(n) = n + 1
        let add(a, b) = a + b
        let factorial(n) = if n < 1 then 1 else n * factorial(n - 1)
        net {{ {term} }}"""
    assert result(source) == f"Result({value})"


def test_a_function_crosses_a_typed_port():
    source = (
        INTS
        + """
        agent Map(list: ?Ints, f: ?(Int -> Int), out: !Ints)
        rule Map(list, _) <> Nil => Nil
        rule Map(list, f) <> Cons(x, tail) => dup(f) as here, later | Cons(here(x), Map(tail, later))
        net { Map([1, 2], fn(n) => n * n + 1) }"""
    )
    assert result(source) == "Cons(2, Cons(5, Nil))"


def test_lets_may_call_each_other():
    source = """
        let even(n) = if n == 0 then true else odd(n - 1)
        let odd(n) = if n == 0 then false else even(n - 1)
        net { even(7) }"""
    assert result(source) == "Result(false)"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("let ones = [1] ++ ones  net { ones }", "E-TERM-01"),
        ("net { x = 1 | x(2) }", "E-TYPE-02"),
        ("net { lenght([]) }", "E-CELL-01"),
        ("let f(x) = x + y  net { f(1) }", "E-NAME-02"),
        ("net { 1 | 2 }", "E-LINEAR-01"),
        ("net { x = 1 | x = 2 }", "E-PORT-01"),
        ("type T = { a: Nat }  net { T { a: 1, b: 2 } }", "E-CELL-03"),
        ("type T = { a: Nat, b: Nat }  net { T { a: 1 } }", "E-CELL-02"),
        ('type T = { a: Nat }  net { T { a: "x" } }', "E-TYPE-02"),
        (INTS + "agent A(go: ?Unit, xs: ?Ints, out: !Int)  rule A(go, xs) <> _ => xs + 1", "E-PORT-01"),
        ("net { (a, b) = Join(1, 2, 3) | a + b }", "E-PORT-01"),
        ("net { 1 div 0 }", "E-EXPR-03"),
    ],
)
def test_a_faulty_term_is_refused(source, code):
    assert code in codes(source)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("let f(a, b = a + 1, c = 10) = a * b * c  net { f(2) + f(1, c: 0) }", 60),
        ("net { do { a = 2 | b = a * a | a + b } + do { a = 1 | a } }", 7),
        (
            INTS
            + (
                "let sum(xs: Ints) = match xs { Nil => 0, Cons(x, later) => x + sum(later) }  "
                "net { sum([1, 2, 3]) }"
            ),
            6,
        ),
        ("let limit = 3  net { match 5 { limit => 0, n if n > limit => n, _ => 1 } }", 5),
        (
            'let text(x) = "mine"  let len(x) = 9  '
            'net { len(0) + (if render("a", 1) == "a\\n\\n1" then first(rest([1, 2])) else 0) }',
            11,
        ),
        (
            "agent A(n: ?Nat, out: !Nat) rule A(n) <> x => x  "
            "net { y = (if A(1) > 0 then A(rest) else 0) | A(4, rest) | y }",
            4,
        ),
    ],
)
def test_lets_blocks_and_matches(source, value):
    assert result(source) == f"Result({value})"


def test_the_checker_speaks_in_the_names_of_the_source():
    source = "effect E { output { n: Nat } }  net budget unbounded { r = E.call() | 100 div r.n }"
    [found] = diagnostics(source)
    assert (found.message, found.help) == ("the divisor `r.n` may be zero", "guard it with `r.n != 0`")
    assert ainet.explore(load(source)).verdict == "stuck"
