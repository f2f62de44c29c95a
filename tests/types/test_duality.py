import json

import pytest
from hypothesis import given

import ainet
from ainet.testing.chance import Seeded, strategy
from ainet.testing.sessions.protocols import dual_of, mutated, naive_dual_of, protocol, unrolled

DUAL = [
    ("end", "end"),
    ("!Request.?Response.end", "?Request.!Response.end"),
    ("!Nat", "?Nat.end"),
    ("rec X. !Nat.?Bool.X", "rec Y. ?Nat.!Bool.Y"),
    ("rec X. !Nat.?Bool.X", "?Nat.rec Y. !Bool.?Nat.Y"),
    ("rec X. end", "end"),
    ("rec X. rec Y. !Nat.X", "rec Z. ?Nat.Z"),
    ("rec X. !Nat.rec X. ?Bool.X", "?Nat.rec Y. !Bool.Y"),
    ("+{a: !Nat.end, b: end}", "&{b: end, a: ?Nat.end}"),
    ("rec X. +{more: !Text.X, stop: end}", "rec Y. &{more: ?Text.Y, stop: end}"),
    ("!(?Nat.end).end", "?(?Nat.end).end"),
    ("rec X. ?X.X", "rec Y. !(rec X. ?X.X).Y"),
    ("rec X. !X.X", "rec Y. ?(rec X. !X.!X.X).Y"),
]
NOT_DUAL = [
    ("!Nat.end", "!Nat.end"),
    ("!Nat.end", "?Bool.end"),
    ("!Nat.end", "?Nat.?Nat.end"),
    ("!Nat.?Bool.end", "!Bool.?Nat.end"),
    ("rec X. !Nat.!Nat.!Bool.X", "rec Y. ?Nat.?Nat.?Bool.?Nat.Y"),
    ("+{a: end}", "&{a: end, b: end}"),
    ("+{a: end, b: end}", "&{a: end}"),
    ("+{a: end, b: end}", "+{a: end, b: end}"),
    ("!(?Nat.end).end", "?(!Nat.end).end"),
    ("rec X. ?X.X", "rec X. !X.X"),
    ("rec X. !X.end", "rec X. ?X.end"),
]
ILL_FORMED = [
    ("rec X. X", "rec X. X"),
    ("rec X. rec Y. X", "end"),
    ("!Nat.X", "?Nat.X"),
    ("+{a: end, a: !Nat.end}", "&{a: end}"),
    ("+{}", "&{}"),
]
FLIPPED = {"!": "?", "?": "!", "+": "&", "&": "+"}


def head(term, scope=()):
    """A term with the `rec`s around it, innermost first, followed to what it does next."""
    while term.form in ("rec", "var"):
        if term.form == "rec":
            term, scope = term.parts[0], (term, *scope)
        else:
            index = [binder.names for binder in scope].index(term.names)
            term, scope = scope[index], scope[index + 1 :]
    return term, scope


def successors(state):
    """By step. None if the two part here."""
    (one, ours), (other, theirs), dual = state
    if other.form != (FLIPPED.get(one.form, one.form) if dual else one.form):
        return None
    if set(one.names) != set(other.names):
        return None
    steps = ("payload", "next") if one.form in "!?" else None
    parts = [dict(zip(steps or term.names, term.parts, strict=False)) for term in (one, other)]
    return {
        step: (head(parts[0][step], ours), head(parts[1][step], theirs), dual and step != "payload")
        for step in parts[0]
    }


def are_dual(first, second):
    """Coinduction: a pair that comes round again is assumed to agree."""
    assumed = set()

    def agree(state):
        if state in assumed:
            return True
        assumed.add(state)
        following = successors(state)
        return following is not None and all(map(agree, following.values()))

    return agree((head(first), head(second), True))


def leads_to_a_mismatch(first, second, path):
    state = head(first), head(second), True
    for index, step in enumerate(path):
        if step == "its payload":
            state = successors(state)["payload"]
            continue
        assert step[0] == state[0][0].form, path[: index + 1]
        state = successors(state)["next" if step[0] in "!?" else step[1:]]
    return successors(state) is None


def true_pair(chance):
    session = protocol(chance, 4)
    return unrolled(chance, session), unrolled(chance, dual_of(session))


def near_miss(chance):
    session = protocol(chance, 4)
    if chance.one_in(4):
        return session, naive_dual_of(session)
    return session, mutated(chance, unrolled(chance, dual_of(session)))


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [(*pair, status) for status, pairs in enumerate([DUAL, NOT_DUAL, ILL_FORMED]) for pair in pairs],
)
def test_known_pairs_in_both_orders(ain, first, second, status):
    assert ain("dual", first, second)[0] == ain("dual", second, first)[0] == status


@given(strategy(true_pair))
def test_a_type_is_dual_to_its_dual_however_either_is_unfolded(pair):
    assert are_dual(*pair)
    assert ainet.dual(*map(str, pair)).dual


@given(strategy(near_miss))
def test_z3_agrees_with_coinduction_and_its_path_leads_to_a_mismatch(pair):
    result = ainet.dual(*map(str, pair))
    assert result.dual == are_dual(*pair)
    assert result.dual or leads_to_a_mismatch(*pair, result.path)


@given(strategy(protocol))
def test_the_tilde_is_the_dual(session):
    assert ainet.dual(str(session), f"~{session}").dual
    assert ainet.dual(str(dual_of(session)), f"~~{session}").dual


def test_the_generator_reaches_the_hard_cases():
    sessions = [protocol(Seeded(seed), 4) for seed in range(300)]
    assert sum(not are_dual(each, naive_dual_of(each)) for each in sessions) >= 10
    assert sum("+{" in str(each) and "&{" in str(each) for each in sessions) >= 10
    assert 10 <= sum(are_dual(*near_miss(Seeded(seed))) for seed in range(300)) <= 150


@pytest.mark.parametrize(
    ("first", "second", "path", "mismatch"),
    [
        ("!Nat", "!Nat", [], "each sends `Nat`"),
        ("!Nat", "?Nat.?Nat", ["!Nat"], "the first has ended, but the second receives `Nat`"),
        (
            "rec X. !Nat.!Nat.!Bool.X",
            "rec Y. ?Nat.?Nat.?Bool.?Nat.Y",
            ["!Nat", "!Nat", "!Bool", "!Nat", "!Nat", "its payload"],
            "the first is `Bool`, but the second is `Nat`: payloads must be equal",
        ),
        (
            "&{a: end, b: +{c: end}}",
            "+{a: end, b: &{c: end, d: end}}",
            ["&b"],
            "the first chooses among `c`, but the second offers `c`, `d`",
        ),
    ],
)
def test_the_path_and_the_mismatch_are_shown(ain, first, second, path, mismatch):
    status, out, _ = ain("dual", first, second, "--json")
    assert (status, json.loads(out)) == (1, {"verdict": "not dual", "path": path, "mismatch": mismatch})
    assert mismatch in ain("dual", first, second)[1]


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ("{a: Nat, b: Text}", "{b: Text, a: Nat}", True),
        ("{a: Nat, b: Text}", "{a: Nat}", False),
        ("List<Nat>", "List<Int>", False),
        ("List<A>", "List<B>", False),
        ("(A, B)", "(B, A)", False),
        ("Result<Nat, Text>", "Result<Nat, Text>", True),
        ("Result<Nat, Text>", "Result<Text, Nat>", False),
        ("Message<A, B>", "Message<B, A>", True),
        ("Message<A, B>", "Message<A, C>", False),
        ("Message<A, B>", "Message<A, B, A>", True),
        ("Message<A, Message<B, C>>", "Message<C, B, A>", True),
        ("Message<{a: Nat, b: Nat}, {aa: Nat}>", "Message<{b: Nat, a: Nat}, {aa: Nat}>", True),
        ("Message<(A, B), (B, A)>", "Message<(B, A), (A, B)>", True),
        ("Message<(A, B), (B, A)>", "Message<(A, A), (B, B)>", False),
        ("Message<(A, rec X. !Nat.X), (A, end)>", "Message<(A, end), (A, !Nat.rec X. !Nat.X)>", True),
        ("Message<A>", "A", True),
        ("Message<A, B>", "A", False),
        ("(A -> B)", "(A -> B)", True),
        ("(A -> B)", "(B -> A)", False),
    ],
)
def test_payloads_must_be_the_same_type_but_need_not_be_the_same_text(one, other, equal):
    assert ainet.dual(f"!{one}", f"?{other}").dual == ainet.dual(f"!{other}", f"?{one}").dual == equal


@pytest.mark.parametrize("text", ["", "Nat", "!", "!Nat.", "!Nat.Bool", "+{a}", "rec X.", "!(" * 500, "é\0"])
def test_an_ill_formed_type_gets_a_diagnostic(ain, text):
    status, out, err = ain("dual", "end", text, "--json")
    assert status == 2
    assert [each["file"] for each in json.loads(out)["diagnostics"]] == ["<the second type>"]
    assert err.startswith("error[E-")


@pytest.mark.parametrize("second", ["?Nat", "!Nat"])
def test_a_time_out_is_no_answer(ain, second):
    status, out, err = ain("dual", "!Nat", second, "--timeout", "1e-9")
    assert (status, out) == (3, "")
    assert err.startswith("incomplete: z3")
    with pytest.raises(ainet.Cutoff):
        ainet.dual("!Nat", second, timeout=1e-9)
