"""A real server and real node processes on the loopback, with a proxy before each that can misbehave.

As a script, this is a node whose handlers write down every call that they make.
"""

import asyncio
import json
import os
import random
import socket
import sys
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import SIGKILL

import ainet
from ainet.cluster.bus import connected
from ainet.cluster.local import server_program
from ainet.testing.build import case, cell, program, rule, var

NODES = ("main", "edge", "cloud")
OPS = ("Cheap", "Dear", "Check", "Pay", "Echo")
LEASE = 2
LONG_LEASE = 600  # the proxies stand still while a test compiles or replays


def relay(hops, *, budget=None, op="Pay", idempotent=False):
    """A token goes round the three nodes, and each makes a call for it."""
    rules = [
        rule(
            "Station cap out",
            "t:Token rest",
            case(
                cell("Request cap reply cancel again", input=var("t.n")),
                cell("Era cancel"),
                cell("Calling reply again rest out", n={"+": [var("t.n"), 1]}),
                when={"<": [var("t.n"), hops]},
            ),
            case(cell("Era cap"), cell("Era rest"), cell("Done out", n=var("t.n"))),
        ),
        *(
            rule(
                "c:Calling cap rest out",
                answer,
                case(cell("Token out later", n=var("c.n")), cell("Station rest cap later")),
            )
            for answer in ("Result", "Error")
        ),
        rule("Station cap out", "d:Done", case(cell("Era cap"), cell("Done out", n=var("d.n")))),
        rule(
            "Gate out result",
            "t:Token rest",
            case(cell("Token out later", n=var("t.n")), cell("Gate rest later result")),
        ),
        rule("Gate out result", "d:Done", case(cell("Era out"), cell("Result result", value=var("d.n")))),
    ]
    cells = [cell("Token w0 back", n=0), cell("Gate w3 back result")]
    for index, node in enumerate(NODES):
        cells += [
            cell(f"Station w{index} cap{index} w{index + 1}", at=node),
            cell(f"Effect cap{index}", at=node, op=op),
        ]
    document = program(
        *cells,
        outputs="result",
        agents=[
            "Token p rest: n",
            "Done p: n",
            "Station p cap out",
            "Calling p cap rest out: n",
            "Gate p out result",
        ],
        rules=rules,
        effects={
            op: {
                "outcomes": [{"ok": "done"}, {"error": "busy"}],
                "cost": {"usd": 1},
                "idempotent": idempotent,
            }
        },
    )
    document["net"] |= {"budget": {"usd": budget}} if budget else {}
    return document


class Service(ainet.Handler):
    """Its answer and its delay follow from the key, so a person can look up what a call in doubt did."""

    def __init__(self, node, deeds):
        self.node, self.deeds = node, deeds

    async def __call__(self, request):
        with open(self.deeds, "a") as file:
            file.write(json.dumps([self.node, request.op, request.job, request.key]) + "\n")
        if (gate := self.deeds.with_name("gate closed")).exists():
            self.deeds.with_name(f"held {request.key} {self.node}").touch()
            while gate.exists():
                await asyncio.sleep(0.02)
        if request.op == "Echo":
            wishes = request.input if isinstance(request.input, dict) else {}
            await asyncio.sleep(float(wishes.get("seconds", 0)))
            while not os.path.exists(wishes.get("until", ".")):
                await asyncio.sleep(0.02)
            return ainet.Reply(request.input)
        await asyncio.sleep(random.Random(request.key).random() / 10)
        if (value := answer_to(request.op, request.key)) is None:
            raise ainet.Failure("busy")
        return ainet.Reply(value)


def answer_to(op, key):
    chance = random.Random(f"{op} {key}")
    return None if chance.random() < 0.15 else chance.random() < 0.5 if op == "Check" else "done"


class Proxy:
    """It can swallow everything, or repeat and lose what a client publishes to the members of a net."""

    def __init__(self, port, seed):
        self.is_cut = self.is_noisy = False
        self.repeated = 0
        self._port, self._chance, self._writers = port, random.Random(seed), set()

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"nats://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def heal(self):
        self.is_cut = False
        for writer in self._writers:
            writer.close()

    async def stop(self):
        self._server.close()
        self.heal()
        while self._writers:
            await asyncio.sleep(0.01)

    async def _serve(self, from_client, to_client):
        writers = {to_client}
        self._writers |= writers
        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            writers.add(to_server)
            pumps = [self._up(from_client, to_server), self._down(from_server, to_client)]
            tasks = list(map(asyncio.create_task, pumps))
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        for writer in writers:
            writer.close()
        self._writers -= writers

    async def _down(self, reader, writer):
        while data := await reader.read(2**16):
            writer.write(b"" if self.is_cut else data)

    async def _up(self, reader, writer):
        earlier = []
        while frame := await reader.readline():
            if frame.startswith((b"PUB ", b"HPUB ")):
                frame += await reader.readexactly(int(frame.split()[-1]) + 2)
            if self.is_noisy and frame.startswith(b"PUB ainet.net."):
                earlier.append(frame)
                frame = b"" if self._chance.random() < 0.02 else frame + frame + self._chance.choice(earlier)
                self.repeated += 1
            writer.write(b"" if self.is_cut else frame)


class Cluster:
    def __init__(self, folder, settings=""):
        self.folder, self.deeds_file = folder, folder / "deeds"
        self.processes, self.proxies, self.all, self.managers = {}, {}, [], []
        self._locks = defaultdict(asyncio.Lock)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"nats://127.0.0.1:{self.port}"
        (folder / "settings").write_text(
            f'listen: "127.0.0.1:{self.port}"\njetstream {{ store_dir: "." }}\n{settings}'
        )
        self.deeds_file.touch()

    @property
    def deeds(self):
        """The node, op, job and key of each call that was made."""
        return [tuple(json.loads(line)) for line in self.deeds_file.read_text().split("\n")[:-1]]

    async def spawn(self, *command, **options):
        pipe = asyncio.subprocess.PIPE
        self.all.append(
            await asyncio.create_subprocess_exec(
                *map(str, command), **{"stdout": pipe, "stderr": pipe} | options
            )
        )
        return self.all[-1]

    async def start_server(self):
        self.server = await self.spawn(server_program(), "-c", "settings", cwd=self.folder)
        while b"Server is ready" not in (line := await self.server.stderr.readline()):
            assert line, "the server has not started"

    async def restart_server(self):
        self.server.kill()
        await self.server.communicate()
        await self.start_server()

    async def start_node(self, name, *, logs=None, ops=OPS, lease=LEASE):
        if name not in self.proxies:
            self.proxies[name] = await Proxy(self.port, name).start()
        arguments = name, self.proxies[name].url, logs or self.folder / name, self.deeds_file, lease, *ops
        process = self.processes[name] = await self.spawn(sys.executable, __file__, *arguments)
        assert await process.stdout.readline() == b"ready\n", await process.stderr.read()

    async def replace_node(self, name, signal=SIGKILL, **options):
        """As if its lease had run out."""
        self.processes[name].send_signal(signal)
        async with connected(self.url) as bus:
            await bus.leases.delete(name)
        await self.start_node(name, **{"lease": LONG_LEASE} | options)

    @asynccontextmanager
    async def holding(self, name):
        """Its process, which is running, and which nothing else restarts meanwhile."""
        async with self._locks[name]:
            if self.processes[name].returncode is not None:
                await self.start_node(name)
            yield self.processes[name]

    async def until_running(self, name):
        async with self.holding(name):
            pass

    async def revive(self, name):
        """As a service manager would. On a busy machine, any node may fail to renew its lease in time."""
        while True:
            await self.until_running(name)
            await asyncio.sleep(0.1)

    async def until_deeds(self, count):
        while len(self.deeds) < count:
            await asyncio.sleep(0.005)

    async def stop(self):
        for manager in self.managers:
            manager.cancel()
        for process in self.all:
            with suppress(ProcessLookupError):
                process.kill()
        outputs = [(await process.communicate())[1] or b"" for process in self.all]
        for proxy in self.proxies.values():
            await proxy.stop()
        assert not [each.decode() for each in outputs if b"Traceback" in each]


@asynccontextmanager
async def running(folder, nodes=NODES, settings="", seconds=90, **options):
    cluster = Cluster(folder, settings)
    try:
        async with asyncio.timeout(seconds):
            await cluster.start_server()
            await asyncio.gather(*(cluster.start_node(name, **options) for name in nodes))
            yield cluster
    finally:
        await cluster.stop()


if __name__ == "__main__":
    name, url, logs, deeds, lease, *ops = sys.argv[1:]
    handlers = dict.fromkeys(ops, Service(name, Path(deeds)))
    try:
        asyncio.run(
            ainet.aserve(
                name,
                url,
                handlers=handlers,
                logs=logs,
                lease=float(lease),
                on_ready=lambda: os.write(1, b"ready\n"),
            )
        )
    except ainet.InputError as error:
        sys.exit(str(error))
