"""Programs and handlers for real runs."""

import asyncio

import ainet

EFFECTS = """
effect Ask { input Text  output Text  cost { usd: 1 }  idempotent }
effect Pay { input Nat  output Text  cost { usd: 2 } }
effect Refund { input Nat  output Text  undoes Pay }
effect Approve { input Text  output Bool }
"""


def flow(body, budget="usd: 100", output="Text"):
    return ainet.loads(
        f"{EFFECTS}\nflow F {{\noutput out: {output}\nbudget {{ {budget} }}\n{body}\n}}", name="f.flow"
    )


class Recorder(ainet.Handler):
    """It answers by `script(request, number)`, which may be async."""

    def __init__(self, script=lambda request, number: f"<{request.input}>", concurrency=None):
        self.script, self.concurrency = script, concurrency
        self.requests, self.at_once, self.most_at_once, self.closed = [], 0, 0, 0

    async def __call__(self, request):
        self.requests.append(request)
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            answer = self.script(request, len(self.requests))
            answer = await (answer if asyncio.iscoroutine(answer) else asyncio.sleep(0, answer))
        finally:
            self.at_once -= 1
        if isinstance(answer, BaseException):
            raise answer
        return answer if isinstance(answer, ainet.Reply) else ainet.Reply(answer)

    async def close(self):
        self.closed += 1

    @property
    def inputs(self):
        return [request.input for request in self.requests]


def never(request, number):
    return asyncio.Event().wait()


def stored(log):
    return b"".join(each.read_bytes() for each in log.iterdir())


def out(result):
    return result.terms()["out"]


def run_and_replay(program, log, **options):
    """Every real run must be one of the oracle's."""
    result = ainet.run(program, log=log, **options)
    check_replays(program, result)
    return result


def check_replays(program, result):
    for engine in ("oracle", "fast"):
        replayed = ainet.replay(program, result.log, engine=engine)
        assert replayed.status == result.status
        if result.status != "incomplete":
            assert (replayed.terms(), replayed.cost) == (result.terms(), result.cost)
