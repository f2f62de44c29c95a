"""A cluster on this machine for one run: a server on the loopback, and a process for each node."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from time import monotonic

from ainet_impl.cluster.placement import locations
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.ir.program import Program

from ..handlers.tools.launch import kept, last_words
from .bus import CONNECTION_VARIABLES, Bus, connected
from .directory import running_nodes
from .orders import cluster_error, key_of
from .venue import MAX_LOCAL_NODES, Venue

FOLDER = "cluster"

_START_SECONDS = 120
_POLL = 0.01  # seconds


def server_program() -> str:
    """Debian keeps it where most users' PATH does not look."""
    found = shutil.which("nats-server", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if found is None or os.name != "posix":
        fix = "on Linux, macOS or WSL, install it: `apt install nats-server`, or `brew install nats-server`"
        raise cluster_error("E-CLUSTER-01", "a local cluster needs the program `nats-server`", fix)
    return os.path.abspath(found)


@asynccontextmanager
async def started(venue: Venue, program: Program, folder: Path) -> AsyncIterator[Bus]:
    """The nodes' logs stay in `folder` if they may hold an answer that the run's own log lacks."""
    names, secret = locations(program), os.urandom(24).hex()
    if len(names) > MAX_LOCAL_NODES:
        message = (
            f"the program has {len(names):,} locations, and a local cluster up to {MAX_LOCAL_NODES} nodes"
        )
        raise cluster_error(
            "E-CLUSTER-02", message, "leave out --cluster, or start the nodes with `ain node`"
        )
    spare = (name for number in count(2) if (name := f"node{number}") not in names)
    names = [*names, *islice(spare, max(0, venue.least_nodes - len(names)))]
    with ExitStack() as processes:
        processes.callback(_tidy, folder)
        url = await _start_server(processes, folder / "server", secret)
        environment = {name: value for name, value in os.environ.items() if name not in CONNECTION_VARIABLES}
        command = [sys.executable, "-P", "-m", "ainet_semantics", "node", "--cluster", url]
        command += ["--config", venue.config] if venue.config else []
        nodes = [
            processes.enter_context(
                _process(
                    [*command, "--logs", str(folder / "nodes" / key_of(name)), "--", name],
                    environment | {"NATS_TOKEN": secret},
                )
            )
            for name in names
        ]
        async with connected(url, {"NATS_TOKEN": secret}) as bus:
            give_up_at = monotonic() + _START_SECONDS
            while len(await running_nodes(bus)) < len(names):
                if any(each.poll() is not None for each in nodes) or monotonic() > give_up_at:
                    raise _failure("a node", b"")
                await asyncio.sleep(5 * _POLL)
            yield bus


async def _start_server(processes: ExitStack, folder: Path, secret: str) -> str:
    """Other users of the machine can reach its port, so it asks for a secret."""
    program = server_program()
    shutil.rmtree(folder, ignore_errors=True)
    disk.make_folder(folder)
    settings = 'listen: "127.0.0.1:-1"\nports_file_dir: "."\nlog_file: "log"\njetstream { store_dir: "." }\n'
    disk.write(folder / "settings", f'{settings}authorization {{ token: "{secret}" }}\n'.encode())
    server = processes.enter_context(_process([program, "-c", "settings"], {}, folder))
    give_up_at = monotonic() + _START_SECONDS
    while server.poll() is None and monotonic() < give_up_at:
        with suppress(StopIteration, ValueError):
            return str(json.loads(next(folder.glob("*.ports")).read_bytes())["nats"][0])
        await asyncio.sleep(_POLL)
    raise _failure("nats-server", disk.read_bytes(folder / "log") if (folder / "log").exists() else b"")


@contextmanager
def _process(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of its own, so that Ctrl-C reaches only the run, which then waits for its calls."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        kept(command), stdin=quiet, stdout=quiet, cwd=folder, env=environment, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _tidy(folder: Path) -> None:
    shutil.rmtree(folder / "server", ignore_errors=True)
    if not any(folder.glob("nodes/*/*/*-*")):
        shutil.rmtree(folder, ignore_errors=True)


def _failure(what: str, output: bytes) -> InputError:
    message = f"{what} of the local cluster has not started{last_words(output)}"
    return cluster_error("E-CLUSTER-01", message, "see any message above")
