"""Under every kind of fault, each run is one of the oracle's, and no finished call is made again."""

import asyncio
import json
import random
import signal
from collections import Counter
from functools import cache

import core
from clusters import NODES, Proxy, answer_to, relay, running
from real import check_replays

import ainet
from ainet.testing.arbitrary import placement
from ainet.testing.chance import Seeded
from ainet.testing.flows import flow

ROUNDS, RUNS_AT_ONCE = 10, 10


async def kill(cluster, chance, among=NODES):
    node = chance.choice(among)
    async with cluster.holding(node) as process:
        process.kill()
        await cluster.start_node(node)


async def kill_during_calls(cluster, chance):
    """Those of a relay whose calls may be sent again, and of one whose calls may not."""
    (gate := cluster.folder / "gate closed").touch()
    nodes = set()
    for seed in (1, 3):
        while not (found := nodes_holding_calls(cluster, seed)):
            await asyncio.sleep(0.1)
        nodes |= found
    for node in sorted(nodes):
        await kill(cluster, chance, [node])
    gate.unlink()


def nodes_holding_calls(cluster, seed):
    keys = {row["idempotency_key"] for row in ainet.ledger(cluster.folder / f"{seed}.ainlog")}
    held = (path.name.split() for path in cluster.folder.glob("held *"))
    return {node for _, key, node in held if key in keys}


async def restart_server(cluster, chance):
    await cluster.restart_server()


async def duplicate(cluster, chance):
    for proxy in cluster.proxies.values():
        proxy.is_noisy = True
    await asyncio.sleep(0.7)
    for proxy in cluster.proxies.values():
        proxy.is_noisy = False


async def pause_owner(cluster, chance):
    node = chance.choice(NODES)
    async with cluster.holding(node) as stale:
        stale.send_signal(signal.SIGSTOP)
        await cluster.start_node(node)
    await asyncio.sleep(0.3 * chance.random())
    stale.send_signal(signal.SIGCONT)
    assert "has lost its lease" in (await stale.communicate())[1].decode()


async def partition(cluster, chance):
    node = chance.choice(NODES)
    async with cluster.holding(node) as process:
        cluster.proxies[node].is_cut = True
        assert f"`{node}` is cut off" in (await process.communicate())[1].decode()
        cluster.proxies[node].heal()
        await cluster.start_node(node)


async def move(cluster, location, node):
    await cluster.until_running(node)
    moved = await asyncio.to_thread(ainet.migrate, cluster.url, location, node)
    cluster.moved += len(moved)


async def migrate(cluster, chance):
    for _ in range(3):
        await move(cluster, *chance.sample(NODES, 2))


async def kill_during_migration(cluster, chance):
    location, node = chance.sample(NODES, 2)
    moving = asyncio.create_task(move(cluster, location, node))
    while not any(cluster.folder.glob(f"{node}/*/*-1")) and not moving.done():
        await asyncio.sleep(0.001)
    await kill(cluster, chance, [location, node])
    await moving


FAULTS = [
    [kill_during_calls, kill],
    [restart_server, kill],
    [duplicate, migrate],
    [pause_owner],
    [partition],
    [migrate, pause_owner],
    [kill_during_migration],
    [duplicate, restart_server],
    [kill_during_migration, duplicate],
    [migrate, partition],
]


@cache
def program_of(seed):
    """A long relay, whose budget may run out; or a generated flow, dealt out at random."""
    if seed % 2:
        return ainet.load(
            relay(20 + seed % 7, budget=[None, 100, 15][seed % 3], idempotent=seed % 4 == 1)
        ), {}
    compiled = json.loads(ainet.dumps(core.load(flow(Seeded(seed), max_parts=5))))
    return ainet.load(placement(Seeded(seed), compiled)), {"task": "go"}


async def look_after(cluster, log, counts):
    """As a person would: find out at the service what has become of each call in doubt."""
    while True:
        await asyncio.sleep(0.3)
        answer_questions(cluster, log, counts)


def answer_questions(cluster, log, counts):
    for question in ainet.questions(log):
        counts["in doubt"] += 1
        value = answer_to(question.op, question.key)
        if question.key not in {key for *_, key in cluster.deeds}:
            ainet.answer(log, question.job, again=True)
        elif value is None:
            ainet.answer(log, question.job, error="busy")
        else:
            ainet.answer(log, question.job, value)


async def run_to_its_end(cluster, seed, counts):
    loaded, inputs = program_of(seed)
    log, trace = cluster.folder / f"{seed}.ainlog", cluster.folder / f"{seed}.json"
    options = {"cluster": cluster.proxies["driver"].url, "trace": trace, "seed": seed}
    options["watch"] = lambda activity: cluster.started.add(seed)
    person = asyncio.create_task(look_after(cluster, log, counts))
    try:
        result = await ainet.arun(loaded, log=log, inputs=inputs, **options)
        while result.status == "incomplete":
            assert "it waits for a person" in result.explanation[0]
            await cluster.is_whole.wait()
            answer_questions(cluster, log, counts)
            result = await ainet.aresume(log, **options)
    finally:
        person.cancel()
    return loaded, result, trace


def check_no_finished_call_is_repeated(cluster, loaded, result, counts):
    made = Counter((job, key) for _, _, job, key in cluster.deeds)
    for row in ainet.ledger(result.log):
        times = made[row["job_id"], row["idempotency_key"]]
        assert times <= (1 + row["retries"] if loaded.document.effects[row["op"]].idempotent else 1)
        assert times or row["end"] != "ok"
        counts["calls"] += times
        counts["sent again"] += row["retries"]


def test_a_hundred_runs(tmp_path):
    counts, ended = Counter(), []

    async def campaign():
        async with running(tmp_path, seconds=300) as cluster:
            cluster.proxies["driver"] = await Proxy(cluster.port, "driver").start()
            cluster.moved, cluster.started, cluster.is_whole = 0, set(), asyncio.Event()
            cluster.managers = [asyncio.create_task(cluster.revive(node)) for node in NODES]
            for number in range(ROUNDS):
                chance, seeds = (
                    random.Random(number),
                    range(number * RUNS_AT_ONCE, (number + 1) * RUNS_AT_ONCE),
                )
                cluster.is_whole.clear()
                for node in NODES:
                    await cluster.until_running(node)
                runs = asyncio.gather(*(run_to_its_end(cluster, seed, counts) for seed in seeds))
                while not cluster.started.issuperset(seeds):
                    assert not runs.done(), runs.result()
                    await asyncio.sleep(0.01)
                await asyncio.sleep(0.3 * chance.random())
                for fault in FAULTS[number]:
                    await fault(cluster, chance)
                cluster.is_whole.set()
                ended.extend(await runs)
            return cluster

    for seed in range(ROUNDS * RUNS_AT_ONCE):
        program_of(seed)  # compiling would hold up the proxies
    cluster = asyncio.run(campaign())
    assert len(ended) == 100
    for loaded, result, trace in ended:
        assert result.status == "done"
        check_replays(loaded, result)
        assert ainet.validate(loaded, trace).verdict == "valid"
        check_no_finished_call_is_repeated(cluster, loaded, result, counts)
        budget = loaded.document.net.budget
        assert not (budget and budget.usd) or result.cost.usd <= budget.usd
    assert counts["calls"] == len(cluster.deeds)  # so none was made that no log knows of
    assert counts["in doubt"] > 0
    assert counts["sent again"] > 0
    assert cluster.moved > 10
    assert all(proxy.repeated for proxy in cluster.proxies.values())
