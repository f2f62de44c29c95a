"""How long `ain check` takes on Core, as a whole process. Exits with 1 if a target is missed."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import AIN, ROOT, Table, best_of

PROVED = "deadlock: proved"
_TIMES_FOR_TEN_TIMES = 13


def pipeline(rules: int) -> str:
    """Agents with states, each of which makes a call."""
    stages = range(rules // 2)
    parts = [
        "type Note = { text: Text, step: Nat }\neffect LLM { input Text  output { text: Text, good: Bool } }"
    ]
    parts += [
        f"""agent A{n}(inbox: ?Note, llm: !LLM, out: !Note) {{ state Idle | Asking {{ step: Nat }} | Done }}
rule A{n}[Idle](inbox, llm, out) <> Note(note) =>
  llm.call(render("stage {n}", note.text), reply: inbox) | A{n}[Asking(note.step)](inbox, llm, out)
rule A{n}[Asking(step)](inbox, llm, out) <> LLM.Response(r) =>
  Send(out, Note {{ text: if r.good then r.text else "", step: step + 1 }}) | A{n}[Done](inbox, llm, out)"""
        for n in stages
    ]
    cells = "\n  | ".join(f"A{n}(w{n}, LLM, w{n + 1})" for n in stages)
    parts.append(f'net (w{len(stages)}: !Note) budget {{ usd: 1 }} {{ w0 = Note("", 0)\n  | {cells} }}')
    return "\n".join(parts)


def list_functions(rules: int) -> str:
    """Recursive agents, with guards that z3 must decide."""
    agents = range(rules // 2)
    parts = ["type Ints = Nil | Cons(head: Int, tail: Ints)"]
    parts += [
        f"""agent F{n}(list: ?Ints, out: !Ints)
rule F{n}(list) <> Nil => Nil
rule F{n}(list) <> Cons(x, tail) if x < {n} => F{n}(tail) if x >= {n} => Cons(x + 1, F{n}(tail))"""
        for n in agents
    ]
    cells = " | ".join(f"F{n}(w{n}, w{n + 1})" for n in agents)
    return "\n".join([*parts, f"net (w{len(agents)}: !Ints) {{ w0 = [1, 2, 3] | {cells} }}"])


def server(rules: int) -> str:
    """One agent that offers a label for each rule."""
    labels = ", ".join(f"op{n}: !Nat.X" for n in range(rules))
    parts = [f"type Api = rec X. &{{ {labels} }}", "agent Server(client: Api, count: Nat)"]
    parts += [
        f"rule Server(client, count) <> .op{n} => Send(client, count + {n}) | Server(client, count + 1)"
        for n in range(rules)
    ]
    return "\n".join([*parts, "net (client: Api) { Server(client, 0) }"])


def scaling(table: Table, folder: Path, title: str, source: Callable[[int], str]) -> None:
    timings = []
    for rules in (1_000, 10_000):
        path = folder / f"{source.__name__}-{rules}.ain"
        path.write_text(source(rules), "utf-8")
        timings.append(
            best_of([*AIN, "check", path, "--timeout", "120"], PROVED, repeats=1 + (rules == 1_000))
        )
    table.seconds(f"Check 1,000 rules: {title}", timings[0], under=5)
    ratio = timings[1].seconds / timings[0].seconds
    measured = f"{timings[1].seconds:.1f} s, {timings[1].megabytes:.0f} MB: {ratio:.1f}x"
    table.row("Ten times as many", measured, "about 10x", ratio <= _TIMES_FOR_TEN_TIMES)


def main() -> int:
    table = Table()
    for name in ("researcher", "quicksort", "token-ring"):
        timing = best_of([*AIN, "check", ROOT / "examples" / "core" / f"{name}.ain"], PROVED)
        table.seconds(f"Check `{name}.ain`", timing, under=0.5)
    with tempfile.TemporaryDirectory() as folder:
        scaling(table, Path(folder), "a pipeline of agents with states", pipeline)
        scaling(table, Path(folder), "list functions with guards", list_functions)
        scaling(table, Path(folder), "one server", server)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
