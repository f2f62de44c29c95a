"""A client of a cluster that is started here, or of one that is running."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from tempfile import TemporaryDirectory

import dask.config
from distributed import Client, LocalCluster

from ..arguments import usage_error

_LOOPBACK = "127.0.0.1"  # given no host, Dask finds its own by connecting a socket to a public address
_LOCAL_CONFIGURATION = {
    # Dask always listens for HTTP. With no routes, it serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # These watch over tasks and their data, of which there are none, and take the time of busy cores.
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    # Dask's own setting has malloc hand each freed buffer back, so that every batch would fault its pages in.
    "distributed.nanny.pre-spawn-environ": {},
}


@contextmanager
def local(workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="ainet-", ignore_cleanup_errors=True))
        stack.enter_context(_environment_restored())
        with _interrupts_blocked(), dask.config.set(_LOCAL_CONFIGURATION):
            try:
                cluster = LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host=_LOOPBACK,
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # or it would take port 8787
                    memory_limit=0,  # a worker holds a few batches, and Dask is not to pause or kill it
                    local_directory=scratch,
                    silence_logs=logging.CRITICAL,
                )
            except (OSError, RuntimeError) as error:
                fix = 'try fewer; and in a script, start them under `if __name__ == "__main__":`'
                raise usage_error(f"cannot start {workers:,} workers: {error}", fix) from None
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False, direct_to_workers=True))


@contextmanager
def running(scheduler: object) -> Iterator[Client]:
    """A client that is given stays open."""
    if isinstance(scheduler, Client) and scheduler.status == "running" and not scheduler.asynchronous:
        yield scheduler
        return
    if not (isinstance(scheduler, str) and scheduler.strip()):  # with no address, Dask would start a cluster
        raise usage_error(
            f"`scheduler` cannot be {scheduler!r}",
            "give an address such as tcp://127.0.0.1:8786, or a distributed.Client that is open and blocking",
        )
    try:
        client = Client(scheduler, set_as_default=False, direct_to_workers=True)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise usage_error(
            f"cannot reach a Dask scheduler at {scheduler!r}: {error}",
            "check the address; for tls://, Dask's configuration must name the certificates",
        ) from None
    with client:
        yield client


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """For good in the threads and processes that start meanwhile: Ctrl-C reaches a whole process group."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its start unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask gives its workers a hash seed by setting it in this process."""
    before = os.environ.get("PYTHONHASHSEED")
    try:
        yield
    finally:
        os.environ.pop("PYTHONHASHSEED", None)
        if before is not None:
            os.environ["PYTHONHASHSEED"] = before
