"""Bounds, interruptions, and clusters that will not do."""

import os
import signal
import socket
import subprocess
import sys
import time

import dask.config
import psutil
import pytest
from distributed import Client, LocalCluster

import ainet
from ainet.spreading import hiring, host
from ainet.testing import families, fuzzing

# It refuses the call, so nothing is sent.
ONLY_LOOPBACK = """
import os, sys

def refuse(event, arguments):
    address = arguments[1] if event in ("socket.bind", "socket.connect", "socket.sendto") else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        os.write(2, f"refused {address}".encode())
        os._exit(99)

sys.addaudithook(refuse)
"""


@pytest.mark.parametrize(
    ("bound", "said"), [({"max_memory": 12}, "12 MB of memory"), ({"max_seconds": 0.5}, "0.5 seconds")]
)
def test_a_bound_ends_the_search(client, bound, said):
    found = ainet.explore(families.fan_out(12), reduction=False, scheduler=client, **bound)
    assert (found.verdict, found.cutoff) == ("incomplete", f"the search reached its bound of {said}")


def killing_a_worker(client, is_due):
    address, pid = next(iter(client.run(os.getpid).items()))
    victims = [pid]

    def progress(so_far):
        if victims and is_due(so_far):
            os.kill(victims.pop(), signal.SIGKILL)

    return progress, f"the worker at {address} was lost"


def test_a_search_that_loses_a_worker_is_incomplete(client):
    progress, lost = killing_a_worker(client, lambda so_far: so_far.states > 30_000)
    found = ainet.explore(families.fan_out(8), reduction=False, scheduler=client, progress=progress)
    assert (found.verdict, found.cutoff) == ("incomplete", lost)


def test_so_is_a_campaign(client):
    progress, lost = killing_a_worker(client, lambda done: True)
    campaign = fuzzing.fuzz(200, scheduler=client, progress=progress)
    assert (campaign.cutoff, campaign.program) == (lost, None)


def test_a_worker_with_other_source_is_refused(client):
    def pretend(packages):
        from ainet.spreading import host

        host._PACKAGES = packages
        host.fingerprint.cache_clear()

    address = min(client.nthreads())
    client.run(pretend, host._PACKAGES[1:], workers=[address])
    try:
        with pytest.raises(ainet.InputError, match=f"{address} has another version"):
            ainet.explore(families.race(2), scheduler=client)
    finally:
        client.run(pretend, host._PACKAGES)


def test_a_client_stays_open_and_its_cluster_keeps_nothing(client):
    ainet.explore(families.fan_out(6), random=20, scheduler=client)
    for _ in range(200):
        if not any(held := client.run(lambda dask_worker: len(dask_worker.state.actors)).values()):
            break
        time.sleep(0.05)
    assert list(held) == [0, 0]


def test_a_scheduler_that_is_not_there_or_has_no_worker():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ainet.InputError, match="cannot reach"):
            ainet.explore(families.race(2), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with (
        LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as empty,
        Client(empty, set_as_default=False) as client,
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(ainet.InputError, match="no worker"),
    ):
        ainet.explore(families.race(2), scheduler=client)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "only one"),
        ({"scheduler": ""}, "give an address"),
        ({"scheduler": 8786}, "give an address"),
        ({"scheduler": "pigeon://127.0.0.1:1"}, "cannot reach"),
    ],
)
def test_bad_options(options, said):
    with pytest.raises(ainet.InputError, match=said):
        ainet.explore(families.race(2), **options)


def test_without_the_extra_the_error_says_how_to_get_it(ain, saved, monkeypatch):
    monkeypatch.setattr(hiring, "find_spec", lambda name: None)
    for command in (["explore", saved(families.race(2))], ["fuzz"]):
        status, _, error = ain(*command, "--workers", 2)
        assert (status, 'pip install ".[dask]"' in error) == (2, True)


def test_one_process_does_not_import_dask():
    script = (
        "import sys, ainet.cli, ainet.testing.fuzzing; from ainet.testing.families import race; "
        "ainet.explore(race(2)); print(sorted({'dask', 'distributed'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_command_says_who_did_the_work(ain, saved, client, tmp_path):
    scheduler, path = ("--scheduler", client.scheduler.address), saved(families.race(2))
    status, _, notes = ain("explore", path, "--aut", tmp_path / "graph", *scheduler)
    assert (status, notes.count("one process")) == (0, 2)
    assert ain("explore", path, "--random", 50, *scheduler)[2] == "note: 2 workers took part\n"
    assert ain("explore", path)[2] == ""


def test_local_workers_keep_to_loopback_and_are_gone_after_ctrl_c(saved, tmp_path):
    saved(ONLY_LOOPBACK, "sitecustomize.py")
    folders = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    arguments = ["explore", saved(families.fan_out(12)), "--no-reduction", "--workers=2", "--max-seconds=60"]
    with subprocess.Popen(
        [sys.executable, "-m", "ainet_semantics", *arguments],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(folders)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as command:
        assert "Ctrl-C" in command.stderr.readline()
        children = psutil.Process(command.pid).children(recursive=True)
        os.killpg(command.pid, signal.SIGINT)
        output, notes = command.communicate(timeout=60)
    assert (command.returncode, "it was interrupted" in output, "Traceback" in notes) == (3, True, False)
    _, alive = psutil.wait_procs([each for each in children if is_running(each)], timeout=3)
    assert (len(children) >= 2, list(filter(is_running, alive))) == (True, [])


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
