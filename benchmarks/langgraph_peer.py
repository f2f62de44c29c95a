"""The workloads of `durable.py` in LangGraph: `SHAPE sync|async CALLS DATABASE`. Prints the seconds."""

from __future__ import annotations

import asyncio
import operator
import sys
import time
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class Count(TypedDict):
    done: Annotated[int, operator.add]


def noop(state: Count) -> Count:
    return {"done": 1}


async def async_noop(state: Count) -> Count:
    return {"done": 1}


def graph(shape: str, calls: int, node: Callable[..., Any]) -> StateGraph:
    built = StateGraph(Count).add_node("noop", node)
    if shape == "chain":
        return built.add_edge(START, "noop").add_conditional_edges(
            "noop", lambda state: "noop" if state["done"] < calls else END
        )
    return built.add_conditional_edges(START, lambda state: [Send("noop", state) for _ in range(calls)])


async def main(shape: str, mode: str, calls: int, path: str) -> float:
    # SQLite syncs each commit by default, and `durability="sync"` commits a step before the next begins.
    options = {
        "config": {"configurable": {"thread_id": "1"}, "recursion_limit": calls + 9},
        "durability": "sync",
    }
    if mode == "sync":
        with SqliteSaver.from_conn_string(path) as saver:
            compiled = graph(shape, calls, noop).compile(saver)
            started = time.perf_counter()
            result = compiled.invoke({"done": 0}, **options)
    else:
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            compiled = graph(shape, calls, async_noop).compile(saver)
            started = time.perf_counter()
            result = await compiled.ainvoke({"done": 0}, **options)
    assert result == {"done": calls}
    return time.perf_counter() - started


if __name__ == "__main__":
    print(asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])))
