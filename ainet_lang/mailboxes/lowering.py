"""From a checked FlowSpec to a `net.json`, with the place of each cell."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET

from ainet_semantics.ir import document, values
from ainet_semantics.ir.source import Path

from . import behaviours, mocks, streams
from .behaviours import KINDS, PORT
from .checks import used_edges
from .notation import literal
from .spec import Agent, Edge, FlowSpec, Input


def lower(spec: FlowSpec) -> tuple[document.Document, list[Path]]:
    """The net, and for each of its cells the part of the FlowSpec that it comes from.

    An agent that no message can reach is left out.
    """
    edges = {sender: spec.edges[index] for sender, index in used_edges(spec).items()}
    senders, inputs = defaultdict(list), defaultdict(list)
    for edge in edges.values():
        senders[edge.to].append(_out(edge.sender))
    for index, given in enumerate(spec.inputs):
        inputs[given.to].append(index)
    busy = {index: each for index, each in enumerate(spec.agents) if each.id in senders or each.id in inputs}
    written: list[tuple[document.Cell, Path]] = []
    for turn, (index, agent) in enumerate(busy.items()):
        waiting = inputs[agent.id]
        # The inputs are in the mailbox from the start, ahead of whatever is merged into it.
        for position, given_index in enumerate(waiting):
            wires = _inbox(agent, position), _inbox(agent, position + 1)
            written.append((_mail(spec.inputs[given_index], wires), ("input", given_index)))
        cells = [
            *_agent(agent, edges.get(agent.id), turn),
            *_mailbox(agent, senders[agent.id], _inbox(agent, len(waiting))),
        ]
        written += [(cell, ("agents", index)) for cell in cells]
    tally = (
        document.Cell("Result", (_tally(0),), {"value": 0}),
        document.Cell("Verdict", (_tally(len(busy)), streams.STATUS)),
    )
    written += [(cell, () if spec.budget is UNSET else ("budget",)) for cell in tally]
    free = (*sorted(_out(agent.id) for agent in busy.values() if agent.id not in edges), streams.STATUS)
    net = document.Net(
        free=free,
        outputs=free,
        budget=document.Budget(usd=spec.limits.usd, tokens=spec.limits.tokens),
        cells=tuple(cell for cell, _ in written),
    )
    return _with_rules(net, busy.values(), spec.limits.steps), [path for _, path in written]


def _with_rules(net: document.Net, agents: Iterable[Agent], step_limit: int) -> document.Document:
    kinds = [KINDS[name] for name in sorted({agent.kind for agent in agents})]
    return document.Document(
        version=document.FORMAT_VERSION,
        agents={kind.name: kind.declaration for kind in kinds} | streams.AGENTS,
        effects=mocks.EFFECTS,
        rules=(
            *(rule for kind in kinds for rule in behaviours.rules(kind, step_limit)),
            *streams.rules(step_limit),
        ),
        net=net,
    )


def _agent(agent: Agent, edge: Edge | None, turn: int) -> Iterator[document.Cell]:
    kind = KINDS[agent.kind]
    named = {PORT: _out(agent.id), "before": _tally(turn), "after": _tally(turn + 1)}
    wires = [named.get(port, f"{agent.id}:{port}") for port in kind.wires]
    data = {
        "id": agent.id,
        "model": literal(agent.config.get("model", mocks.DEFAULT_MODEL)),
        "options": literal({key: value for key, value in agent.config.items() if key != "model"}),
        "to": edge.to if edge else None,
        "protocol": None if edge is None or edge.protocol is UNSET else edge.protocol,
        **dict.fromkeys(behaviours.STATE, 0),
    }
    yield document.Cell(kind.name, (_inbox(agent, 0), *wires), data)
    for op in kind.ops:
        yield document.Cell("Effect", (f"{agent.id}:{op}",), {"op": op})


def _mailbox(agent: Agent, senders: Sequence[str], out: str) -> Iterator[document.Cell]:
    """A balanced tree of merges, so that a message passes few of them."""
    streams_left = deque(senders)
    if not senders:
        streams_left.append(f"{agent.id}:nobody")
        yield document.Cell("End", (streams_left[0],))
    while len(streams_left) > 1:
        merged = f"{agent.id}:merged{len(streams_left)}"
        yield from _merge("Merge", streams_left.popleft(), streams_left.popleft(), merged)
        streams_left.append(merged)
    yield from _merge("Inbox", streams_left[0], f"{agent.id}:replies", out)


def _merge(agent: str, one: str, other: str, out: str) -> Iterator[document.Cell]:
    ordered = f"{out}-first", f"{out}-other"
    yield document.Cell("Amb", (one, other, *ordered))
    yield document.Cell(agent, (*ordered, out))


def _mail(given: Input, wires: tuple[str, str]) -> document.Cell:
    payload = literal(given.payload)
    subject = (
        given.payload.get("question", given.payload) if isinstance(given.payload, dict) else given.payload
    )
    text = values.to_text(values.from_json(subject))
    return document.Cell(
        "Mail", wires, {"tag": given.tag, "payload": payload, "task": payload, "text": text, "age": 0}
    )


def _out(agent_id: str) -> str:
    return f"{agent_id}.{PORT}"


def _inbox(agent: Agent, position: int) -> str:
    return f"{agent.id}:inbox{position}"


def _tally(turn: int) -> str:
    return f"tally{turn}"
