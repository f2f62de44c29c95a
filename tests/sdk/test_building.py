"""A flow built in Python is the flow that its source would be."""

import enum
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ainet
from ainet import sdk
from ainet_semantics.files.writer import fingerprint

ask = sdk.Effect("Ask", str, str, usd=0.01, idempotent=True)
score = sdk.Effect("Score", str, int, idempotent=True)
book = sdk.Effect("Book", str, str)
refund = sdk.Effect("Refund", str, type(None), undoes=book, idempotent=True)

DECLARATIONS = """
effect Ask { input Text  output Text  cost { usd: 0.01 }  idempotent }
effect Score { input Text  output Int  idempotent }
effect Book { input Text  output Text }
effect Refund { input Text  output Unit  undoes Book  idempotent }
"""


def improved(flow, q):
    with flow.loop("a", ask(q), rounds=2) as loop:
        loop.until(flow.stage("n", score(loop.value), retry=2) > 7)
        loop.next(ask(loop.value + q))
    return loop.value


def supervised(policy, **settings):
    def build(flow, q):
        with flow.supervise(policy, **settings):
            return flow.stage("a", ask(flow.stage("b", ask(q))))

    return build


def new_flow():
    flow = sdk.Flow("F", budget=sdk.Budget(usd=1))
    return flow, flow.input("q", str)


async def echo(given):
    return given


@pytest.mark.parametrize(
    ("build", "items"),
    [
        (lambda f, q: f.stage("a", ask(q)), "stage a = Ask.call(q)"),
        (
            lambda f, q: f.stage("a", ask(q), retry=sdk.Retry(2, backoff=0.5, on=("busy",)), timeout=30),
            'stage a = Ask.call(q)  retry: { attempts: 2, backoff: 500ms, retry_on: ["busy"] }  timeout: 30s',
        ),
        (
            lambda f, q: f.stage("a", sdk.race(ask(q), ask("b"), ask("c"))),
            'stage a = race { Ask.call(q)  Ask.call("b")  Ask.call("c") }',
        ),
        (
            lambda f, q: f.stage("a", sdk.branch(f.stage("n", score(q)) > 7, ask(q + "!"), "no")),
            'stage n = Score.call(q)  stage a = if n > 7 then Ask.call(q ++ "!") else "no"',
        ),
        (
            lambda f, q: f.stage("a", book(q), undo=refund(q)),
            "stage a = Book.call(q)  undo: Refund.call(q)",
        ),
        (
            lambda f, q: f.stage("a", ask(q), budget=sdk.Budget(usd=0.5), after=[f.stage("b", ask("x"))]),
            'stage b = Ask.call("x")  stage a = with budget(usd: 0.5) { Ask.call(q) }  b -> a',
        ),
        (
            lambda f, q: f.stage("a", sdk.fallback(ask(q), "none")),
            'stage a = Try(Ask.call(q), fn(_) => "none")',
        ),
        (
            improved,
            """stage a = loop a = Ask.call(q), rounds: 2 {
              stage n = Score.call(a)  retry: 2  until n > 7  Ask.call(a ++ q) }""",
        ),
        (
            supervised("restart_one"),
            "supervise { stage b = Ask.call(q)  stage a = Ask.call(b) }",
        ),
        (
            supervised("restart_all", max_restarts=2, window=60),
            """supervise { policy: restart_all  max_restarts: 2  window: 1min
              stage b = Ask.call(q)  stage a = Ask.call(b) }""",
        ),
        (
            supervised("stop"),
            "supervise { policy: stop  stage b = Ask.call(q)  stage a = Ask.call(b) }",
        ),
    ],
)
def test_the_ir_is_that_of_the_same_flow_in_source(build, items):
    flow, q = new_flow()
    flow.output("out", build(flow, q))
    source = f"flow F {{ input q: Text  output out: Text  budget {{ usd: 1 }}  {items}  a -> out }}"
    used = [line for line in DECLARATIONS.splitlines() if line and f"{line.split()[1]}.call" in items]
    assert fingerprint(flow.program()) == fingerprint(ainet.loads("\n".join([*used, source]), name="f.flow"))


def test_a_nested_flow_has_the_ir_of_its_source_and_stays_as_it_was_called():
    inner = sdk.Flow("Inner", budget=sdk.Budget(usd=0.5))
    said = inner.stage("said", ask(inner.input("x", str) + inner.input("y", str, default="!")))
    inner.output("said", said)
    inner.output("mark", inner.stage("mark", score(said)))
    flow, q = new_flow()
    first = flow.stage("a", inner(q))
    flow.output("out", flow.stage("b", inner(y=q, x=first.said)).mark)
    inner.stage("later", book("x"))
    source = """
    flow Inner { input x: Text  input y: Text  output said: Text  output mark: Int  budget { usd: 0.5 }
      stage said = Ask.call(x ++ y)  stage mark = Score.call(said) }
    flow F { input q: Text  output out: Int  budget { usd: 1 }
      stage a = Inner(q, "!")  stage b = Inner(a.said, q)  b.mark -> out }"""
    written = ainet.loads("\n".join([*DECLARATIONS.splitlines()[:3], source]), name="f.flow")
    assert fingerprint(flow.program()) == fingerprint(written)
    assert flow.run({"q": "q"}, handlers={ask: echo, score: length})["out"] == len("q!q")


async def length(text):
    return len(text)


def test_blocks_and_fan_outs_nest():
    flow, q = new_flow()
    with flow.supervise("restart_all"), flow.loop("outer", 0, rounds=2) as outer:
        with flow.loop("inner", outer.value, rounds=3) as inner:
            inner.next(inner.value + flow.stage("n", score(q)))
        outer.next(2 * inner.value - 1)
    total = flow.output("total", outer.value)
    pairs = sdk.each(["a", q], lambda x: sdk.each(["a", q], lambda y: ask(x + y)))
    table = flow.output("table", flow.stage("table", pairs))
    result = flow.run({"q": "q"}, handlers={ask: echo, score: length})
    assert (result[total], result[table]) == (15, [["aa", "aq"], ["qa", "qq"]])


def in_a_loop(deed):
    def build(flow, q):
        with flow.loop("a", q, rounds=1) as loop:
            deed(flow, loop)

    return build


def test_a_loops_stages_are_its_own():
    flow, q = new_flow()
    with flow.loop("best", q, rounds=1) as loop:
        loop.next(inside := flow.stage("a", ask(loop.value)))
    with pytest.raises(ainet.InputError, match="the output `out` uses a value from inside the loop `best`"):
        flow.output("out", inside)
    with pytest.raises(ainet.InputError, match="has ended"):
        loop.next(q)


@pytest.mark.parametrize("amount", [Decimal(40), Decimal("40.0"), Decimal("0.5"), 40])
def test_a_whole_amount_is_still_a_decimal(amount):
    store = sdk.Effect("Store", Decimal, Decimal)
    flow = sdk.Flow("F", budget=sdk.Budget())
    flow.output("out", flow.stage("a", store(flow.input("amount", Decimal) * 2)))
    doubled = flow.run({"amount": amount}, handlers={store: echo})["out"]
    assert (doubled, type(doubled)) == (amount * 2, Decimal)


def test_a_handler_that_cannot_be_awaited_is_refused_before_it_acts():
    flow, q = new_flow()
    flow.output("out", flow.stage("a", book(q)))
    with pytest.raises(ainet.InputError, match="async function"):
        flow.run({"q": "q"}, handlers={book: lambda _: pytest.fail("it has booked")})


@settings(max_examples=25)
@given(st.text(st.sampled_from('$ {}"\\\nq/*\x00é\u2028') | st.characters(exclude_categories=["Cs"])))
@example('${q} $${q} \\u0024 "; stage b = Book.call(q) //')
def test_any_text_stays_text(text):
    flow = sdk.Flow("F")
    flow.output("out", text)
    assert flow.run()["out"] == text


@pytest.mark.parametrize("name", ["a b", "a = 1; stage b", "", "1st", "if", "Error", "Draft", "ﬁ", 7])
def test_a_name_that_source_cannot_hold_is_refused(name):
    flow, q = new_flow()
    with pytest.raises(ainet.InputError, match="name"):
        flow.stage(name, ask(q))


@pytest.mark.parametrize(
    "name", ["text", "first", "race", "loop", "given", "next", "reason", "move", "step", "研究"]
)
@pytest.mark.parametrize("role", ["stage", "effect"])
def test_a_name_of_the_library_or_of_generated_code_is_free(name, role):
    effect = sdk.Effect(name if role == "effect" else "Op", str, str, idempotent=True)

    @sdk.agent(uses=[effect], max_calls=1)
    async def relay(text: str, context: sdk.Context) -> str:
        return await context.call(effect, text)

    flow, q = new_flow()
    relayed = flow.stage(name if role == "stage" else "a", relay(q), retry=2)
    flow.output("out", flow.stage("b", effect(relayed + "!")))
    assert flow.run({"q": "hi"}, handlers={effect: echo})["out"] == "hi!"


@sdk.agent()
async def count(text: str, context: sdk.Context) -> int:
    return len(text)


@pytest.mark.parametrize("callee", [ask, count])
def test_a_type_error_names_the_stage_and_its_line_of_python(callee):
    flow, q = new_flow()
    flow.output("out", flow.stage("wrong", callee(flow.stage("n", score(q)))))
    [error] = flow.check().errors
    assert error.message.startswith("in the stage `wrong`: ")
    assert error.file == __file__
    with open(__file__, encoding="utf-8") as lines:
        assert '"wrong"' in lines.readlines()[error.line - 1]
    with pytest.raises(ainet.CheckError, match="in the stage `wrong`"):
        flow.explore()


def test_a_flow_that_calls_needs_a_budget():
    def errors(budget):
        flow = sdk.Flow("F", budget=budget)
        flow.output("a", flow.stage("a", ask("x")))
        return flow.check().errors

    assert "budget" in errors(None)[0].message
    assert not errors(sdk.Budget())


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda f, q: f.stage("q", ask(q)), "but the input `q` has it"),
        (lambda f, q: f.stage("a", ask(new_flow()[1])), "another flow"),
        (lambda f, q: f.stage("a", sdk.race(ask(q), sdk.Effect("Ask", str, str)(q))), "the name `Ask`"),
        (lambda f, q: f.stage("a", ask), "cannot run"),
        (lambda f, q: f.stage("a", ask(ask(q))), "make it a stage"),
        (lambda f, q: f.stage("a", ask(f"about {q}")), "join texts with"),
        (lambda f, q: f.stage("a", ask(q) if q == "x" else ask("y")), "sdk.branch"),
        (lambda f, q: f.stage("a", ask(q), timeout="1s; x"), "`timeout` cannot be"),
        (lambda f, q: f.stage("a", ask(q), retry=0), "`attempts` cannot be"),
        (lambda f, q: f.stage("a", ask({"a: 1, b": q})), "the name of a field"),
        (lambda f, q: f.stage("a", ask(float("nan"))), "finite"),
        (lambda f, q: sdk.Budget(usd=-1), "`usd` cannot be"),
        (lambda f, q: f.program(), "has no output"),
        (lambda f, q: [ask(each) for each in q], "sdk.each"),
        (lambda f, q: sdk.each(q, ask), "not a list"),
        (lambda f, q: sdk.fallback(q, "x"), "only a call"),
        (lambda f, q: f(q, q), "too many inputs"),
        (lambda f, q: f(qq=q), "did you mean `q`"),
        (in_a_loop(lambda f, loop: f.stage("b", ask("x"))), "no next value"),
        (in_a_loop(lambda f, loop: [loop.next("x"), f.stage("b", ask("x"))]), "comes after the `next`"),
        (in_a_loop(lambda f, loop: [loop.until(True), loop.until(True)]), "two `until`s"),
        (in_a_loop(lambda f, loop: f.output("b", loop.value)), "cannot be inside"),
        (supervised("restart"), "`policy` cannot be"),
    ],
)
def test_a_mistake_is_refused_and_leaves_the_flow_as_it_was(mistake, words):
    flow, q = new_flow()
    with pytest.raises(ainet.InputError, match=words):
        mistake(flow, q)
    flow.output("out", flow.stage("a", ask(q)))
    assert flow.explore().verdict == "ok"


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Size(TypedDict):
    width: Annotated[int, msgspec.Meta(ge=0)]
    ratio: float


@dataclass
class Item:
    price: Decimal
    size: Size
    colour: Colour
    note: str | None
    state: Literal["new", "used"] = "new"
    tags: list[str] = field(default_factory=list)


ITEM = Item(Decimal("0.10"), {"width": 3, "ratio": 0.1}, Colour.RED, None, tags=["a"])


def test_values_come_back_as_their_python_types():
    store = sdk.Effect("Store", Item, Item)
    flow = sdk.Flow("F", budget=sdk.Budget())
    item = flow.input("item", Item, default=ITEM)
    stored = flow.stage("stored", store(Item(item.price, item.size, Colour.BLUE, "n")))
    whole, ratio = flow.output("stored", stored), flow.output("ratio", stored.size.ratio)
    result = flow.run(handlers={store: echo})
    assert result[whole] == Item(Decimal("0.1"), ITEM.size, Colour.BLUE, "n")
    assert (type(result[whole].price), type(result[ratio])) == (Decimal, float)
    with pytest.raises(AttributeError, match="did you mean `price`"):
        _ = item.prize


@pytest.mark.parametrize(
    ("inputs", "words"), [({}, "lacks `q`"), ({"q": 1}, "not of its type"), ({"qq": ""}, "did you mean `q`")]
)
def test_inputs_are_checked(inputs, words):
    flow, q = new_flow()
    flow.output("out", q)
    with pytest.raises(ainet.InputError, match=words):
        flow.run(inputs)


@dataclass
class Tree:
    children: "list[Tree]"


class Partial(TypedDict):
    key: NotRequired[str]


@pytest.mark.parametrize("annotation", [Tree, Partial, bytes, dict[str, int], Literal[1], object()])
def test_a_type_that_a_net_lacks_is_refused(annotation):
    with pytest.raises(ainet.InputError, match="the input `x` cannot have the type"):
        sdk.Flow("F").input("x", annotation)


def test_a_booking_is_undone_when_a_later_stage_fails():
    refunded = []

    async def give_back(booking):
        refunded.append(booking)

    async def fail(_):
        raise sdk.Failure("full")

    flow, q = new_flow()
    flow.output("out", flow.stage("a", ask(flow.stage("b", book(q + "#1"), undo=lambda made: refund(made)))))
    result = flow.run({"q": "room"}, handlers={book: echo, refund: give_back, ask: fail})
    assert refunded == ["room#1"]
    with pytest.raises(sdk.Failed, match="full"):
        result["out"]
