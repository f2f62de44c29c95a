"""Programs and logs to look at, and the data of a page."""

import asyncio
import json
import re

import ainet

AWKWARD = [
    "</script><script>window.ran = 1</script>",
    "<!--",
    "<img src=x onerror=window.ran=1>",
    "a\u2028b",
    "שלום مرحبا",
    "研究报告",
    "$data ${script}",
]

FAN_OUT = """\
effect Ask { input Nat  output Nat  cost { usd: 0.01 }  outcomes { 1 } }
flow Three {
  output total: Nat
  budget { usd: 0.05 }
  stage slow = Ask.call(3)
  stage quick = Ask.call(1)
  stage middling = Ask.call(2)
  slow + quick + middling -> total
}
"""

ONE_AGENT = FAN_OUT[: FAN_OUT.index("  stage")] + "Ask.call(3) + Ask.call(1) + Ask.call(2) -> total }"


def real_run(folder, source=FAN_OUT, **options):
    """Three calls overlap, and end in the order of their inputs. Returns the program's path and the log's."""
    program, log = folder / "three.flow", folder / "log"
    program.write_text(source)
    ainet.run(program, log=log, **{"handlers": {"Ask": _answer_in_turn()}, **options})
    return program, log


def _answer_in_turn():
    ended = {number: asyncio.Event() for number in (1, 2, 3)}

    async def ask(number):
        if number > 1:
            await ended[number - 1].wait()
        await asyncio.sleep(0.03)
        ended[number].set()
        return number

    return ask


def chain_of_calls(count):
    """Each call takes four steps."""
    left = {"var": "loop.left"}
    again = [
        {"agent": "Request", "ports": ["cap", "res", "c", "next"], "data": {"input": left}},
        {"agent": "Era", "ports": ["c"]},
        {"agent": "Loop", "ports": ["res", "next", "out"], "data": {"left": {"-": [left, 1]}}},
    ]
    stop = [
        {"agent": "Result", "ports": ["out"], "data": {"value": "end"}},
        {"agent": "Era", "ports": ["cap"]},
    ]
    rule = {
        "left": {"agent": "Loop", "aux": ["cap", "out"], "as": "loop"},
        "right": {"agent": "Result"},
        "cases": [{"when": {">": [left, 0]}, "cells": again}, {"cells": stop}],
    }
    cells = [
        {"agent": "Loop", "ports": ["go", "cap", "out"], "data": {"left": count}},
        {"agent": "Result", "ports": ["go"], "data": {"value": None}},
        {"agent": "Effect", "ports": ["cap"], "data": {"op": "ask"}},
    ]
    return {
        "version": 1,
        "agents": {"Loop": {"ports": ["p", "cap", "out"], "data": ["left"]}},
        "effects": {"ask": {"outcomes": [{"ok": {"var": "input"}}], "cost": {"usd": 1}}},
        "rules": [rule],
        "net": {"free": ["out"], "cells": cells, "budget": {"usd": 2 * count}},
    }


def echo(text):
    """The text is a value, the name of a node, and the name of the agent on whose behalf a call is made."""
    request = {"agent": "Request", "ports": ["cap", "out", "c", "n"], "data": {"input": text}}
    cells = [
        request | {"at": text, "meta": {"agent": text}},
        {"agent": "Effect", "ports": ["cap"], "data": {"op": "echo"}, "at": text},
        {"agent": "Era", "ports": ["c"]},
        {"agent": "Era", "ports": ["n"]},
    ]
    effects = {"echo": {"outcomes": [{"ok": {"var": "input"}}]}}
    return {"version": 1, "effects": effects, "net": {"free": ["out"], "cells": cells}}


def simulated(folder, net, name="net.json", seed=0):
    """Returns the paths of the program and the log."""
    program, log = folder / name, folder / "run.json"
    program.write_text(json.dumps(net, indent=1, ensure_ascii=False), "utf-8")
    ainet.run(program, simulate=True, seed=seed, log=log, engine="oracle")
    return program, log


def data_of(page):
    return json.loads(re.search(r'type="application/json">([^<]*)</script>', page.read_text("utf-8"))[1])
