import asyncio
import math

from real import Recorder, flow

import ainet


def order(dispatcher, asked):
    """Who gets the one place, turn by turn."""
    served = []
    for tenant, deadline in asked:
        dispatcher.ask("op", None, tenant, deadline, lambda tenant=tenant: not served.append(tenant))
    for _ in asked:
        dispatcher.offer_places()
        dispatcher.release("op")
    return "".join(served)


def test_the_earliest_deadline_goes_first():
    assert order(ainet.Dispatcher(1), [("a", math.inf), ("b", 9), ("c", 3)]) == "cba"


def test_tenants_are_served_by_their_weights():
    served = order(ainet.Dispatcher(1, {"b": 3}), [("a", math.inf)] * 20 + [("b", math.inf)] * 20)
    assert (served[:16].count("a"), served[:16].count("b")) == (4, 12)


def test_runs_that_share_a_dispatcher_share_its_limit(log):
    ask, dispatcher = Recorder(), ainet.Dispatcher(2)
    program = flow('Split(["1", "2", "3", "4"], fn(x) => Ask.call(x)) -> out', output="List<Text>")

    async def three():
        options = {"handlers": {"Ask": ask}, "dispatcher": dispatcher}
        return await asyncio.gather(*(ainet.arun(program, tenant=tenant, **options) for tenant in "abc"))

    assert [each.status for each in asyncio.run(three())] == ["done"] * 3
    assert (len(ask.requests), ask.most_at_once) == (12, 2)
