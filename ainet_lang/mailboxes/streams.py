"""The rules of mailboxes, and of the tally that says how a run has ended.

A mailbox is a stream of cells, each with the rest on its one auxiliary port. A sender closes its stream
with End. One that has failed leaves Era instead, which erases all that lies downstream, cycles included.
"""

from __future__ import annotations

from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression

from .notation import agent, case, cell, plus, record, rule, var

STATUS = "status"
BUDGET_EXCEEDED = "BudgetExceeded"
PROTOCOL_VIOLATION = "ProtocolViolation"

AGENTS = {
    # `task` is the payload of the input from which it stems, and `age` the steps taken for that input.
    "Mail": agent("p rest", "tag payload task text age"),
    "Reply": agent("p rest", "op value task text age"),
    "Refusal": agent("p rest", "op"),
    "Closing": agent("p rest"),  # no more Mail will come
    "Output": agent("p rest", "tag payload"),
    "End": agent("p"),
    "Merge": agent("first other out"),  # of two senders
    "Inbox": agent("first other out"),  # of all senders, and the replies to the agent's own calls
    "Await": agent("answer replies later", "op task text age"),
    "Add": agent("before after", "steps"),
    "Verdict": agent("total out"),
    "Failed": agent("p never", "reason"),
}


def failure(error: str, agent: Expression, message: Expression) -> Expression:
    return record(error=error, agent=agent, message=message)


def too_many_steps(limit: int) -> Expression:
    return failure(BUDGET_EXCEEDED, None, f"the flow needs more than its {limit:,} steps")


def rules(step_limit: int) -> list[document.Rule]:
    return [*_merges(), *_replies(), *_tally(step_limit)]


def _passed_on(merge: str, message: str, inputs: str) -> document.Rule:
    data = {field: var(f"met.{field}") for field in AGENTS[message].data}
    again = cell(f"Amb {inputs} first second"), cell(f"{merge} first second later")
    return rule(f"{merge} other out", f"{message} rest", case(cell(f"{message} out later", **data), *again))


def _merges() -> list[document.Rule]:
    # An Inbox keeps each stream on its side of the Amb, so that equal states look alike.
    return [
        _passed_on("Merge", "Mail", "rest other"),
        rule("Merge other out", "End", case(link="other out")),
        _passed_on("Inbox", "Mail", "rest other"),
        _passed_on("Inbox", "Reply", "other rest"),
        _passed_on("Inbox", "Refusal", "other rest"),
        rule("Inbox other out", "End", case(cell("Closing out other"))),
    ]


def _replies() -> list[document.Rule]:
    job = {field: var(f"own.{field}") for field in AGENTS["Await"].data}
    return [
        rule(
            "Await replies later", "Result", case(cell("Reply replies later", value=var("met.value"), **job))
        ),
        rule("Await replies later", "Error", case(cell("Refusal replies later", op=var("own.op")))),
    ]


def _tally(step_limit: int) -> list[document.Rule]:
    """A count of steps passes through all the agents as they end.

    A shared counter would make every step race with every other. None is needed: how many steps an input
    takes does not depend on the schedule, so neither does whether they fit.
    """

    def failed(reason: Expression) -> tuple[document.Cell, ...]:
        # The Era starves this output, so that any tool sees a fault.
        return cell("Failed out never", reason=reason), cell("Era never")

    total = var("met.value")
    return [
        rule("Add after", "Result", case(cell("Result after", value=plus(total, var("own.steps"))))),
        rule("Add after", "Error", case(cell("Error after", reason=var("met.reason")))),
        rule(
            "Verdict out",
            "Result",
            case(cell("Result out", value=record(steps=total)), when={"<=": [total, step_limit]}),
            case(*failed(too_many_steps(step_limit))),
        ),
        rule("Verdict out", "Error", case(*failed(var("met.reason")))),
    ]
