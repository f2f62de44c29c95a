"""Where a run is to take place. This much can be said without the `cluster` extra."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from typing import NamedTuple

from ainet_impl.cluster.placement import PLACEMENTS
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.program import Program

from ..arguments import require_among, require_positive, require_text, usage_error

HERE = "none"
PATIENCE = 60.0
LEASE_SECONDS = 10.0
MAX_LOCAL_NODES = 64
MAX_SECONDS = 10**9
OPTIONS = ("cluster", "place", "trace", "patience")

_LOCAL = re.compile(r"local(?::(\d{1,9}))?")
_BETWEEN_URLS = r",(?=\w+://)"


class NotStarted(InputError):
    """The cluster could not take the run, so nothing has happened."""


class Venue(NamedTuple):
    cluster: str
    place: str
    trace: str | None
    patience: float
    config: str | None = None  # for the nodes of a local cluster

    @property
    def is_local(self) -> bool:
        return bool(_LOCAL.fullmatch(self.cluster))

    @property
    def least_nodes(self) -> int:
        return int(self.cluster.partition(":")[2] or 1)

    def check_trace(self, program: Program) -> None:
        """Before anything is paid for."""
        if not self.trace:
            return
        for path in (self.trace, *[self.placed_net] * (self.place != PLACEMENTS[0])):
            disk.check_not_source(path, program.source)
            if not os.path.exists(path):
                disk.write(path, b"")
                os.remove(path)

    @property
    def placed_net(self) -> str:
        """Where the program of a trace is written, if its cells were spread."""
        return f"{str(self.trace).removesuffix('.json')}.net.json"


def venue_of(
    cluster: str | None = None,
    place: str | None = None,
    trace: FilePath | None = None,
    patience: float | None = None,
) -> Venue | None:
    """None for this process."""
    if cluster in (None, HERE):
        given = {"place": place, "trace": trace, "patience": patience}
        for name in (name for name, value in given.items() if value is not None):
            raise usage_error(f"`{name}` has a meaning only on a cluster", "give --cluster, or leave it out")
        return None
    assert cluster is not None
    require_text(cluster=cluster)
    require_among("place", place or PLACEMENTS[0], PLACEMENTS)
    require_seconds(patience=PATIENCE if patience is None else patience)
    venue = Venue(cluster, place or PLACEMENTS[0], os.fspath(trace) if trace else None, patience or PATIENCE)
    if not venue.is_local:
        require_url(cluster, "`local`, or ")
    elif not 1 <= venue.least_nodes <= MAX_LOCAL_NODES:
        raise usage_error(f"a local cluster has 1 to {MAX_LOCAL_NODES} nodes", "write `local`, or `local:3`")
    require_extra()
    return venue


def require_seconds(**arguments: float) -> None:
    """JSON has no infinity."""
    require_positive(**arguments)
    for name in (name for name, value in arguments.items() if value > MAX_SECONDS or value is True):
        raise usage_error(f"`{name}` cannot be {arguments[name]!r}", f"give up to {MAX_SECONDS:,} seconds")


def require_url(cluster: str, otherwise: str = "") -> None:
    if not all(re.match(r"(nats|tls)://.", each) for each in urls_in(cluster)):
        fix = f"give {otherwise}a URL such as nats://127.0.0.1:4222 or tls://host:4222"
        raise usage_error(f"`cluster` cannot be {without_credentials(cluster)!r}", fix)


def require_extra() -> None:
    if not find_spec("nats"):
        raise usage_error("clusters need the extra `cluster`", 'in the clone, run: pip install ".[cluster]"')


def urls_in(cluster: str) -> list[str]:
    return re.split(_BETWEEN_URLS, cluster)


def without_credentials(cluster: str) -> str:
    return ",".join(re.sub(r"(?s)^(\w+://)?.*@", r"\1", each) for each in urls_in(cluster))
