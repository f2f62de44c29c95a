"""Nets of any size, for tests and benchmarks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .build import MAY_FAIL, Json, call, case, cell, numbered, program, request, rule, var

STAGE_AGENTS = ["Stage p cap out"]
STAGE_RULES = [
    rule("Stage cap out", "x:Result", case(*request("cap", "out", {"+": [var("x.value"), 1]}))),
    rule("Stage cap out", "x:Error", case(cell("Error out", reason=var("x.reason")), cell("Era cap"))),
]

LOCK_AGENTS = [
    "Acquire p granted release",
    "Granted p",
    "Release p",
    "Lock p other",
    "Held p other",
    "LastLock p",
    "Hungry p release second done",
    "Reaching p release1 release2 done",
]
LOCK_RULES = [
    rule("Lock other", "Acquire granted release", case(cell("Granted granted"), cell("Held release other"))),
    rule("Held other", "Release", case(cell("LastLock other"))),
    rule("LastLock", "Acquire granted release", case(cell("Granted granted"), cell("Era release"))),
    rule(
        "Hungry release1 second done",
        "Granted",
        case(cell("Acquire second granted release2"), cell("Reaching granted release1 release2 done")),
    ),
    rule(
        "Reaching release1 release2 done",
        "Granted",
        case(cell("Release release1"), cell("Release release2"), cell("Result done", value=0)),
    ),
]


def chain(calls: int, nodes: Sequence[str | None] = (None,)) -> Json:
    """Calls one after another, dealt out to the nodes in turn. A failure skips the rest."""
    cells = [cell("Result m0", value=0)]
    for index in range(calls):
        at = nodes[index % len(nodes)]
        cells += [
            cell(f"Stage m{index} e{index} m{index + 1}", at=at),
            cell(f"Effect e{index}", op="call", at=at),
        ]
    return program(*cells, free=f"m{calls}", outputs=f"m{calls}", agents=STAGE_AGENTS, rules=STAGE_RULES)


def fan_out(calls: int) -> Json:
    """Calls that may fail, joined."""
    cells = [each for index in range(calls) for each in call(f"r{index}", index)]
    return program(*cells, cell(f"Join {numbered('r', calls)} result"), outputs="result")


def checked_fan_out(calls: int, *, counting: bool = False) -> Json:
    """A Join whose Tuple is then looked through: for the first failure, or to count the successes."""
    tests = [
        cell(f"Test x{at} y{at + 1} out", so_far=0) if not at else cell(f"Item y{at} x{at} y{at + 1}")
        for at in range(calls)
    ]
    more = {"+": [var("t.so_far"), 1]}
    on_error = (
        [cell("Next rest out", so_far=var("t.so_far"))]
        if counting
        else [cell("Era rest"), cell("Result out", value=False)]
    )
    return program(
        *(each for index in range(calls) for each in call(f"r{index}", index)),
        cell(f"Join {numbered('r', calls)} all"),
        cell("Check all result"),
        outputs="result",
        agents=["Check p out", "Item p value rest", "End p", "Test p rest out: so_far", "Next p out: so_far"],
        rules=[
            rule("Check out", f"Tuple {numbered('x', calls)}", case(*tests, cell(f"End y{calls}"))),
            rule("t:Test rest out", "Result", case(cell("Next rest out", so_far=more))),
            rule("t:Test rest out", "Error", case(*on_error)),
            rule("t:Next out", "Item x rest", case(cell("Test x rest out", so_far=var("t.so_far")))),
            rule("t:Next out", "End", case(cell("Result out", value=var("t.so_far") if counting else True))),
        ],
    )


def workers(count: int) -> Json:
    """Identical calls, joined, on a budget that pays for half of them. One that fails is free."""
    document = program(
        *(each for index in range(count) for each in call(f"r{index}", 0)),
        cell(f"Join {numbered('r', count)} result"),
        outputs="result",
        effects={"call": MAY_FAIL | {"cost": {"usd": 1}}},
    )
    document["net"]["budget"] = {"usd": count // 2}
    return document


def hops(count: int, *, messages: int = 2) -> Json:
    """A stream of messages through relays that are on two nodes in turn."""
    stream = [cell(f"Cons m{at} m{at + 1}", v=at, at="b") for at in range(messages)]
    relays = [cell(f"Relay {f'h{at}' if at else 'm0'} h{at + 1}", at="ab"[at % 2]) for at in range(count)]
    return program(
        *stream,
        cell(f"Nil m{messages}", at="b"),
        *relays,
        free=f"h{count}",
        outputs=f"h{count}",
        agents=["Relay p out", "Cons p tail: v", "Nil p"],
        rules=[
            rule(
                "Relay out",
                "c:Cons tail",
                case(cell("Cons out later", v=var("c.v")), cell("Relay tail later")),
            ),
            rule("Relay out", "Nil", case(cell("Nil out"))),
        ],
    )


def race(calls: int) -> Json:
    """The first call to answer wins, and the others are cancelled."""
    cells = [each for index in range(calls) for each in call(f"r{index}", index, cancel=f"k{index}")]
    return program(
        *cells, cell(f"Select {numbered('r', calls)} result {numbered('k', calls)}"), outputs="result"
    )


def _table(count: int, ordered: bool) -> Iterator[tuple[int, Json, str, str]]:
    """For each seat: the Amb that shares its fork, and the wires to the forks that it takes, in turn."""
    for me in range(count):
        forks = [f"left{me}", f"right{(me + 1) % count}"]
        first, second = reversed(forks) if ordered and me == 0 else forks
        yield me, cell(f"Amb left{me} right{me} first{me} other{me}"), first, second


def philosophers(count: int, *, ordered: bool = False) -> Json:
    """Each eats once, with two forks that are Amb locks. Unless `ordered`, all reach left first."""
    cells = []
    for me, shared, first, second in _table(count, ordered):
        cells += [
            shared,
            cell(f"Lock first{me} other{me}"),
            cell(f"Acquire {first} granted{me} release{me}"),
            cell(f"Hungry granted{me} release{me} {second} ate{me}"),
        ]
    return program(
        *cells, cell(f"Join {numbered('ate', count)} result"), agents=LOCK_AGENTS, rules=LOCK_RULES
    )


def diners(count: int, *, ordered: bool = False) -> Json:
    """Philosophers who eat for ever. A fork merges the requests of its two neighbours with an Amb."""
    cells = []
    for me, shared, first, second in _table(count, ordered):
        cells += [
            shared,
            cell(f"Fork first{me} other{me}"),
            cell(f"Take {first} granted{me}"),
            cell(f"Waiting granted{me} {second}"),
        ]
    return program(
        *cells,
        free="",
        service=True,
        agents=[
            "Fork p other",
            "Taken p other",
            "Take p reply",
            "Yours p back",
            "Drop p next",
            "Waiting p second",
            "Holding p first",
        ],
        rules=[
            rule("Fork other", "Take reply", case(cell("Yours reply back"), cell("Taken back other"))),
            rule(
                "Taken other", "Drop next", case(cell("Amb next other first later"), cell("Fork first later"))
            ),
            rule("Waiting second", "Yours back", case(cell("Take second reply"), cell("Holding reply back"))),
            rule(
                "Holding first",
                "Yours second",
                case(
                    cell("Drop first one"),
                    cell("Drop second other"),
                    cell("Take one reply"),
                    cell("Waiting reply other"),
                ),
            ),
        ],
    )


def token_ring(stations: int, *, hops: int | None = None) -> Json:
    """A token goes round, for ever or for so many hops. It carries the wire on which it will come again."""
    onward = [cell("Token next later", hops={"-": [var("t.hops"), int(hops is not None)]})]
    stop = case(cell("Era next"), cell("Era again"), when={"==": [var("t.hops"), 0]})
    return program(
        cell(f"Token link0 link{stations}", hops=1 if hops is None else hops),
        *(cell(f"Station link{index} link{index + 1}") for index in range(stations)),
        free="",
        agents=["Station p next", "Token p again: hops"],
        rules=[rule("Station next", "t:Token again", stop, case(*onward, cell("Station again later")))],
        service=hops is None,
    )


def countdown(start: int, *, loops: int = 1) -> Json:
    """Independent tail loops. From below zero they never end, and never repeat a state."""
    step = rule(
        "Count r",
        "n:Num",
        case(cell("Num r", v=0), when={"==": [var("n.v"), 0]}),
        case(cell("Count t r"), cell("Num t", v={"-": [var("n.v"), 1]})),
    )
    cells = [
        each for at in range(loops) for each in (cell(f"Count n{at} r{at}"), cell(f"Num n{at}", v=start))
    ]
    return program(*cells, free=numbered("r", loops), agents=["Count p r", "Num p: v"], rules=[step])


def fibonacci(index: int) -> Json:
    """The doubly recursive definition."""
    split = [
        cell("Fib a x"),
        cell("Num a", v={"-": [var("n.v"), 1]}),
        cell("Fib b y"),
        cell("Num b", v={"-": [var("n.v"), 2]}),
        cell("Plus x y r"),
    ]
    return program(
        cell("Fib n result"),
        cell("Num n", v=index),
        agents=["Fib p r", "Num p: v", "Plus p y r", "PlusK p r: v"],
        rules=[
            rule(
                "Fib r", "n:Num", case(cell("Num r", v=var("n.v")), when={"<": [var("n.v"), 2]}), case(*split)
            ),
            rule("Plus y r", "a:Num", case(cell("PlusK y r", v=var("a.v")))),
            rule("k:PlusK r", "b:Num", case(cell("Num r", v={"+": [var("k.v"), var("b.v")]}))),
        ],
    )


def increment_list(length: int) -> Json:
    """A written list, and a walk that adds one to each item."""
    items = [cell(f"Cons l{index} l{index + 1}", v=index) for index in range(length)]
    return program(
        cell("Map l0 result"),
        *items,
        cell(f"Nil l{length}"),
        outputs="result",
        agents=["Map p r", "Cons p tail: v", "Nil p"],
        rules=[
            rule("Map r", "Nil", case(cell("Nil r"))),
            rule("Map r", "c:Cons xs", case(cell("Cons r t", v={"+": [var("c.v"), 1]}), cell("Map xs t"))),
        ],
    )


def range_list(length: int) -> Json:
    """Two cells that grow into a list."""
    grow = rule(
        "Range r",
        "n:Num",
        case(cell("Nil r"), when={"==": [var("n.v"), 0]}),
        case(cell("Cons r t", v=var("n.v")), cell("Range k t"), cell("Num k", v={"-": [var("n.v"), 1]})),
    )
    agents = ["Range p r", "Num p: v", "Cons p tail: v", "Nil p"]
    return program(
        cell("Range n result"), cell("Num n", v=length), outputs="result", agents=agents, rules=[grow]
    )


def relay(rules: int, laps: int = 1) -> Json:
    """A number is passed round a ring of so many agents, each with a rule of its own."""

    def onward(index: int, laps: Json) -> list[Json]:
        return [cell(f"R{(index + 1) % rules} t r", laps=laps), cell("Num t", v={"+": [var("n.v"), index]})]

    last = case(cell("Num r", v=var("n.v")), when={"==": [var("a.laps"), 1]})
    written = [rule(f"a:R{at} r", "n:Num", case(*onward(at, laps=var("a.laps")))) for at in range(rules - 1)]
    written.append(
        rule(f"a:R{rules - 1} r", "n:Num", last, case(*onward(rules - 1, laps={"-": [var("a.laps"), 1]})))
    )
    agents = ["Num p: v", *(f"R{at} p r: laps" for at in range(rules))]
    return program(cell("R0 n result", laps=laps), cell("Num n", v=0), agents=agents, rules=written)
