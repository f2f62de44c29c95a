"""The structural checks of a FlowSpec."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import UNSET

from ainet_semantics.files.diagnostics import Diagnostic, did_you_mean, listing, quote
from ainet_semantics.ir.costs import is_amount

from .behaviours import KINDS, PORT
from .findings import Findings, in_order
from .spec import Budget, Edge, FlowSpec, Locator


def check(spec: FlowSpec, at: Locator, findings: Findings) -> None:
    _check_budget(spec, at, findings)
    ids = _check_agents(spec, at, findings)

    def expect_agent(name: str, path: tuple[str, int, str], code: str, role: str) -> None:
        if name not in ids:
            fix = did_you_mean(name, ids, f"declare an agent of that name, or use one of: {listing(ids)}")
            findings.error([at(path)], code, f"{role} {quote(name)}, but there is no such agent", fix)

    first_edges: dict[tuple[str, str], int] = {}
    for index, edge in enumerate(spec.edges):
        expect_agent(edge.sender, ("edges", index, "from"), "E-EDGE-SOURCE", "this edge starts at")
        expect_agent(edge.to, ("edges", index, "to"), "E-EDGE-TARGET", "this edge leads to")
        if (first := first_edges.setdefault((edge.sender, edge.port), index)) != index:
            places = [at(("edges", each, "port")) for each in (index, first)]
            message = f"port {quote(f'{edge.sender}.{edge.port}')} already has an edge"
            findings.error(places, "E-DUP-EDGE", message, "remove one: a port sends to only one agent")
    for index, given in enumerate(spec.inputs):
        expect_agent(given.to, ("input", index, "to"), "E-INPUT-TARGET", "this input is for")
        if not isinstance(given.tag, str):
            place = at(("input", index) if given.tag is UNSET else ("input", index, "tag"))
            message = "this input has no `tag`" if given.tag is UNSET else "a `tag` must be a string"
            findings.error([place], "E-INPUT-TAG", message, 'give it a `tag` such as "task"')
    if not findings.errors:
        _warn_of_idle_parts(spec, at, findings)


def reached(spec: FlowSpec, edges: Iterable[Edge]) -> set[str]:
    """The agents to which these edges lead from an input."""
    targets: dict[str, list[str]] = {}
    for edge in edges:
        targets.setdefault(edge.sender, []).append(edge.to)
    found: set[str] = set()
    to_visit = [given.to for given in spec.inputs]
    for name in to_visit:
        if name not in found:
            found.add(name)
            to_visit += targets.get(name, ())
    return found


def used_edges(spec: FlowSpec) -> dict[str, int]:
    """For each agent that ever sends along an edge, the index of that edge."""
    busy = reached(spec, (edge for edge in spec.edges if edge.port == PORT))
    return {
        edge.sender: index
        for index, edge in enumerate(spec.edges)
        if edge.port == PORT and edge.sender in busy
    }


def broken_protocols(spec: FlowSpec, at: Locator) -> tuple[Diagnostic, ...]:
    """An agent's kind fixes the tag that it sends, so these failures of a run can be foreseen."""
    findings = Findings()
    kinds = {agent.id: agent.kind for agent in spec.agents}
    for sender, index in used_edges(spec).items():
        wanted, sent = spec.edges[index].protocol, KINDS[kinds[sender]].sends
        if wanted is not UNSET and wanted != sent:
            message = f"this edge carries {quote(wanted)}, but {quote(sender)} sends {quote(sent)}"
            fix = f"make the tag {quote(sent)}, or leave it out"
            findings.error([at(("edges", index, "protocol"))], "E-PROTOCOL", message, fix)
    return in_order(findings.errors)


def _check_budget(spec: FlowSpec, at: Locator, findings: Findings) -> None:
    if spec.budget is UNSET:
        return
    missing = [key for key in Budget._fields if key not in spec.budget]
    for key, limit in spec.budget.items():
        if key not in Budget._fields:
            message = f"a budget has no field {quote(key)}"
            fix = did_you_mean(key, missing, f"its fields are {listing(Budget._fields)}")
            missing = [each for each in missing if fix != f"did you mean {quote(each)}?"]
        elif key == "usd" and not is_amount(limit):
            message, fix = "`usd` must be a number of at least 0", "write one such as 0.10"
        elif key != "usd" and not (is_amount(limit) and isinstance(limit, int)):
            message, fix = f"{quote(key)} must be a whole number of at least 0", "write one such as 100"
        else:
            continue
        findings.error([at(("budget", key))], "E-BUDGET-01", message, fix)
    if missing:
        fix = f"give all of {listing(Budget._fields)}; or leave the budget out, to get the default"
        findings.error([at(("budget",))], "E-BUDGET-01", f"this budget lacks {listing(missing)}", fix)


def _check_agents(spec: FlowSpec, at: Locator, findings: Findings) -> dict[str, int]:
    ids: dict[str, int] = {}
    for index, agent in enumerate(spec.agents):
        if (first := ids.setdefault(agent.id, index)) != index:
            places = [at(("agents", each, "id")) for each in (index, first)]
            findings.error(places, "E-DUP-AGENT", f"there are two agents {quote(agent.id)}", "rename one")
        if agent.kind not in KINDS:
            fix = did_you_mean(agent.kind, KINDS, f"the kinds are {listing(KINDS)}")
            message = f"there is no kind of agent {quote(agent.kind)}"
            findings.error([at(("agents", index, "kind"))], "E-KIND", message, fix)
    return ids


def _warn_of_idle_parts(spec: FlowSpec, at: Locator, findings: Findings) -> None:
    for index, edge in enumerate(spec.edges):
        if edge.port != PORT:
            message = f"{quote(edge.sender)} never sends on port {quote(edge.port)}"
            fix = f"every kind of agent sends on {quote(PORT)}: use that, or remove the edge"
            findings.warn(at(("edges", index, "port")), "W-PORT", message, fix)
    reachable = reached(spec, spec.edges)
    for index, agent in enumerate(spec.agents):
        if agent.id not in reachable:
            message = f"no input leads to {quote(agent.id)}, so it never runs"
            fix = "give it an input, or an edge from an agent that runs; or remove it"
            findings.warn(at(("agents", index, "id")), "W-UNREACHABLE", message, fix)
