"""Runs on nodes that are already running."""

import asyncio
import json
import signal
import sys

import msgspec
import pytest
from clusters import LEASE, LONG_LEASE, NODES, relay, running
from real import check_replays

import ainet
from ainet.cluster.bus import connected
from ainet.cluster.orders import member_subject, node_subject
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule

ECHO = """
effect Echo { input Any  output Any  cost { usd: 1 } }
flow F { input given: Any  output out: Any  budget { usd: 5 }
  stage out = Echo.call(given) %s }
"""
WAKE_AND_ECHO = """
effect Wake { input Text  output Text }
effect Echo { input Text  output Text }
flow F { output out: Text  budget unbounded
  stage text = Wake.call("x")
  Echo.call(text) -> out }
"""


def on_cluster(test):
    """Runs an async test, with a cluster in place of `tmp_path`."""

    def run(tmp_path):
        async def with_cluster():
            async with running(tmp_path, **{"lease": LONG_LEASE} | getattr(test, "options", {})) as cluster:
                await test(cluster)

        asyncio.run(with_cluster())

    return run


def given(**options):
    return lambda test: vars(test).update(options=options) or test


def echo(modifier=""):
    return ainet.loads(ECHO % modifier, name="echo.flow")


def start(cluster, loaded, name="log", **options):
    return asyncio.create_task(ainet.arun(loaded, cluster=cluster.url, log=cluster.folder / name, **options))


def node_logs(cluster):
    return [path for name in cluster.processes for path in cluster.folder.glob(f"{name}/*/*-*")]


@on_cluster
async def test_each_call_is_made_where_its_capability_is_and_budgets_hold_across_nodes(cluster):
    result = await start(cluster, relay(9))
    assert result.terms() == {"result": "Result(9)"}
    assert [node for node, *_ in cluster.deeds] == [*NODES] * 3
    check_replays(relay(9), result)

    cells = [each for index, node in enumerate(NODES * 2) for each in placed_call(f"r{index}", node)]
    crowd = program(
        *cells,
        cell(f"Join {' '.join(f'r{index}' for index in range(6))} result"),
        effects={"Echo": {"cost": {"usd": 3}}},
    )
    crowd["net"]["budget"] = {"usd": 10}
    result = await start(cluster, crowd, "crowd")
    assert (result.terms()["result"].count("Denied"), result.cost.usd, len(cluster.deeds)) == (3, 9, 12)
    assert not node_logs(cluster)


def placed_call(wire, node):
    return [each | {"at": node} for each in call(wire, wire, op="Echo")]


@on_cluster
@given(nodes=["main"], settings="max_payload: 8192")
async def test_values_over_the_servers_limit_go_by_reference(cluster):
    text = "é€😀" * 100_000
    result = await start(cluster, echo(), inputs={"given": text})
    assert result.cell("out").data["value"] == text


@on_cluster
@given(nodes=["main"])
async def test_a_timeout_stops_the_call_on_its_node(cluster):
    result = await start(cluster, echo("timeout: 100ms"), inputs={"given": {"seconds": 600}})
    assert result.terms() == {"out": 'Error("Timeout")'}
    [node] = await asyncio.to_thread(ainet.nodes, cluster.url)
    assert node.shares == []


@on_cluster
async def test_what_is_missing_is_refused_before_any_call_and_leaves_no_log(cluster):
    elsewhere = json.loads(json.dumps(relay(3)).replace('"cloud"', '"clouds"'))
    with pytest.raises(ainet.InputError, match=r"(?s)no node `clouds` is running.*`cloud`"):
        await start(cluster, elsewhere)
    with pytest.raises(ainet.InputError, match="op `Other` has no handler on any node"):
        await start(cluster, relay(3, op="Other"))
    with pytest.raises(ainet.InputError, match="give --config to `ain node`"):
        await start(cluster, relay(3), config="ainet.toml")
    assert not (cluster.folder / "log").exists()
    assert not cluster.deeds


@on_cluster
async def test_a_drained_node_ends_while_its_run_goes_on(cluster):
    run = start(cluster, relay(30), trace=cluster.folder / "trace.json")
    await cluster.until_deeds(4)
    await asyncio.to_thread(ainet.drain, cluster.url, "edge")
    assert await cluster.processes["edge"].wait() == 0
    assert not run.done()
    assert (await run).terms() == {"result": "Result(30)"}
    assert len(cluster.deeds) == len({job for _, _, job, _ in cluster.deeds}) == 30
    assert "edge" not in {node for node, *_ in cluster.deeds[-6:]}
    assert ainet.validate(relay(30), cluster.folder / "trace.json").verdict == "valid"
    assert not node_logs(cluster)


@on_cluster
@given(nodes=[])
async def test_a_node_that_dies_while_it_drains_is_not_called_drained(cluster):
    loaded = echo()
    await cluster.start_node("main", lease=LEASE)
    run = start(cluster, loaded, inputs={"given": {"seconds": 600}}, patience=2)
    await cluster.until_deeds(1)
    draining = asyncio.create_task(asyncio.to_thread(ainet.drain, cluster.url, "main"))
    while not (await asyncio.to_thread(ainet.nodes, cluster.url))[0].is_draining:
        pass
    cluster.processes["main"].kill()
    with pytest.raises(ainet.InputError, match="may not be drained"):
        await draining
    assert (await run).status == "incomplete"


@on_cluster
async def test_a_location_moves_there_and_back(cluster):
    run = start(cluster, relay(40))
    await cluster.until_deeds(3)
    for node in ("cloud", "edge"):
        assert len(await asyncio.to_thread(ainet.migrate, cluster.url, "edge", node)) == 1
        nodes = await asyncio.to_thread(ainet.nodes, cluster.url)
        assert [each.name for each in nodes if any("edge" in share.locations for share in each.shares)] == [
            node
        ]
    assert (await run).terms() == {"result": "Result(40)"}
    assert len(cluster.deeds) == 40


@on_cluster
async def test_a_run_outlives_a_node_that_has_lost_its_disk(cluster):
    loaded = ainet.load(relay(20, idempotent=True))
    run = start(cluster, loaded)
    await cluster.until_deeds(7)
    await cluster.replace_node("cloud", logs=cluster.folder / "new disk")
    stopped = await run
    assert "on the node `cloud`, it has lost its log of this run" in stopped.explanation[0]
    result = await ainet.aresume(stopped.log)
    assert result.terms() == {"result": "Result(20)"}
    assert len({key for *_, key in cluster.deeds}) == 20
    assert len(cluster.deeds) <= 21
    check_replays(loaded, result)


@on_cluster
@given(nodes=["main"])
async def test_of_two_owners_with_a_folder_each_only_one_makes_a_call(cluster):
    stale = cluster.processes["main"]
    await cluster.replace_node("main", signal.SIGSTOP, logs=cluster.folder / "elsewhere")

    async def wake(text):
        stale.send_signal(signal.SIGCONT)
        await asyncio.sleep(1)
        return text

    result = await start(cluster, ainet.loads(WAKE_AND_ECHO, name="wake.flow"), handlers={"Wake": wake})
    assert result.terms() == {"out": 'Result("x")'}
    assert len(cluster.deeds) == 1


@on_cluster
@given(nodes=["main"])
async def test_a_node_that_comes_back_without_a_handler_stops_the_run_and_fails_no_call(cluster):
    async def wake(text):
        await cluster.replace_node("main", ops=[])
        return text

    loaded = ainet.loads(WAKE_AND_ECHO, name="wake.flow")
    stopped = await start(cluster, loaded, handlers={"Wake": wake})
    assert stopped.status == "incomplete"
    assert "on the node `main`, it no longer has a handler for `Echo`" in stopped.explanation[0]


@on_cluster
async def test_a_run_gives_up_on_a_silent_node_and_can_end_on_one_machine(cluster):
    run = start(cluster, relay(20, idempotent=True), patience=0.5)
    await cluster.until_deeds(4)
    cluster.processes["edge"].kill()
    stopped = await run
    assert stopped.explanation[0] == "Stopped early: the node `edge` has not answered for 0.5 s."

    async def pay(number):
        return "done"

    result = await ainet.aresume(stopped.log, cluster="none", handlers={"Pay": pay})
    assert result.terms() == {"result": "Result(20)"}


@on_cluster
@given(nodes=["main"])
async def test_an_answer_that_comes_after_the_drivers_death_is_not_in_doubt(cluster):
    source, log = cluster.folder / "echo.flow", cluster.folder / "log"
    source.write_text(ECHO % "")
    command = ["run", source, "--cluster", cluster.url, "--log", log, "--given", '{"seconds": 1}']
    driver = await cluster.spawn(sys.executable, "-m", "ainet_semantics", *command)
    await cluster.until_deeds(1)
    driver.kill()
    await driver.wait()
    assert (await ainet.aresume(log)).terms() == {"out": 'Result({"seconds":1})'}
    assert len(cluster.deeds) == 1
    assert not node_logs(cluster)


@on_cluster
@given(nodes=["main"])
async def test_a_call_that_outlasts_the_patience_of_a_resumed_run_goes_on_and_is_not_lost(cluster):
    source, log, gate = (cluster.folder / name for name in ("echo.flow", "log", "gate"))
    source.write_text(ECHO % "")
    given = json.dumps({"until": str(gate)})
    command = ["run", source, "--cluster", cluster.url, "--log", log, "--given", given]
    driver = await cluster.spawn(sys.executable, "-m", "ainet_semantics", *command)
    await cluster.until_deeds(1)
    driver.kill()
    await driver.wait()
    assert [each.why for each in (await ainet.aresume(log, patience=1.5)).questions] == ["in doubt"]
    gate.touch()
    assert (await ainet.aresume(log)).status == "done"
    assert len(cluster.deeds) == 1
    assert not node_logs(cluster)


@on_cluster
@given(nodes=["main"])
async def test_a_node_that_was_given_up_on_finishes_its_call(cluster):
    gate = cluster.folder / "gate"
    run = start(cluster, echo(), inputs={"given": {"until": str(gate)}}, patience=1.5)
    await cluster.until_deeds(1)
    cluster.processes["main"].send_signal(signal.SIGSTOP)
    stopped = await run
    cluster.processes["main"].send_signal(signal.SIGCONT)
    while (await asyncio.to_thread(ainet.nodes, cluster.url))[0].shares[0].locations:
        pass
    gate.touch()
    assert (stopped.status, (await ainet.aresume(stopped.log)).status) == ("incomplete", "done")
    assert len(cluster.deeds) == 1


@on_cluster
async def test_cells_with_no_location_are_spread_and_the_result_is_the_same(cluster):
    loaded = ainet.load(families.fan_out(12))
    crossings = {}
    for place in ("together", "hash", "graph"):
        trace = cluster.folder / f"{place}.json"
        options = {"cluster": cluster.url, "place": place, "trace": trace, "log": cluster.folder / place}
        result = await asyncio.to_thread(ainet.run, loaded, simulate=True, **options)
        assert ainet.replay(loaded, options["log"], engine="oracle").terms() == result.terms()
        placed = loaded if place == "together" else ainet.load(cluster.folder / f"{place}.net.json")
        assert len(placed.nodes) == (1 if place == "together" else 3)
        assert ainet.validate(placed, trace).verdict == "valid"
        crossings[place] = trace.read_text().count('"REMOTE"')
    assert 0 == crossings["together"] < crossings["graph"] < crossings["hash"]


@on_cluster
async def test_a_bound_stops_a_site(cluster):
    result = await start(cluster, relay(300, op="Echo"), max_steps=20)
    assert result.status == "incomplete"
    assert "bound of 20 interactions" in result.explanation[0]
    assert not result.questions

    again = rule("A", "B", case(cell("A y"), cell("B y")))
    endless = program(cell("A x"), cell("B x"), free="", agents=["A p", "B p"], rules=[again])
    result = await asyncio.to_thread(ainet.run, endless, cluster=cluster.url, max_steps=10**6)
    assert (result.status, result.interactions) == ("incomplete", 10**6)


@on_cluster
@given(nodes=["main"])
async def test_ill_formed_messages_are_ignored(cluster):
    run = start(cluster, echo(), inputs={"given": {"seconds": 0.5}})
    await cluster.until_deeds(1)
    [node] = await asyncio.to_thread(ainet.nodes, cluster.url)
    outside = {"type": "Recall", "run": "../outside", "then_forget": True}
    (kept := cluster.folder / "outside" / "file").mkdir(parents=True)
    async with connected(cluster.url) as bus:
        for subject in (
            node_subject("main"),
            *(member_subject(node.shares[0].net, each) for each in ("0", "hub")),
        ):
            for body in (b"\x80\x04cos\nsystem\n.", b"[1]", b"@nothing", json.dumps(outside).encode()):
                bus.send(subject, msgspec.Raw(body))
        await asyncio.sleep(0.1)
    assert (await run).status == "done"
    assert kept.exists()
