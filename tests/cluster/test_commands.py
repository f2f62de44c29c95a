"""`--cluster local`, `ain node` and `ain cluster`, with credentials and TLS."""

import asyncio
import datetime
import ipaddress
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import nkeys
import pytest
from clusters import LONG_LEASE, relay, running
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import ainet
from ainet.cluster.venue import without_credentials
from ainet.testing.build import cell, program
from ainet_impl.cluster.wires.logs import Logs

AIN = [sys.executable, "-m", "ainet_semantics"]
FLOW = """
effect Near { input Text  output Text }
effect Far { input Text  output Text }
effect Approve { input Text  output Bool }
flow F { output out: Bool  budget unbounded
  stage a = Near.call("x")
  stage b = Far.call(a) @loc("dépôt 1")
  Approve.call(b) -> out }
"""
HANDLERS = """
[handlers.Near]
kind = "command"
command = ["sh", "-c", "echo near >> deeds; sleep %s; cat"]
[handlers.Far]
kind = "command"
command = ["sh", "-c", "echo far >> deeds; cat"]
[handlers.Approve]
kind = "human"
"""


@pytest.fixture
def unused_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"nats://127.0.0.1:{held.getsockname()[1]}"


def processes_in(folder):
    """Those whose command or current folder is under it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(folder) in (process / "cmdline").read_text() + os.readlink(process / "cwd"):
                found.append(process.name)
        except OSError:
            pass
    return found


def until(holds):
    give_up_at = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < give_up_at
        time.sleep(0.02)


def test_a_local_cluster_runs_asks_a_person_and_cleans_up(ain, saved, tmp_path):
    source, log, trace = saved(FLOW, "f.flow"), tmp_path / "log", tmp_path / "trace.json"
    saved(HANDLERS % 0, "ainet.toml")
    status, out, _ = ain("run", source, "--cluster", "local", "--log", log, "--json")
    [question] = json.loads(out)["questions"]
    assert (status, question["why"]) == (3, "human")
    assert ain("answer", log, question["job"], "true")[0] == 0
    status, out, _ = ain("resume", log, "--trace", trace)
    assert (status, "out = Result(true)" in out) == (0, True)
    assert ain("validate", source, trace)[0] == 0
    assert "dépôt 1" in trace.read_text()
    assert (tmp_path / "deeds").read_text() == "near\nfar\n"
    assert not (log / "cluster").exists()
    until(lambda: not processes_in(log))


def test_a_local_cluster_dies_with_its_run(saved, tmp_path):
    source, log = saved(FLOW, "f.flow"), tmp_path / "log"
    saved(HANDLERS % 600, "ainet.toml")
    with subprocess.Popen([*AIN, "run", source, "--cluster", "local:3", "--log", log]) as run:
        until((tmp_path / "deeds").exists)
        assert len(processes_in(log / "cluster")) >= 4
        run.kill()
    until(lambda: not processes_in(tmp_path))
    assert [each.why for each in ainet.resume(log).questions] == ["in doubt"]


def test_a_fault_between_two_nodes_is_explained(ain, saved):
    source = saved(program(cell("Result x", value=1, at="a"), cell("Cancel x", at="b"), free=""))
    status, out, _ = ain("run", source, "--cluster", "local")
    assert (status, out.splitlines()[0]) == (1, "stuck after 0 interactions")
    assert "Result(1) meets Cancel, and there is no rule" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cluster", "localhost"], "a URL such as nats://"),
        (["--cluster", "ada:secret@host"], "cannot be 'host'"),
        (["--cluster", "local:0"], "1 to 64 nodes"),
        (["--place", "graph"], "`place` has a meaning only on a cluster"),
        (["--cluster", "local", "--engine", "oracle"], "the oracle runs in one process"),
        (["--cluster", "local", "--trace", "no/such/folder"], "cannot write the file"),
    ],
)
def test_bad_options_are_refused(ain, saved, arguments, message):
    status, _, errors = ain("run", saved(relay(1)), "--simulate", *arguments)
    assert (status, message in errors) == (2, True), errors


@pytest.mark.parametrize("bad", [{"threads": 0}, {"max_steps": 1.5}, {"patience": float("inf")}])
def test_bad_bounds_are_refused_in_python_too(bad, tmp_path):
    with pytest.raises(ainet.InputError, match="cannot be"):
        asyncio.run(ainet.arun(relay(1), cluster="local", log=tmp_path / "log", **bad))


def test_a_local_cluster_refuses_more_locations_than_it_may_have_nodes(ain, saved):
    source = saved(program(*(cell(f"Era w{index // 2}", at=f"n{index}") for index in range(66)), free=""))
    status, _, errors = ain("run", source, "--cluster", "local")
    assert (status, "the program has 66 locations" in errors) == (2, True), errors


def test_a_node_needs_a_name_and_a_folder_of_its_own(ain, unused_url, tmp_path):
    options = "--cluster", unused_url, "--logs", tmp_path / "logs"
    assert "a node needs a name" in ain("node", "", *options)[2]
    Logs(tmp_path / "logs", "first").take_over(1)
    assert "the logs of a node of another name" in ain("node", "second", *options)[2]


@pytest.mark.parametrize("variable", ["NATS_CREDS", "NATS_NKEY"])
def test_a_file_that_holds_no_key_is_refused(ain, saved, unused_url, monkeypatch, variable):
    monkeypatch.setenv(variable, str(saved("swordfish", "key")))
    status, _, errors = ain("cluster", "nodes", "--cluster", unused_url)
    assert (status, f"the file of {variable} does not hold" in errors) == (2, True), errors


def test_a_login_by_nkey(saved, monkeypatch, tmp_path):
    seed = nkeys.encode_seed(os.urandom(32), nkeys.PREFIX_BYTE_USER)
    user = nkeys.from_seed(bytearray(seed)).public_key.decode()
    monkeypatch.setenv("NATS_NKEY", str(saved(f"{seed.decode()}\n", "seed")))

    async def scenario():
        settings = f"authorization {{ users: [{{ nkey: {user} }}] }}"
        async with running(tmp_path, ["main"], settings, lease=LONG_LEASE) as cluster:
            return await asyncio.to_thread(ainet.nodes, cluster.url)

    assert [each.name for each in asyncio.run(scenario())] == ["main"]


def test_credentials_are_taken_out_of_every_url():
    assert without_credentials("nats://a:p,w@d@h:1,tls://token@g") == "nats://h:1,tls://g"


def certificate(folder):
    """One that vouches for itself, for the server and for its clients."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now = datetime.datetime.now(datetime.UTC)
    made = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
        )
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .add_extension(x509.BasicConstraints(True, None), True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert.pem").write_bytes(made.public_bytes(pem))
    (folder / "key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return {"NATS_CA": folder / "cert.pem", "NATS_CERT": folder / "cert.pem", "NATS_KEY": folder / "key.pem"}


def test_a_node_with_a_password_and_certificates(saved, tmp_path):
    certificates = certificate(tmp_path)
    settings = """
        authorization { user: ada, password: swordfish }
        tls { cert_file: "cert.pem", key_file: "key.pem", ca_file: "cert.pem", verify: true }
    """
    config = saved('[handlers.Echo]\nkind = "command"\ncommand = ["cat"]', "node.toml")
    source = saved("effect Echo { input Nat  output Nat }  net budget unbounded { Echo.call(7) }", "echo.ain")

    async def scenario():
        async with running(tmp_path, [], settings) as cluster:
            url = cluster.url.replace("nats://", "tls://ada:swordfish@")

            async def started(*arguments, **variables):
                return await cluster.spawn(*AIN, *arguments, env=os.environ | variables)

            async def ain(*arguments, **variables):
                process = await started(*arguments, **variables)
                output = b"".join(await process.communicate()).decode()
                assert "swordfish" not in output
                return process.returncode, output

            arguments = "node", "only", "--config", config, "--logs", tmp_path / "logs"
            login = {"NATS_URL": cluster.url, "NATS_USER": "ada", "NATS_PASSWORD": "swordfish"}
            node = await started(*arguments, **login, **certificates)
            assert await node.stdout.readline() == b"`only` is ready\n"
            assert await ain("cluster", "nodes", "--cluster", url, **certificates) == (
                0,
                "only: handles Echo\n",
            )

            log = tmp_path / "log"
            status, output = await ain("run", source, "--cluster", url, "--log", log, **certificates)
            assert (status, "Result(7)" in output) == (0, True)
            assert b"swordfish" not in b"".join(each.read_bytes() for each in log.iterdir())

            status, output = await ain(
                "cluster", "nodes", "--cluster", url.replace("ada", "bob"), **certificates
            )
            assert (status, "has refused the login" in output) == (2, True), output
            status, output = await ain("cluster", "nodes", "--cluster", url)
            assert (status, "certificate verify failed" in output) == (2, True), output

            node.send_signal(signal.SIGTERM)
            assert (await node.stdout.read(), await node.wait()) == (b"`only` is drained\n", 0)

    asyncio.run(scenario())


def test_a_server_without_tls_gets_no_password_and_one_that_is_down_is_named(tmp_path):
    async def scenario():
        async with running(tmp_path, []) as cluster:
            with pytest.raises(ainet.InputError, match="secure connection"):
                await asyncio.to_thread(ainet.nodes, cluster.url.replace("nats://", "tls://ada:swordfish@"))
            cluster.server.kill()
            await cluster.server.wait()
            with pytest.raises(ainet.InputError, match=f"cannot connect to {cluster.url}"):
                await asyncio.to_thread(ainet.nodes, cluster.url)

    asyncio.run(scenario())
