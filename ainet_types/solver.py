"""Questions for z3. Each is SMT-LIB text, so what `--emit-smt` writes is what was asked."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from ainet_semantics.ir.limits import Cutoff

DEFAULT_SECONDS = 10.0
_MOST_MILLISECONDS = 2**32 - 2  # z3 keeps its time-out in an unsigned int
_DEFINITION = re.compile(r"\(define-fun (\S+) \(\) \w+\s+(.+)\)$", re.MULTILINE)


class Undecided(Cutoff):
    """z3 gave no answer. The text says why."""


class Answer(NamedTuple):
    satisfiable: bool
    model: dict[str, str]  # a constant that does not matter may be missing
    core: list[str]  # the named assertions that contradict one another


class Solver:
    """All its questions share one allowance of time."""

    def __init__(self, seconds: float = DEFAULT_SECONDS) -> None:
        self.queries: list[tuple[str, str]] = []  # a topic, and a whole script
        self._seconds = self._seconds_left = seconds
        self._answers: dict[str, Answer] = {}

    def ask(self, topic: str, meaning: str, lines: Iterable[str], *, effort: int = 0) -> Answer:
        """`effort` bounds the question in z3's own steps, which are the same on every machine."""
        body = "\n".join(lines)
        if body not in self._answers:
            options = "(set-option :produce-unsat-cores true)\n" if ":named" in body else ""
            script = f"; {meaning}\n{options}{body}\n(check-sat)\n"
            self.queries.append((topic, script))
            started = time.monotonic()
            try:
                self._answers[body] = self._answer(script, effort, wants_core=bool(options))
            finally:
                self._seconds_left -= time.monotonic() - started
        return self._answers[body]

    def _answer(self, script: str, effort: int, *, wants_core: bool) -> Answer:
        if self._seconds_left < 0.001:
            raise Undecided(f"z3 used up its {self._seconds:g} seconds")
        milliseconds = int(min(self._seconds_left * 1000, _MOST_MILLISECONDS))
        # z3 keeps these limits for the whole process, so they are put back afterwards.
        limits = f"(set-option :timeout {milliseconds})(set-option :rlimit {effort})"
        try:
            verdict = self._run(f"(reset){limits}{script}").strip()
            if verdict == "sat":
                return Answer(True, dict(_DEFINITION.findall(self._run("(get-model)"))), [])
            if verdict == "unsat":
                return Answer(
                    False, {}, self._run("(get-unsat-core)").strip("()\n").split() if wants_core else []
                )
        finally:
            self._run(f"(set-option :timeout {_MOST_MILLISECONDS + 1})(set-option :rlimit 0)")
        raise Undecided(f"z3 found no answer within its {self._seconds:g} seconds")

    def _run(self, commands: str) -> str:
        import z3

        output: str = z3.Z3_eval_smtlib2_string(self._context.ref(), commands)
        return output

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()


def declare(sort: str, names: Iterable[str]) -> list[str]:
    return [f"(declare-const {name} {sort})" for name in names]


def any_of(terms: Iterable[str]) -> str:
    return f"(or false {' '.join(terms)})"


def all_of(terms: Iterable[str]) -> str:
    return f"(and true {' '.join(terms)})"
