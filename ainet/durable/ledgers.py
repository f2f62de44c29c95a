"""What real runs have cost, call by call or in sums."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple

from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.records import History, Intent, bill, latest_intents
from ainet_semantics import running as oracle
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.costs import Cost, total
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.program import DEFAULT_NODE, Program
from ainet_semantics.ir.values import Value, from_json, to_json
from ainet_semantics.oracle.ledger import price
from ainet_semantics.oracle.names import child_name, job_id
from ainet_semantics.oracle.net import Cell
from ainet_semantics.oracle.transition import Transition

from ..arguments import require_among
from . import changes

GROUPS = ("agent", "task", "tenant", "op", "model")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")

Row = dict[str, Any]


class Billed(NamedTuple):
    """A call, timer or input that a real run has begun."""

    intent: Intent
    input: Value
    call: Call | None  # None while it is open
    ended_at: Any
    cost: Cost


def ledger(*logs: FilePath, by: Sequence[str] = ()) -> list[Row]:
    """A row for each call that was made; or, `by` some of GROUPS, for each sum."""
    for group in by:
        require_among("by", group, GROUPS)
    runs: dict[str, list[Row]] = {}
    for log in logs:
        with Journal(os.fspath(log)) as journal:
            history = journal.read()
        runs[history.header.run] = list(_calls(changes.recorded(journal.path, history.header), history))
    calls = [call for run in runs.values() for call in run]
    if not by:
        return calls
    groups: dict[tuple[str, ...], list[Cost]] = {}
    for call in calls:
        groups.setdefault(tuple(call[group] for group in by), []).append(Cost(*map(call.get, Cost._fields)))  # type: ignore[arg-type]
    return [
        {**dict(zip(by, key, strict=True)), "calls": len(costs), **total(costs)._asdict()}
        for key, costs in sorted(groups.items())
    ]


def as_csv(rows: Sequence[Row]) -> str:
    """A text that a spreadsheet would take for a formula gets a `'` in front."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows(rows[:1])
    writer.writerows(map(_spreadsheet_cell, row.values()) for row in rows)
    return text.getvalue()


def _spreadsheet_cell(value: Value) -> str:
    if not isinstance(value, str):
        return to_json(value)
    return "'" * (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))) + value


def billed(program: Program, history: History) -> Iterator[Billed]:
    ended = {
        call.job: (call, batch.at)
        for batch in history.batches
        for call in batch.entries
        if isinstance(call, Call)
    }
    held = {answer.job: answer for batch in history.batches for answer in batch.answers}
    for job, intent in latest_intents(history.batches).items():
        given = from_json(intent.input)
        call, ended_at = ended.get(job, (None, None))
        cost = call.cost if call else bill(intent, held.get(job), price(program, intent.op, given))[1]
        yield Billed(intent, given, call, ended_at, cost)


def _calls(program: Program, history: History) -> Iterator[Row]:
    header, requests = history.header, _requests(program, history)
    for intent, given, call, ended_at, cost in billed(program, history):
        if program.document.effects[intent.op].kind != "call":
            continue
        request = requests.get(intent.job)
        model = intent.input.get("model", "") if isinstance(intent.input, dict) else ""
        yield {
            "job_id": intent.job,
            "task": header.task,
            "tenant": header.tenant,
            "agent": agent_of(program, request) if request else "",
            "node": request.node if request else DEFAULT_NODE,
            "op": intent.op,
            "model": model if isinstance(model, str) else "",
            "end": call.end if call else "open",
            **cost._asdict(),
            "started_at": _time(intent.at),
            "ended_at": _time(ended_at) if call else "",
            "retries": intent.retries,
            "idempotency_key": intent.key,
            "input_hash": sha256(to_json(given).encode()).hexdigest(),
            "output_hash": sha256(to_json(call.value).encode()).hexdigest() if call else "",
        }


def _requests(program: Program, history: History) -> dict[str, Cell]:
    """The engine does not track where a request was made, so the oracle replays the log to find out."""
    requests = {}

    def note(transition: Transition) -> None:
        if transition.rule == "EFF-REQ":
            requests[job_asked_for(transition)] = transition.cells[0]

    log = history.log
    oracle.run(program, log=log, max_steps=log.interactions, observe=note)
    return requests


def job_asked_for(transition: Transition) -> str:
    request, effect = transition.cells
    return job_id(child_name(request.name, 0), effect.data["op"], request.data["input"])


def agent_of(program: Program, call: Cell) -> str:
    """As the compiler has named it; or else the agent whose rule made the request."""
    assert call.origin
    path = call.origin.path
    if isinstance(name := program.meta_at(path).get("agent"), str):
        return name
    # An agent that the compiler has made is named after its owner.
    return program.document.rules[int(path[1])].left.agent.partition("/")[0] if path[0] == "rules" else "net"


def _time(seconds: Any) -> str:
    return datetime.fromtimestamp(float(seconds), UTC).isoformat(timespec="milliseconds")
