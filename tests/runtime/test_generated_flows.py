"""Real runs of generated flows, stopped and resumed again and again, are runs of the oracle."""

import asyncio
import random
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from unittest import mock

import core
from hypothesis import given, settings
from hypothesis import strategies as st
from real import Recorder, check_replays

import ainet
from ainet.testing.strategies import flows
from ainet_impl import engine
from ainet_impl.runtime import live, performing
from ainet_impl.runtime.plain import from_plain, to_plain
from ainet_impl.runtime.records import Answer
from ainet_semantics.oracle.net import HANG
from ainet_semantics.oracle.simulation import outcomes


@settings(max_examples=settings().max_examples // 3)
@given(flows(), st.integers(0, 1_000), st.sampled_from([None, 1, 3]), st.sampled_from([64, 1, 3]))
def test_a_run_that_is_stopped_and_resumed_replays_on_the_oracle(source, seed, checkpoint_every, steps):
    program, chance = core.load(source), random.Random(seed)

    async def soon(value):
        for _ in range(chance.randrange(6)):
            await asyncio.sleep(0)
        return value

    def as_stated(request, number):
        way = chance.choice(
            [each for each in outcomes(program, request.op, from_plain(request.input)) if each is not HANG]
        )
        cost = {"usd": way.cost.usd, "tokens": way.cost.tokens}
        if way.ok:
            return soon(ainet.Reply(to_plain(way.value), **cost))
        return soon(ainet.Failure(way.value, performed=way.performed, **cost))

    service, effects = Recorder(as_stated), program.document.effects
    options = {"handlers": dict.fromkeys(effects, service), "checkpoint_every": checkpoint_every}
    inputs = {
        op.removeprefix("input_"): to_plain(next(outcomes(program, op, None)).value)
        for op in effects
        if effects[op].kind == "input"
    }
    quick_timers = mock.patch.object(performing, "wait_out", lambda job, *_: soon(Answer(job, "ok")))
    # So that decisions are made in the middle of reductions.
    slices = mock.patch.multiple(live, _SLICE=1 if steps == 64 else -1, _BREATH=0)
    with (
        tempfile.TemporaryDirectory() as folder,
        quick_timers,
        slices,
        mock.patch.object(engine, "_TURN", steps),
    ):
        log, bounds = Path(folder) / "log", count(chance.randrange(40), 60)
        result = asyncio.run(ainet.arun(program, log=log, inputs=inputs, max_steps=next(bounds), **options))
        while result.status == "incomplete":
            assert not result.questions
            result = ainet.resume(log, max_steps=next(bounds), **options)
        check_replays(program, result)
    assert set(Counter(request.job for request in service.requests).values()) <= {1}
