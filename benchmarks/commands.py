"""Every command and function on one family of flows: small, as large as usual, and ten times that.

Arguments choose rows by name. It exits with 1 if ten times the size takes more than its bound.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from measure import AIN, time_process

import ainet

DESKS = (1, 8, 80)
MOST_GROWTH = 15

_EFFECTS = """
effect Classify { input Text  output Bool  cost { usd: 0.001 }  idempotent }
effect Lookup { input Text  output Text  cost { usd: 0.002 }  idempotent }
effect Draft { input Text  output Text  cost { usd: 0.01, tokens: 900 }  idempotent }
"""
_DESK = """
  if Classify.call(ticket{0}) {{
    stage orders{0} = Lookup.call(ticket{0})  retry: 2
    stage account{0} = Lookup.call("account")
    Draft.call(orders{0} ++ account{0}) -> ticket{1}
  }} else {{
    Draft.call(ticket{0}) -> ticket{1}
  }}"""
_HANDLERS = "".join(
    f'[handlers.{op}]\nkind = "command"\ncommand = ["echo", "{answer}"]\n'
    for op, answer in (("Classify", "true"), ("Lookup", "found"), ("Draft", "draft"))
)
_logs = (f"{number}.ainlog" for number in count())


def help_desks(desks: int) -> str:
    """A ticket passes so many desks. Each has five calls, a choice, a retry and a join."""
    head = 'flow Support {\n  input ticket0: Text = "help"\n  output reply: Text\n  budget { usd: 100 }'
    body = "".join(_DESK.format(index, index + 1) for index in range(desks))
    return f"{_EFFECTS}{head}{body}\n  ticket{desks} -> reply\n}}\n"


def command(line: str) -> float:
    """A whole process. It must not refuse its input, and a verdict must be one."""
    timing = time_process([*AIN, *line.replace("NEW", next(_logs)).split()], {"AINET_CACHE_DIR": "cache"})
    if timing.status not in (0, 3):
        sys.exit(f"`ain {line}` exited with {timing.status}: {timing.output[:300]!r}")
    return timing.seconds * (-1 if timing.status else 1)


def function(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    result = work()
    return (time.perf_counter() - started) * (-1 if getattr(result, "verdict", "") == "incomplete" else 1)


async def _classify(ticket: str) -> bool:
    return True


async def _text(ticket: str) -> str:
    return "draft"


def rows() -> Iterator[tuple[str, str | None, Callable[[], Any] | None]]:
    """Each name, its command, and the same work as a function on a program that is already loaded."""
    program = ainet.load("f.flow")
    handlers = {"Classify": _classify, "Lookup": _text, "Draft": _text}
    ainet.run("f.flow", log="real", handlers=handlers)
    ainet.run(program, simulate=True, log="trace.log", cluster="local", trace="trace.json")
    bound = "--max-seconds 20"
    yield "compile", "compile f.flow", partial(ainet.load, "f.flow")
    yield "compile --optimise", "compile f.flow --optimise", partial(ainet.optimise, program)
    yield "check", "check f.flow", partial(ainet.check, program)
    yield "cost", "cost f.flow", partial(ainet.cost, "f.flow")
    yield "explore", f"explore f.flow {bound}", partial(ainet.explore, program, max_seconds=20)
    yield "confluence", f"confluence f.flow {bound}", None
    yield "refine", f"refine f.flow f.flow {bound}", None
    yield "run --simulate", "run f.flow --simulate", partial(ainet.run, program, simulate=True)
    yield "run", "run f.flow --log NEW", lambda: ainet.run(program, log=next(_logs), handlers=handlers)
    yield "run --cluster local", "run f.flow --log NEW --cluster local", None
    yield "resume", "resume real", partial(ainet.resume, "real", handlers=handlers)
    yield "replay", "replay f.flow real", partial(ainet.replay, program, "real")
    yield "answer", "answer real", partial(ainet.questions, "real")
    yield "ledger", "ledger real", partial(ainet.ledger, "real")
    yield "why", "why real reply", partial(ainet.why, "real", "reply")
    yield "validate", "validate f.flow trace.json", partial(ainet.validate, program, "trace.json")
    yield "render", "render f.flow -o f.svg", partial(ainet.render, program, "f.svg")
    yield "trace view", "trace view real -o f.html", partial(ainet.view, "real", "f.html")
    yield "trace view, exploring", "trace view f.flow -o f.html", None
    yield "trace export", "trace export real -o f.json", partial(ainet.export_timeline, "real", "f.json")
    yield "fmt", "fmt f.flow", partial(ainet.format_text, Path("f.flow").read_text(), name="f.flow")
    yield "step", "step f.flow", None


def measured(desks: int, names: Sequence[str]) -> dict[str, list[float | None]]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("f.flow").write_text(help_desks(desks))
        Path("ainet.toml").write_text(_HANDLERS)
        os.environ["AINET_CACHE_DIR"] = os.path.abspath("cache")
        return {
            name: [
                _best(partial(command, line)) if line else None,
                _best(partial(function, work)) if work else None,
            ]
            for name, line, work in rows()
            if name in names or not names
        }


def _best(timed: Callable[[], float]) -> float:
    """Of two, unless it is slow. A time is negative if the work ended as `incomplete`."""
    first = timed()
    return first if abs(first) > 2 else min(first, timed(), key=abs)


def _shown(seconds: float | None) -> str:
    return "-" if seconds is None else f"{abs(seconds):.2f}{'*' * (seconds < 0)}"


def main(names: Sequence[str]) -> int:
    by_size, missed = [measured(desks, names) for desks in DESKS], 0
    print(f"| Command | {' | '.join(f'{5 * desks} calls' for desks in DESKS)} | In Python, the same three |")
    print("|---" * (len(DESKS) + 2) + "|")
    for name in by_size[0]:
        commands, functions = zip(*(each[name] for each in by_size), strict=True)
        is_missed = any(each and each < 0 for each in commands) or commands[2] > MOST_GROWTH * commands[1]
        missed += is_missed
        cells = [*map(_shown, commands), ", ".join(map(_shown, functions)) if functions[0] else ""]
        print(f"| `{name}`{' (missed)' * is_missed} | {' | '.join(cells)} |")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
