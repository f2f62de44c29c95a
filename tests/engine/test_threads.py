"""Threads change no result and no count."""

import gc
import json
import random
import threading

import pytest
from nets import ROOT, net_key

import ainet
from ainet.testing import families
from ainet.testing.build import case, cell, program, rule, var
from ainet.testing.differential import EAGER
from ainet_impl import engine as engine_module
from ainet_impl.engine import Engine
from ainet_impl.native.threads import cores, crew, memory, pool
from ainet_impl.native.threads.pacing import Tuning
from ainet_impl.words import PORT, TAG_BITS, TAG_MASK, WAIT
from ainet_semantics.ir.log import Log

RACING = EAGER._replace(slice=3_000, most_slices=4, most_copied=4)  # rounds long enough to overlap
SMALLER = {
    "fibonacci": ("38", "24"),
    "insertion-sort": ("25000", "600"),
    "quicksort": ("1000000", "20000"),
    "tree": ("22", "14"),
}


def workload(name, *change):
    text = (ROOT / f"benchmarks/workloads/{name}.json").read_text()
    assert not change or change[0] in text
    return json.loads(text.replace(*change) if change else text)


def started(document, threads, tuning=EAGER, **options):
    engine = Engine(ainet.load(document), threads=threads, tuning=tuning, **{"warm_up": 3, **options})
    engine.native.compile(engine.program.rules)
    return engine


def finished(*arguments, **options):
    engine = started(*arguments, **options)
    return engine, engine.run()


def on_one_thread(document):
    return ainet.run(document, threads=1)


def outcome(run):
    return run.status, run.interactions, net_key(run.net)


def helped(engine):
    """The steps that were not the main worker's."""
    team = engine.native.crew
    return sum(steps for arena, steps in team.steps.items() if arena) if team else 0


def with_leaves(depth, *leaf, agents=(), rules=()):
    """A sum over a tree of recursive calls. Each leaf is these cells, with its result on `r`."""
    document = families.fibonacci(depth)
    extra = program(agents=["Num p: v", "Fib p r", *agents], rules=list(rules))
    document["agents"] |= extra["agents"]
    document["rules"] += extra.get("rules", [])
    document["rules"][0]["cases"][0]["cells"] = list(leaf)
    return document


def braid(seed, pairs=40):
    """Pairs of Con cells, wired to each other at random."""
    chance = random.Random(seed)
    wires = [f"w{at}" for at in range(2 * pairs - 2)] * 2 + ["a", "b", "c", "d"]
    chance.shuffle(wires)
    cells = [cell(f"Con p{at // 2} {wires[2 * at]} {wires[2 * at + 1]}") for at in range(2 * pairs)]
    return program(*cells, free="a b c d")


def twisters(count, turns):
    """A ring of loops, each of which moves the wires to both its neighbours at every step."""
    step = rule(
        "Twist x y",
        "n:Num",
        case(cell("Left x"), cell("Right y"), when={"==": [var("n.v"), 0]}),
        case(cell("Twist t y x"), cell("Num t", v={"-": [var("n.v"), 1]})),
    )
    cells = [cell(f"Twist n{at} w{at} w{at + 1}") for at in range(count)]
    cells += [cell(f"Num n{at}", v=turns + at * at // 3) for at in range(count)]
    agents = ["Twist p x y", "Num p: v", "Left p", "Right p"]
    return program(*cells, free=f"w0 w{count}", agents=agents, rules=[step])


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("name", ["fibonacci", "insertion-sort", "quicksort", "tree"])
def test_workloads_agree_with_one_thread(name, threads):
    document = workload(name, *SMALLER[name])
    (engine, run), alone = finished(document, threads, RACING), on_one_thread(document)
    assert (run.status, run.interactions, run.terms()) == ("done", alone.interactions, alone.terms())
    assert helped(engine)


@pytest.mark.parametrize("name", ["church", "sieve"])
def test_whole_workloads_agree_with_one_thread(name):
    eager = Tuning(first_try=0, first_purse=2**24)
    (engine, run), alone = finished(workload(name), 2, eager), on_one_thread(workload(name))
    assert (run.status, run.interactions, run.terms()) == ("done", alone.interactions, alone.terms())
    assert engine.native.pacing.rounds


@pytest.mark.parametrize("threads", [2, 3, 16])
@pytest.mark.parametrize(
    "document",
    [
        families.fibonacci(11),
        workload("tree", "22", "4"),
        workload("quicksort", "1000000", "30"),
        twisters(6, 9),
    ],
    ids=["fibonacci", "tree", "quicksort", "twisters"],
)
def test_small_nets_agree_with_the_oracle(document, threads):
    engine, run = finished(document, threads)
    assert outcome(run) == outcome(ainet.run(document, engine="oracle"))
    assert helped(engine)


@pytest.mark.parametrize("seed", range(12))
def test_wires_are_joined_from_both_ends_at_once(seed):
    engine = started(braid(seed), 2 + seed % 3)
    engine.native.compile([(engine.program.net.cells[0].agent,) * 2])
    assert outcome(engine.run()) == outcome(ainet.run(braid(seed), engine="oracle"))
    assert engine.native.crew.partition.bridges_made


def test_wires_are_moved_from_both_ends_at_once():
    document = twisters(8, 400_000)
    engine, run = finished(document, 4, RACING._replace(slice=20_000))
    assert outcome(run) == outcome(on_one_thread(document))
    assert helped(engine) > 400_000


def slots_of(engine, terms):
    """Of these terms' trees."""
    words, terms, slots = engine.cells.heap.words, list(terms), set()
    for term in terms:
        if term & TAG_MASK > WAIT:
            node = range(term >> TAG_BITS, (term >> TAG_BITS) + engine.cells.kind(term).slots)
            slots.update(node)
            terms += [words[slot] for slot in node]
    return slots


@pytest.mark.parametrize(
    "document",
    [workload("tree", "22", "4"), workload("quicksort", "1000000", "30"), twisters(6, 9)],
    ids=["tree", "quicksort", "twisters"],
)
def test_no_wire_leads_from_one_workers_part_to_anothers(monkeypatch, document):
    """That is what rules out a race, which a test could otherwise catch only by luck."""
    engine, reduce, wires = started(document, 3), crew.Crew._reduce, []

    def checked(team, *arguments):
        words, owners = engine.cells.heap.words, {}
        for each in team.workers:
            ends = {end for end, owner in team.partition._owners.items() if owner is each}
            roots = [term for depth in range(each.pairs) for term in each.pair_at(depth)]
            slots = ends | slots_of(engine, [*roots, *(words[end] for end in ends)])
            assert not slots & owners.keys()
            owners |= dict.fromkeys(slots, each)
        for slot, owner in owners.items():
            if words[slot] & TAG_MASK == PORT:
                assert words[words[slot] >> TAG_BITS] == slot << TAG_BITS | PORT
                assert owners.get(words[slot] >> TAG_BITS, owner) is owner
                wires.append(owner.arena)
        return reduce(team, *arguments)

    monkeypatch.setattr(crew.Crew, "_reduce", checked)
    assert engine.run().status != "incomplete"
    assert any(wires)


def test_vicious_circles_that_helpers_make_are_found():
    document = with_leaves(7, cell("Num r", v=1), cell("Fib a b"), cell("Fib b a"))
    engine, run = finished(document, 3)
    expected = ainet.run(document, engine="oracle")
    assert (run.status, run.interactions) == ("deadlock", expected.interactions)
    assert sorted(each.agent for each in run.net.cells) == sorted(each.agent for each in expected.net.cells)
    assert helped(engine)


@pytest.mark.parametrize("leaf", [2**46, 2**61, 0.5], ids=["widened", "big", "decimal"])
def test_helpers_hand_pairs_back_to_python(leaf):
    document = with_leaves(12, cell("Num r", v={"*": [leaf, {"+": [var("n.v"), 1]}]}))
    engine, run = finished(document, 3)
    assert outcome(run) == outcome(ainet.run(document, engine="oracle"))
    assert helped(engine)
    assert engine.interpreted


def choosing(depth):
    """Each leaf takes the first of two sums, which come in either order, and its result says which."""
    inputs = [cell("Slow a x"), cell("Num a", v=5), cell("Slow b y"), cell("Num b", v=-4)]
    slow = rule(
        "Slow r",
        "n:Num",
        case(cell("Num r", v=var("n.v")), when={"==": [{"mod": [var("n.v"), 10]}, 0]}),
        case(cell("Slow t r"), cell("Num t", v={"+": [var("n.v"), 1]})),
    )
    race = [cell("Amb x y r lost"), cell("Era lost")]
    return with_leaves(depth, *inputs, *race, agents=["Slow p r"], rules=[slow])


def test_a_seed_decides_the_same_on_any_number_of_threads():
    results = set()
    for seed in range(4):
        alone = finished(choosing(6), 1, seed=seed)[1]
        results.add(alone.terms()["result"])
        for threads in (2, 3):
            engine, run = finished(choosing(6), threads, seed=seed)
            assert (outcome(run), run.entries) == (outcome(alone), alone.entries)
            assert helped(engine)
    assert len(results) > 1


@pytest.mark.parametrize("steps", [1, 7, 1_000, 50_001])
def test_fuel_is_exact_and_the_unfinished_net_is_whole(steps):
    _, run = finished(families.countdown(10**6, loops=5), 3, RACING, max_steps=steps)
    assert (run.status, run.interactions) == ("incomplete", steps)
    assert sum(10**6 - each.data["v"] for each in run.net.cells if each.agent == "Num") == steps
    assert len(run.net.cells) == 10


def test_a_growing_net_stops_just_past_its_cap():
    engine, run = finished(workload("tree", "22", "60"), 2, RACING, max_cells=300_000)
    assert "grew past its bound" in run.explanation[0]
    assert 300_000 < engine.cells.heap.cells < 300_005
    assert helped(engine)


def test_the_memory_cap_holds(monkeypatch):
    monkeypatch.setattr(engine_module, "MAX_BYTES", 2**24)
    engine, run = finished(workload("tree", "22", "60"), 2, Tuning(first_try=0))
    assert "GiB" in run.explanation[0]
    assert helped(engine)


def test_nodes_that_one_worker_frees_go_back_to_the_one_that_makes_them(monkeypatch):
    monkeypatch.setattr(memory, "FREE_NODES_KEPT", 100)
    engine, _ = finished(families.fibonacci(10), 2)
    heap, (main, helper) = engine.cells.heap, engine.native.crew.workers
    sizes = []
    for _ in range(6):
        nodes = []
        for _ in range(300):
            memory.provide_memory(heap, helper, [main])
            nodes += [heap.allocate(40, helper.arena) for _ in range(100)]
        for node in nodes:
            heap.release(node, 40)
        sizes.append(len(heap.words))
    assert sizes[-1] < 2 * sizes[0]


def test_an_interrupted_run_leaves_a_whole_net_and_no_thread(monkeypatch):
    monkeypatch.setattr(engine_module, "_SECONDS_BETWEEN_LOOKS", 0)

    def interrupt(interactions):
        if interactions > 300_000:
            raise ainet.Cutoff("interrupted")

    before = set(threading.enumerate())
    engine, run = finished(families.countdown(-1, loops=4), 4, RACING, progress=interrupt)
    assert sum(-1 - each.data["v"] for each in run.net.cells if each.agent == "Num") == run.interactions
    assert helped(engine)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_a_run_goes_on_from_slices_and_a_snapshot():
    document, log = families.fibonacci(22), Log("", "incomplete", 0, ())
    engine = started(document, 3, RACING)
    engine.load()
    assert not engine.advance(until=0)
    while not engine.advance(until=0):
        pass
    again = Engine(ainet.load(document), log=log)
    again.restore(engine.snapshot(), engine.interactions)
    assert outcome(again.finished()) == outcome(on_one_thread(document))
    assert helped(engine)


def test_jobs_run_though_the_system_has_no_thread_for_them(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(pool.Thread, "start", refuse)
    engine, run = finished(families.fibonacci(15), 3)
    assert run.terms() == {"result": "Num(610)"}
    assert helped(engine)


def test_a_pool_passes_on_an_error_and_ends_when_forgotten():
    threads, team = [], pool.Pool()
    with pytest.raises(ZeroDivisionError):
        team.run([lambda: None, lambda: threads.append(threading.current_thread()) or 1 / 0])
    del team
    gc.collect()
    threads[0].join(10)
    assert not threads[0].is_alive()


@pytest.mark.parametrize(
    ("document", "is_shared"),
    [(families.fibonacci(33), True), (families.fibonacci(25), False), (families.countdown(2**25), False)],
    ids=["parallel", "small", "sequential"],
)
def test_the_default_uses_threads_only_for_much_parallel_work(monkeypatch, document, is_shared):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    engine, _ = finished(document, None, None)
    assert (bool(helped(engine)), bool(engine.native.pacing.tries)) == (is_shared, is_shared)


def test_the_default_gives_up_threads_that_do_not_pay(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    engine, run = finished(workload("ackermann"), None, None, max_steps=10**8)
    assert engine.native.pacing.tries > 1
    assert engine.native.pacing.spent - engine.native.pacing.saved < run.interactions / 30


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [("max 100000", "max 100000", 6), ("250000 100000", "max 100000", 2), ("max 100000", "50000 100000", 1)],
)
def test_cores_follow_affinity_and_quotas(monkeypatch, tmp_path, inner, outer, expected):
    (tmp_path / "outer/inner").mkdir(parents=True)
    (tmp_path / "outer/inner/cpu.max").write_text(inner)
    (tmp_path / "outer/cpu.max").write_text(outer)
    (tmp_path / "membership").write_text("0::/outer/inner\n")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_run_and_replay_pass_their_threads_on(monkeypatch, tmp_path, threads):
    reduce, counts = crew.Crew._reduce, {1}
    monkeypatch.setattr(
        crew.Crew, "_reduce", lambda team, *rest: counts.add(len(team.workers)) or reduce(team, *rest)
    )
    document, log = families.fibonacci(32), tmp_path / "run.log"
    for go in (ainet.run, ainet.replay):
        counts.intersection_update({1})
        assert go(document, log=log, threads=threads).terms() == {"result": "Num(2178309)"}
        assert max(counts) == threads


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"threads": 1.5}, {"threads": True}, {"threads": 2, "engine": "oracle"}]
)
def test_a_bad_number_of_threads_is_a_usage_error(tmp_path, options):
    document, log = families.fibonacci(3), tmp_path / "run.log"
    ainet.run(document, log=log, engine="oracle", threads=1)
    for go in (ainet.run, ainet.replay):
        with pytest.raises(ainet.InputError, match="thread"):
            go(document, log=log, **options)


def test_resume_checks_its_threads_first(tmp_path):
    with pytest.raises(ainet.InputError, match="`threads` cannot be 0"):
        ainet.resume(tmp_path, threads=0)
