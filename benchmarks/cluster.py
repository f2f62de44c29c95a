"""What distribution costs: a server, two nodes and a driver, all on this machine. It needs `nats-server`.

With arguments, this is one of the nodes.
"""

from __future__ import annotations

import asyncio
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from durable import noop, program
from measure import AIN, REPEATS, ROOT, Table, best_of

import ainet
from ainet.cluster.local import server_program
from ainet.testing import build
from ainet.testing.build import case, cell, rule, var

NODES = ("main", "far")
_numbers = count()


def rallies(wires: int, hops: int) -> ainet.Program:
    """On each of so many wires, a ball crosses between the two nodes so many times."""
    returned = case(
        cell("Ball out later", n={"-": [var("b.n"), 1]}),
        cell("Player rest later"),
        when={">": [var("b.n"), 1]},
    )
    rules = [
        rule("Player out", "b:Ball rest", returned, case(cell("Era out"), cell("Era rest"))),
    ]
    cells = [
        each
        for index in range(wires)
        for each in (
            cell(f"Ball there{index} again{index}", n=hops),
            cell(f"Player there{index} back{index}", at="far"),
            cell(f"Player back{index} again{index}"),
        )
    ]
    return ainet.load(build.program(*cells, free="", agents=["Ball p rest: n", "Player p out"], rules=rules))


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"nats://127.0.0.1:{port}"
    with ExitStack() as processes:

        def start(ready: bytes, *command: Any) -> None:
            process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            assert process.stdout
            assert any(ready in line for line in process.stdout)

        start(b"Server is ready", server_program(), "-a", "127.0.0.1", "-p", port, "-js", "-sd", folder)
        for name in NODES:
            start(b"ready", sys.executable, __file__, name, url, folder / name)
        yield url


def seconds(loaded: ainet.Program, url: str, folder: Path, **options: Any) -> float:
    def once() -> float:
        started = time.perf_counter()
        result = ainet.run(loaded, cluster=url, log=folder / f"{next(_numbers)}.log", **options)
        assert result.status == "done", result.explanation
        return time.perf_counter() - started

    return min(once() for _ in range(REPEATS))


def pause_of_migration(url: str, folder: Path, calls_before: int) -> tuple[float, float, float]:
    """In a chain of calls: the usual time between two, the longest while it moves, and the move's own."""
    times: list[float] = []
    move: list[float] = []

    def migrate() -> None:
        holder = next(each.name for each in ainet.nodes(url) if any(share.locations for share in each.shares))
        move.append(time.perf_counter())
        assert ainet.migrate(url, "main", next(name for name in NODES if name != holder))
        move.append(time.perf_counter())

    mover = threading.Thread(target=migrate)

    async def stamp(number: int) -> int:
        times.append(time.perf_counter())
        if number == calls_before:
            mover.start()
        return 10**9 if len(move) == 2 and times[-1] > move[1] + 0.3 else number

    source = (
        "effect Noop { input Int  output Int  idempotent }\nflow F { output out: Int  budget unbounded\n"
        "loop n = 0, rounds: 1000000 { until n > 1000000  Noop.call(n) + 1 } -> out }"
    )
    log = folder / f"{next(_numbers)}.log"
    ainet.run(ainet.loads(source, name="f.flow"), cluster=url, log=log, handlers={"Noop": stamp})
    mover.join()
    gaps = [(later - earlier, later) for earlier, later in pairwise(times)]
    longest = max(gap for gap, at in gaps if at > move[0])
    return statistics.median(gap for gap, _ in gaps), longest, move[1] - move[0]


def main() -> int:
    table = Table()
    with tempfile.TemporaryDirectory() as name, cluster(folder := Path(name)) as url:
        overhead = seconds(rallies(1, 1), url, folder)
        table.row("A run of one message, on running nodes", f"{1000 * overhead:.0f} ms")
        for wires, hops in ((1, 1_000), (1_000, 20), (10_000, 20)):
            rate = wires * hops / seconds(rallies(wires, hops), url, folder)
            where = f"each of {wires:,} wires" if wires > 1 else "one wire"
            table.row(f"Remote messages: {hops:,} on {where}", f"{rate:,.0f} a second")
        for shape, calls in (("chain", 1_000), ("fan-out", 1_000), ("fan-out", 10_000)):
            rate = calls / seconds(program(shape, calls), url, folder)
            table.row(f"Calls that a node makes: a {shape} of {calls:,}", f"{rate:,.0f} a second")
        for calls in (300, 3_000):
            usual, longest, whole = min(
                (pause_of_migration(url, folder, calls) for _ in range(REPEATS)), key=lambda each: each[1]
            )
            measured = f"{1000 * longest:.0f} ms (usually {1000 * usual:.1f}), in a move of {whole:.2f} s"
            table.row(f"The longest gap between two calls, migrating after {calls:,}", measured)
    example = ROOT / "examples" / "research-pipeline.json"
    local = best_of([*AIN, "run", example, "--simulate", "--cluster", "local"], "done")
    table.row("`ain run --cluster local` on the research pipeline", f"{local.seconds:.2f} s")
    return table.exit_status


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    node, server, logs = sys.argv[1:]
    asyncio.run(
        ainet.aserve(
            node, server, handlers={"Noop": noop}, logs=logs, on_ready=lambda: print("ready", flush=True)
        )
    )
