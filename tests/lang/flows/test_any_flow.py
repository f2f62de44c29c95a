"""Any change to a flow gives a program or a diagnostic."""

import re

from core import diagnostics
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import EXAMPLES

TOKEN = re.compile(r'"[^"\n]*"|\d[\w.]*|\w+|->|=>|==|\+\+|[<>]=|\S')
SAMPLES = [
    TOKEN.findall(re.sub("//.*", "", path.read_text("utf-8")))
    for folder in ("flows", "patterns", "field-bugs")
    for path in sorted((EXAMPLES / folder).glob("*.flow"))
]


@st.composite
def mutants(draw):
    """Mostly a name for a name, or an arrow between two, so that many get past the parser."""
    tokens = list(draw(st.sampled_from(SAMPLES)))
    start = tokens.index("flow")
    for _ in range(draw(st.integers(1, 2))):
        names = [at for at in range(start, len(tokens)) if tokens[at].isidentifier()]
        at, other = draw(st.sampled_from(names)), draw(st.sampled_from(names))
        kind = draw(st.sampled_from(["rename", "rename", "arrow", "copy"]))
        if kind == "rename":
            tokens[at] = tokens[other]
        elif kind == "arrow":
            tokens[-1:] = [tokens[at], "->", tokens[other], "}"]
        else:
            tokens[at:at] = tokens[other : other + draw(st.integers(1, 12))]
    return " ".join(tokens)


@settings(max_examples=2 * settings().max_examples)
@given(mutants())
def test_a_mutant_compiles_or_is_refused_with_a_place_and_a_fix(source):
    assert all(each.message and each.help and each.line for each in diagnostics(source))
