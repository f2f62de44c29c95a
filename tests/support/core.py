"""Compiling, checking and exploring Core in tests."""

import tempfile
from pathlib import Path

import ainet

LLM = "effect LLM { input Text  output Text }\n"
INTS = "type Ints = Nil | Cons(head: Int, tail: Ints)\n"


def load(source):
    return ainet.loads(source, name="test.ain")


def on_file(function, source, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "test.ain"
        path.write_text(source, "utf-8")
        return function(path, **options)


def report(source):
    return on_file(ainet.check, source)


def calls(source, seed=0, engine="oracle"):
    """Of one run: each call's op and input, in the order in which they end."""
    run = ainet.run(load(source), engine=engine, simulate=True, seed=seed)
    ended = [(each.op, each.input) for each in run.entries if isinstance(each, ainet.Call)]
    return [(op, given) for op, given in ended if not op.startswith("input_")]


def diagnostics(source):
    try:
        return report(source).diagnostics
    except ainet.InputError as error:
        return error.diagnostics


def codes(source):
    return [each.code for each in diagnostics(source)]


def marked(source, diagnostic):
    """The source from where a diagnostic points."""
    return source.split("\n")[diagnostic.line - 1][diagnostic.column - 1 :]


def outcomes(source):
    """Of a program that passes every check: the terms on its ports, in each way that it can end."""
    assert not (found := diagnostics(source)), "\n".join(map(str, found))
    explored = ainet.explore(load(source))
    assert explored.verdict == "ok", explored.counterexample.explanation
    return {", ".join(outcome.terms().values()) for outcome in explored.outcomes}


def result(source):
    [only] = outcomes(source)
    return only
