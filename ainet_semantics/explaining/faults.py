"""Why a state is at fault: which guard failed, who waits for whom, what an output lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..files.diagnostics import listing
from ..ir.agents import EFFECT, ERA, ERROR, PENDING, REQUEST, SCOPE
from ..ir.costs import policy_of
from ..ir.expressions import NoValue, abridge, show
from ..ir.isomorphism import Port
from ..ir.program import Program, Rule, Template
from ..ir.terms import read_back
from ..ir.values import RecordValue, to_json
from ..oracle.ledger import is_cancelled, price
from ..oracle.monitors import repeated
from ..oracle.net import INTERFACE, Cell, Deed, Net
from ..oracle.pairs import bind, first_true_case
from ..oracle.simulation import outcomes_without_value
from ..oracle.snapshot import snapshot
from ..oracle.status import Finding, awaited_ports
from .cells import call_text, cell_text, line_of, located, port_text

_MOST_LINES = 20


def explain(net: Net, finding: Finding) -> list[str]:
    match finding.status:
        case "stuck":
            return list(_stuck(net.world.program, finding.cells))
        case "deadlock":
            return list(_deadlock(net, finding.cells))
        case "starved":
            return list(_starved(net, finding))
        case "violation" if finding.deed:
            return list(_deed(net, finding.deed))
        case "violation":
            return [
                f"{cell_text(finding.cells[0])} came to life twice, so two copies claim the same wires.",
                "Dedup stops a packet that is sent again; fencing stops an owner whose lease has passed.",
            ]
    return []


def _deed(net: Net, deed: Deed) -> Iterator[str]:
    program = net.world.program
    call = f"{deed.op}({abridge(to_json(deed.input), 70)})" + (
        line_of(program, deed.origin.path) if deed.origin else ""
    )
    if deed is repeated(net):
        yield f"{call} is performed twice: a retry does it again."
        yield f"Move it out of what is retried; or, if twice does no harm, declare `{deed.op}` idempotent."
        return
    why = "its scope is cancelled" if is_cancelled(net, deed.scopes) else "the run ends in a failure"
    undo = next(op for op, effect in program.document.effects.items() if effect.undoes == deed.op)
    yield f"{call} is performed and {why}, but `{undo}` never compensates for it."
    if is_cancelled(net, deed.scopes):
        yield "A compensation must be shielded from the cancellation that it answers, as `Compensate` does."
    else:
        yield "Its stage needs an `undo:` that names no value that may fail, and that fits the budget."
        yield "An `undo:` in a loop, a race or another flow does not cover a failure after that."


def _stuck(program: Program, cells: Sequence[Cell]) -> Iterator[str]:
    cell, other = cells[0], cells[-1]
    if cell.in_flight:
        yield f"{located(program, cell)} is lost on its way to {cell.node}, and nothing sends it again."
    elif cell.hung:
        where = line_of(program, cell.origin.path) if cell.origin else ""
        yield f"The call {call_text(cell, cell)}{where} never answers, and nothing cancels it."
        yield "Give it a timeout, or give its budget a `wall` limit."
    elif {cell.agent, other.agent} == {REQUEST, EFFECT}:
        effect, request = sorted(cells, key=lambda each: each.agent is REQUEST)
        try:
            price(program, effect.data["op"], request.data["input"])
        except NoValue as cause:
            yield from (f"The call {call_text(effect, request)} has no price.", f"{cause}.")
    elif scope := next(
        (each for each in cells if each.agent is SCOPE and not policy_of(each.data["policy"])), None
    ):
        yield f"{located(program, scope)} has no policy."
        yield "It may have amounts `usd`, `tokens` and `wall`, and flags `shield`, `retries` and `attempt`."
    elif len(cells) == 1 and cell.agent is PENDING:
        yield f"The call {call_text(cell, cell)} cannot end as its op says it may."
        yield from (f"The outcome {cause}." for cause in outcomes_without_value(program, cell))
    elif cell.agent.waiter:
        yield f"{located(program, cell)} and {located(program, other)} face each other, and both only wait."
    elif rule := program.rules.get((cell.agent, other.agent)):
        yield from _why_no_case(program, rule, cell, other)
    elif rule := program.rules.get((other.agent, cell.agent)):
        yield from _why_no_case(program, rule, other, cell)
    else:
        yield from _no_rule(program, cell, other)


def _no_rule(program: Program, cell: Cell, other: Cell) -> Iterator[str]:
    lefts = {left for left, _ in program.rules}
    if cell.agent is ERROR or (other.agent in lefts and cell.agent not in lefts):
        cell, other = other, cell
    pair = f"{cell.agent.name} >< {other.agent.name}"
    yield f"{located(program, cell)} meets {located(program, other)}, and there is no rule for {pair}."
    partners = [pair[pair[0] is cell.agent].name for pair in program.rules if cell.agent in pair]
    if partners:
        yield f"{cell.agent.name} has rules only for {listing(partners)}."


def _why_no_case(program: Program, rule: Rule, left: Cell, right: Cell) -> Iterator[str]:
    meeting = f"{located(program, left)} meets {located(program, right)}"
    title = rule.title + line_of(program, rule.path)
    try:
        first_true_case(rule, left, right)
    except NoValue as cause:
        yield f"{meeting}, but the rule {title} cannot fire."
        yield f"{cause}."
    else:
        yield f"{meeting}, but no case of the rule {title} applies."
        for case in rule.cases[:_MOST_LINES]:
            yield f"The guard `{abridge(show(case.when))}`{line_of(program, case.path)} is false."
    for variable, data in bind(rule, left, right).items():
        assert isinstance(data, dict)
        yield f"Here {variable} = {abridge(to_json(RecordValue(data)))}."


def wait_cycle(net: Net, frozen: Sequence[Cell]) -> list[Port]:
    """Ports that wait on one another in a ring. Every unanchored cell leads to such a ring."""
    names = {cell.name for cell in frozen}
    trail: dict[int, Port] = {}
    name = frozen[0].name
    while name not in trail:
        ports = [port for port in awaited_ports(net, net.cells[name]) if net.wires[port][0] in names]
        trail[name] = min(ports, key=lambda port: net.arrived(port) is not None)
        name = net.wires[trail[name]][0]
    ring = list(trail.values())
    return ring[ring.index(trail[name]) :]


def _deadlock(net: Net, frozen: Sequence[Cell]) -> Iterator[str]:
    program = net.world.program
    ring = wait_cycle(net, frozen)
    yield "A cell waits for itself:" if len(ring) == 1 else f"{len(ring)} cells wait for one another:"
    for name, index in ring[:_MOST_LINES]:
        cell, (other, other_index) = net.cells[name], net.wires[name, index]
        source = f"`{net.cells[other].agent.ports[other_index]}` of {located(program, net.cells[other])}"
        yield f"  {located(program, cell)} waits on {port_text(cell, index)} for {source}"
    if len(ring) > _MOST_LINES:
        yield f"  ... and {len(ring) - _MOST_LINES:,} more"
    if len(frozen) > len(ring):
        yield f"Other cells held up for good: {len(frozen) - len(ring):,}."
    if any(net.cells[name].agent.name == "Join" for name, _ in ring):
        yield "A Join needs all its inputs. If one of them loops back, merge them with an Amb instead."


def _starved(net: Net, finding: Finding) -> Iterator[str]:
    program, [culprit] = net.world.program, finding.cells
    term = read_back(snapshot(net), 200)[str(finding.output)]
    yield f"The output `{finding.output}` never gets a whole value. It ends as {term}."
    if culprit.name == INTERFACE:
        yield "It is wired to another output, so nothing can fill it."
    elif culprit.agent is not ERA:
        yield f"The hole leads to {located(program, culprit)}, and nothing is left to fire."
    else:
        holder, index = net.wires[culprit.ports[0]]
        join = net.cells[holder].origin
        if join and join.agent.name == "Join" and net.cells[holder].agent.name == "Tuple":
            wire = f"`in{index}` (wire `{join.wires[index - 1]}`)"
            yield f"The Join{line_of(program, join.path)} got Era, not a value, on {wire}."
        if culprit.origin:
            yield f"That Era comes from {_source_of(program, culprit.origin)}."


def _source_of(program: Program, origin: Template) -> str:
    path = origin.path
    rule = next((rule for rule in program.rules.values() if rule.path == path[:2]), None)
    place = f"the rule {rule.title}" if rule else "the initial net"
    maker = "" if origin.agent is ERA else f"a {origin.agent.name} in "
    return maker + place + line_of(program, path)
