"""Putting the corpus, and then generated nets, to a command."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from itertools import chain, islice
from threading import Event
from typing import Literal

from msgspec import Struct

from ainet_semantics.files import json_text, loader
from ainet_semantics.files.diagnostics import InputError, did_you_mean, quote
from ainet_semantics.files.writer import layout
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source

from ..arguments import require_among, require_at_least, require_positive, usage_error
from ..loading import ProgramLike, dumps, load
from . import corpus
from .answers import MAX_STEPS, allowed_answers, read_answer
from .commands import Command, Reply
from .generating import generate
from .levels import CONTRACT, LEVELS
from .shrinking import smaller_programs
from .trials import Disagreement, Trial, judge

_SHRINKING_SECONDS = 60
_SECONDS_BETWEEN_REPORTS = 0.1


class Conformance(Struct):
    levels: tuple[str, ...]
    unchecked: tuple[str, ...]  # the other levels
    passed: int = 0
    skipped: dict[str, str] = {}  # for each case that the oracle cannot settle, why
    disagreements: list[Disagreement] = []
    smallest: Disagreement | None = None  # the first, shrunk
    cutoff: str | None = None

    @property
    def verdict(self) -> Literal["agree", "disagree", "incomplete"]:
        if self.disagreements:
            return "disagree"
        return "agree" if self.passed and not self.cutoff else "incomplete"


def conform(
    command: str | Sequence[str],
    *,
    levels: Collection[str] = CONTRACT,
    cases: int = 100,
    seed: int = 0,
    only: Sequence[str] = (),
    programs: Sequence[ProgramLike] = (),
    timeout: float = 10,
    jobs: int | None = None,
    keep_going: bool = False,
    shrink: bool = True,
    progress: Callable[[Conformance], None] | None = None,
) -> Conformance:
    """Run the corpus and `cases` generated nets; or else just `programs`, and the cases named in `only`.

    `progress` may raise Cutoff to end the work.
    """
    jobs = (os.cpu_count() or 1) if jobs is None else jobs
    require_at_least(0, cases=cases, seed=seed)
    require_at_least(1, jobs=jobs)
    require_positive(timeout=timeout)
    for level in levels:
        require_among("levels", level, LEVELS)
    if "diagnostics" in levels:
        levels = [*levels, "loader"]
    # Chosen cases vouch for no level.
    checked = () if only or programs else tuple(level for level in LEVELS if level in levels)
    result = Conformance(checked, tuple(level for level in LEVELS if level not in checked))
    bench = _Bench(Command(command, timeout), jobs, lambda: progress(result) if progress else None)
    trials: Iterable[Trial]
    if only or programs:
        trials = chain(_named(only, levels), _given(list(map(load, programs)), result))
    else:
        trials = chain(_from_corpus(levels, levels), _generated(cases, seed, levels, result))
    try:
        with closing(bench.judged(trials)) as judged:
            for disagreement in judged:
                result.passed += disagreement is None
                if disagreement:
                    result.disagreements.append(disagreement)
                    result.smallest = result.disagreements[0]
                    if not keep_going:
                        break
        for smaller in _shrunk(result.smallest, bench) if result.smallest and shrink else ():
            result.smallest = smaller
    except Cutoff as cutoff:
        result.cutoff = str(cutoff)
    return result


class _Bench(Struct):
    command: Command
    jobs: int
    report: Callable[[], None]

    def judged(self, trials: Iterable[Trial]) -> Generator[Disagreement | None]:
        """In order. Threads only wait for the processes; the oracle works on the next trials meanwhile."""
        abandoned, waiting = Event(), iter(trials)
        under_way: deque[tuple[Trial, Future[Reply]]] = deque()
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                while True:
                    for trial in islice(waiting, self.jobs + 1 - len(under_way)):
                        under_way.append((trial, pool.submit(trial.put_to, self.command, abandoned)))
                    self.report()
                    if not under_way:
                        return
                    if wait([under_way[0][1]], _SECONDS_BETWEEN_REPORTS).done:
                        trial, reply = under_way.popleft()
                        yield judge(trial, reply.result())
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)


def _from_corpus(
    wanted: Collection[str], levels: Collection[str], names: Collection[str] = ()
) -> Iterator[Trial]:
    for run in corpus.runs():
        if run.level in wanted or run.name in names:
            program = loader.load(Source(run.name, bytes(run.program).decode()))
            sources = (Source(run.name, bytes(each).decode()) for each in run.allowed)
            allowed = tuple(read_answer(program, json_text.parse(each), each) for each in sources)
            yield Trial(run.name, layout(run.program), program, allowed)
    for refusal in corpus.refusals():
        if refusal.level in wanted or refusal.name in names:
            code = refusal.code if "diagnostics" in levels else None
            yield Trial(refusal.name, refusal.text, code=code, encoding=refusal.encoding, size=refusal.size)


def _named(names: Sequence[str], levels: Collection[str]) -> Iterator[Trial]:
    known = [each.name for each in corpus.runs()] + [each.name for each in corpus.refusals()]
    for name in names:
        if name not in known:
            fix = did_you_mean(name, known, "`ain conform --export DIR` writes them all")
            raise usage_error(f"the corpus has no case {quote(name)}", fix)
    return _from_corpus((), levels, names)


def _given(programs: Sequence[Program], result: Conformance) -> Iterator[Trial]:
    for program in programs:
        yield from _if_settled(program.source.name, program, MAX_STEPS, result.skipped)


def _generated(cases: int, seed: int, levels: Collection[str], result: Conformance) -> Iterator[Trial]:
    for number in range(1, cases + 1) if {"kernel", "extensions"} & set(levels) else ():
        document, max_steps = generate(seed, number, levels)
        yield from _if_settled(f"generated net {number}", load(document), max_steps, result.skipped)


def _if_settled(name: str, program: Program, max_steps: int, skipped: dict[str, str]) -> Iterator[Trial]:
    try:
        allowed = allowed_answers(program, max_steps).answers
    except Cutoff as cutoff:
        skipped[name] = str(cutoff)
    else:
        yield Trial(name, dumps(program), program, allowed)


def _shrunk(found: Disagreement, bench: _Bench) -> Iterator[Disagreement]:
    """Ever smaller disagreements of the same kind."""
    deadline = time.monotonic() + _SHRINKING_SECONDS
    tried: set[bytes] = set()

    def candidates(trial: Trial, program: Program) -> Iterator[Trial]:
        max_steps = 2 * max(each.interactions for each in trial.allowed) + 50
        for document in smaller_programs(program):
            if time.monotonic() > deadline:
                return
            if (text := json_text.encode(document)) not in tried:
                tried.add(text)
                with suppress(InputError):
                    yield from _if_settled(trial.name, load(document), max_steps, {})

    while found.trial.program:
        with closing(bench.judged(candidates(found.trial, found.trial.program))) as judged:
            smaller = next((each for each in judged if each and each.kind == found.kind), None)
        if smaller is None:
            return
        yield (found := smaller)
