"""Kills real runs, or fills their disks, and checks what they have done once they are resumed.

It forks, so it runs as a script: `python tests/support/crashes.py kill|disk FIRST_SEED COUNT`.
"""

import asyncio
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

from real import check_replays

import ainet
from ainet_impl.runtime.journal import Journal

FILES = ("live.py", "calls.py", "recorder.py", "journal.py", "store.py", "crashes.py")
LIMIT = 9  # too little if `first` is tried twice
SOURCE = f"""
effect Ask {{ input Text  output Text  cost {{ usd: 1 }}  idempotent  outcomes {{ "yes", lost: "failed" }} }}
effect Pay {{ input Nat  output Text  cost {{ usd: 2 }}  outcomes {{ "yes" }} }}
effect Tip {{ input Nat  output Text  cost {{ usd: 2 }}  outcomes {{ "yes" }} }}
effect Refund {{ input Nat  output Text  undoes Pay  outcomes {{ "yes" }} }}
flow F {{
  output out: Text
  budget {{ usd: {LIMIT} }}
  stage first = Ask.call("first")  retry: 2
  stage paid = Pay.call(len(first))  undo: Refund.call(len(first))
  stage best = race {{ Ask.call("a" ++ paid)  Ask.call("b" ++ paid) }}
  stage all = Split(["x", "y"], fn(item) => Ask.call(item ++ best))
  Tip.call(len(all)) ++ best -> out
}}"""
PROGRAM = ainet.loads(SOURCE, name="crashes.flow")


class Service(ainet.Handler):
    """It notes each request in a file, which is its memory across crashes."""

    def __init__(self, folder, seed):
        self.file, self.seed = folder / "requests", seed

    async def __call__(self, request):
        with self.file.open("a") as file:
            file.write(f"{request.op} {request.job} {request.key}\n")
        chance = random.Random(f"{self.seed} {request.job}")
        for _ in range(chance.randrange(4)):
            await asyncio.sleep(0)
        if request.op == "Ask" and chance.random() < 0.1:
            raise ainet.Failure("failed", performed=True)
        return ainet.Reply("yes")

    def requests(self):
        return [line.split() for line in self.file.read_text().splitlines()] if self.file.exists() else []


def go_on(log, service):
    handlers = dict.fromkeys(("Ask", "Pay", "Tip", "Refund"), service)
    options = {"handlers": handlers, "checkpoint_every": (None, 1, 4)[service.seed % 3]}
    if not log.exists():
        store = {"store": log.with_name("store"), "store_above": 4} if service.seed % 4 == 0 else {}
        return ainet.run(PROGRAM, log=log, **options, **store)
    while (result := ainet.resume(log, **options)).questions:
        for question in result.questions:
            was_sent = any(key == question.key for *_, key in service.requests())
            ainet.answer(log, question.job, **({"value": "yes"} if was_sent else {"again": True}))
    return result


def die_at_line(number):
    lines = iter(range(number))

    def count(frame, event, argument):
        if next(lines, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return count

    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.endswith(FILES) else None)


def fill_disk_at(size):
    """The write that crosses the limit is torn: only its start reaches the file."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def in_child(harm, log, service):
    """Whether the run was cut short."""
    if not (child := os.fork()):
        try:
            harm()
            go_on(log, service)
            os._exit(0)
        except ainet.InputError as error:
            os._exit(2 if "cannot write the log" in str(error) else print(error, flush=True) or 1)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 2, -signal.SIGKILL)
    return status != 0


def recorded(log, service):
    """None if the run died before it had a header."""
    try:
        with Journal(str(log)) as journal:
            return journal.read().log.entries
    except ainet.InputError:
        assert not service.requests()
        shutil.rmtree(log, ignore_errors=True)
        return None


def trial(kind, seed, folder, allowed):
    chance, log, service = random.Random(seed), folder / "log", Service(folder, seed)
    crashes, snapshots = 0, []
    for _ in range(chance.choice((1, 1, 2))):
        harm = (
            partial(die_at_line, chance.randrange(4000 if seed % 4 == 0 else 1800))
            if kind == "kill"
            else partial(fill_disk_at, chance.randrange(30_000, 160_000))
        )
        crashes += in_child(harm, log, service)
        snapshots.append((recorded(log, service) or (), len(service.requests())))
    result, requests = go_on(log, service), service.requests()
    for entries, sent in snapshots:
        assert result.entries[: len(entries)] == entries, "a recorded result is lost"
        finished = {entry.job for entry in entries if isinstance(entry, ainet.Call)}
        assert finished.isdisjoint(job for _, job, _ in requests[sent:]), "a finished call is repeated"
    assert all(times == 1 for op, times in Counter(op for op, *_ in requests).items() if op != "Ask")
    assert len({(job, key) for _, job, key in requests}) == len({job for _, job, _ in requests})
    prices = {job: {"Ask": 1, "Refund": 0}.get(op, 2) for op, job, _ in requests}
    assert sum(prices.values()) <= result.cost.usd <= LIMIT
    assert (result.status, result.terms()) in allowed
    check_replays(PROGRAM, result)
    return crashes


if __name__ == "__main__":
    kind, seed, wanted = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    outcomes = [(each.status, each.terms()) for each in ainet.explore(PROGRAM).outcomes]
    ainet.arun  # noqa: B018 (imported once, before the forks)
    done = 0
    while done < wanted:
        with tempfile.TemporaryDirectory() as name:
            print("seed", seed, flush=True)
            done += trial(kind, seed, Path(name), outcomes)
        seed += 1
    print(f"{done} crashes")
