"""Random flows, as source."""

from __future__ import annotations

from itertools import count

from .chance import Chance

_EFFECTS = """
effect Cheap { input Text  output Text  cost { usd: 0.01, tokens: 10, latency: 1 }  idempotent }
effect Dear  { input Text  output Text  cost { usd: 0.03, tokens: 20, latency: 2 }  idempotent }
effect Check { input Text  output Bool  cost { usd: 0.01, latency: 1 }  idempotent }
"""


def flow(chance: Chance, *, max_parts: int) -> str:
    builder = _Builder(chance, 1 + chance.below(max_parts))
    items = builder.part("task", "result")
    limits = chance.pick(
        ["unbounded", "{ usd: 1 }", "{ usd: 0.05 }", "{ usd: 0.07, tokens: 40 }", "{ usd: 0.04, wall: 9s }"]
    )
    header = f"input task: Text  output result: Text  budget {limits}"
    return f"{_EFFECTS}{''.join(builder.flows)}flow Main {{\n{header}\n{items}\n}}\n"


class _Builder:
    """Each method gives items that take a text from `source`, and give one to `target`."""

    def __init__(self, chance: Chance, parts: int) -> None:
        self.chance, self.parts_left = chance, parts
        self.flows: list[str] = []
        self._numbers = count()

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def part(self, source: str, target: str) -> str:
        self.parts_left -= 1
        kinds = [
            self.sequence,
            self.choice,
            self.parallel,
            self.race,
            self.wrapped,
            self.supervised,
            self.loop,
            self.inner,
        ]
        return self.chance.pick(kinds)(source, target) if self.parts_left >= 0 else self.call(source, target)

    def call(self, source: str, target: str) -> str:
        option = self.chance.pick(["", "", "retry: 2", "timeout: 5s"])
        return f"stage {target} = {self.chance.pick(['Cheap', 'Dear'])}.call({source}) {option}"

    def value(self, source: str) -> str:
        """Items that end in a value."""
        last = self.name()
        return f'{self.part(source, last)}\n{last} ++ ""'

    def sequence(self, source: str, target: str) -> str:
        between = self.name()
        return "\n".join(self.chance.shuffled([self.part(source, between), self.part(between, target)]))

    def choice(self, source: str, target: str) -> str:
        return (
            f"if Check.call({source}) {{\n{self.part(source, target)}\n}} else "
            f"{{\n{self.part(source, target)}\n}}"
        )

    def parallel(self, source: str, target: str) -> str:
        one, other, both = self.name(), self.name(), self.name()
        branches = f"{self.part(source, one)}\n{self.part(source, other)}"
        return f"{branches}\njoin {{ {one}, {other} }} as {both}\nstage {target} = {both}.{one}"

    def race(self, source: str, target: str) -> str:
        return (
            f"stage {target} = race {{\nCheap.call({source})\nwith budget(usd: 1) "
            f"{{\n{self.value(source)}\n}}\n}}"
        )

    def wrapped(self, source: str, target: str) -> str:
        modifier = self.chance.pick(["timeout(5s)", "retry(attempts: 2, backoff: 1s)", "budget(usd: 0.03)"])
        return f"with {modifier} {{\n{self.part(source, target)}\n}}"

    def supervised(self, source: str, target: str) -> str:
        policy = self.chance.pick(["restart_one", "restart_all", "stop", "escalate"])
        window = self.chance.pick(["", "", "window: 60s"])
        return f"supervise {{\npolicy: {policy}  max_restarts: 1  {window}\n{self.part(source, target)}\n}}"

    def loop(self, source: str, target: str) -> str:
        variable = self.name()
        body = f"until Check.call({variable})\n{self.value(variable)}"
        return f"stage {target} = loop {variable} = {source}, rounds: {self.chance.below(3)} {{\n{body}\n}}"

    def inner(self, source: str, target: str) -> str:
        title, items = self.name().upper(), self.part("given", "made")
        limits = self.chance.pick(["", "budget { usd: 0.04 }"])
        self.flows.append(f"flow {title} {{\ninput given: Text  output made: Text  {limits}\n{items}\n}}\n")
        return f"stage {target} = {title}({source})"
