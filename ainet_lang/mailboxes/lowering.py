"""From a checked FlowSpec to a `net.json`, with the place of each cell."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from msgspec import UNSET

from ainet_semantics.ir import document, values
from ainet_semantics.ir.source import Path

from . import behaviours, mocks, streams
from .behaviours import KINDS, PORT
from .checks import used_edges
from .notation import case, cell, literal, var
from .spec import Agent, FlowSpec, Input
from .streams import STATUS

# A search copies the net for each state. So of a long row of agents, only so many are built at a time.
_STRETCH = 16


def lower(spec: FlowSpec) -> tuple[document.Document, list[Path]]:
    """The net, and for each of its cells the part of the FlowSpec that it comes from.

    An agent that no message can reach is left out.
    """
    lowering = _Lowering(spec)
    return lowering.written(), lowering.origins


class _Lowering:
    def __init__(self, spec: FlowSpec) -> None:
        self.spec = spec
        self.indexes = {agent.id: index for index, agent in enumerate(spec.agents)}
        self.edges = {sender: spec.edges[index] for sender, index in used_edges(spec).items()}
        self.senders: dict[str, list[str]] = defaultdict(list)
        for edge in self.edges.values():
            self.senders[edge.to].append(_out(edge.sender))
        self.inputs: dict[str, list[int]] = defaultdict(list)
        for index, given in enumerate(spec.inputs):
            self.inputs[given.to].append(index)
        self.rows = [self.row_from(agent) for agent in spec.agents if self.starts_row(agent.id)]
        self.busy = [agent for row in self.rows for agent in row]
        self.turns = {agent.id: turn for turn, agent in enumerate(self.busy)}
        self.cells: list[document.Cell] = []
        self.origins: list[Path] = []
        self.agents = {kind: KINDS[kind].declaration for kind in sorted({each.kind for each in self.busy})}
        steps = spec.limits.steps
        self.rules = [rule for kind in self.agents for rule in behaviours.rules(KINDS[kind], steps)]
        self.rules += streams.rules(steps)

    def starts_row(self, agent_id: str) -> bool:
        return bool(self.inputs[agent_id]) or len(self.senders[agent_id]) > 1

    def row_from(self, first: Agent) -> list[Agent]:
        """Each of the others hears only from the one before it."""
        row = [first]
        while (edge := self.edges.get(row[-1].id)) and not self.starts_row(edge.to):
            row.append(self.spec.agents[self.indexes[edge.to]])
        return row

    def written(self) -> document.Document:
        spec = self.spec
        for row in self.rows:
            for agent in row[:_STRETCH]:
                capabilities = (_effect(op, f"{agent.id}:{op}") for op in KINDS[agent.kind].ops)
                self.add_inputs(agent)
                self.add([*self.actor(agent), *capabilities], ("agents", self.indexes[agent.id]))
            if row[_STRETCH:]:
                self.add_rest(row)
        tally = cell(f"Result {_tally(0)}", value=0), cell(f"Verdict {_tally(len(self.busy))} {STATUS}")
        self.add(tally, () if spec.budget is UNSET else ("budget",))
        free = (*sorted(_out(agent.id) for agent in self.busy if agent.id not in self.edges), STATUS)
        budget = document.Budget(usd=spec.limits.usd, tokens=spec.limits.tokens)
        return document.Document(
            version=document.FORMAT_VERSION,
            agents=self.agents | streams.AGENTS,
            effects=mocks.EFFECTS,
            rules=tuple(self.rules),
            net=document.Net(free=free, outputs=free, budget=budget, cells=tuple(self.cells)),
        )

    def add(self, cells: Sequence[document.Cell], origin: Path) -> None:
        self.cells += cells
        self.origins += [origin] * len(cells)

    def add_inputs(self, agent: Agent) -> None:
        """They are in the mailbox from the start, ahead of whatever is merged into it."""
        for position, index in enumerate(self.inputs[agent.id]):
            wires = _inbox(agent, position), _inbox(agent, position + 1)
            self.add([_mail(self.spec.inputs[index], wires)], ("input", index))

    def actor(self, agent: Agent) -> Iterator[document.Cell]:
        """The agent and its mailbox, without its capabilities."""
        kind, edge, turn = KINDS[agent.kind], self.edges.get(agent.id), self.turns[agent.id]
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
        yield from _mailbox(agent, self.senders[agent.id], _inbox(agent, len(self.inputs[agent.id])))

    def add_rest(self, row: Sequence[Agent]) -> None:
        """One cell stands for the rest of the row. Its first Mail turns it into the next stretch."""
        rests = {start: self.rest(row, start) for start in range(_STRETCH, len(row), _STRETCH)}
        first = rests[_STRETCH]
        capabilities = map(_effect, mocks.EFFECTS, first.ports[4:])
        self.add([first, *capabilities], ("agents", self.indexes[row[_STRETCH].id]))
        for start, rest in rests.items():
            inbox, out, before, after, *held = rest.ports
            stretch, following = row[start : start + _STRETCH], rests.get(start + _STRETCH)
            copied = {field: var(f"met.{field}") for field in streams.AGENTS["Mail"].data}
            cells = [document.Cell("Mail", (inbox, "rest"), copied), *filter(None, [following])]
            cells += (each for agent in stretch for each in self.actor(agent))
            for index, (op, wire) in enumerate(zip(mocks.EFFECTS, held, strict=True)):
                users = [f"{agent.id}:{op}" for agent in stretch if op in KINDS[agent.kind].ops]
                cells += _shared(wire, [*users, following.ports[4 + index]] if following else users)
            erased = (document.Cell("Era", (wire,)) for wire in (out, *held))
            itself = document.Pattern(rest.agent, rest.ports[1:])
            self.agents[rest.agent] = document.Agent(("inbox", PORT, "before", "after", *mocks.EFFECTS))
            self.rules += [
                document.Rule(itself, document.Pattern("Mail", ("rest",), "met"), (case(*cells),), True),
                document.Rule(
                    itself, document.Pattern("Era"), (case(*erased, link=f"{before} {after}"),), True
                ),
            ]

    def rest(self, row: Sequence[Agent], start: int) -> document.Cell:
        first, last = row[start].id, row[-1].id
        tallies = _tally(self.turns[first]), _tally(self.turns[last] + 1)
        held = (f"{first}:all-{op}" for op in mocks.EFFECTS)
        return document.Cell(f"From {first}", (_out(row[start - 1].id), _out(last), *tallies, *held))


def _effect(op: str, wire: str) -> document.Cell:
    return document.Cell("Effect", (wire,), {"op": op})


def _shared(capability: str, users: Sequence[str]) -> Iterator[document.Cell]:
    for user in users:
        spare = f"{user}-spare"
        yield document.Cell("Dup", (capability, user, spare), {"label": 0})
        capability = spare
    yield document.Cell("Era", (capability,))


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
