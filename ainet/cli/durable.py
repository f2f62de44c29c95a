"""`ain answer` and `ain ledger`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click
from msgspec import UNSET

from ainet_semantics.files import json_text

from .terminal import PATH, Exit, json_option, print_json, print_lines

if TYPE_CHECKING:
    from ..durable.people import Question

log_argument = click.argument("log", type=PATH)


@click.command(context_settings={"ignore_unknown_options": True})  # so that -5 is a value
@log_argument
@click.argument("job", required=False)
@click.argument("value", required=False)
@click.option("--error", metavar="REASON", help="The call fails, for this reason.")
@click.option("--again", is_flag=True, help="A call in doubt is to be made again.")
@json_option
def answer(
    log: str, job: str | None, value: str | None, error: str | None, again: bool, as_json: bool
) -> Exit:
    """Answer what a run asks of a person; or, with no JOB, list that.

    JOB is the start of a question's id, or the name of its effect.
    """
    from ..durable import people
    from ..durable.binding import Typed

    if value and value.startswith("--"):
        raise click.NoSuchOption(value)
    is_answer = job is not None or error is not None or again
    if is_answer:
        people.answer(log, job or "", UNSET if value is None else Typed(value), error=error, again=again)
    questions = people.questions(log)
    if as_json:
        print_json({"questions": questions})
    elif is_answer:
        recorded = f"Recorded. If the run has stopped, go on with: ain resume {shlex.quote(log)}"
        print_lines([recorded, *["Still open:"] * bool(questions), *questions_text(questions)])
    else:
        print_lines(list(questions_text(questions)) or ["no question is open"])
    return Exit.HOLDS


@click.command()
@click.argument("logs", nargs=-1, required=True, type=PATH)
@click.option("--by", multiple=True, metavar="GROUP", help="Sum by agent, task, tenant, op or model.")
@json_option
def ledger(logs: Sequence[str], by: Sequence[str], as_json: bool) -> Exit:
    """What real runs have cost, as CSV or JSON."""
    from ..durable import ledgers

    rows = ledgers.ledger(*logs, by=by)
    if as_json:
        print_json({"rows": rows})
    else:
        click.echo(ledgers.as_csv(rows).encode(), nl=False)
    return Exit.HOLDS


def questions_text(questions: Sequence[Question]) -> Iterator[str]:
    for each in questions:
        why = (
            "asks a person"
            if each.why == "human"
            else f"may or may not have been performed, under the key {each.key}"
        )
        yield f"  {each.job[:12]}  {each.op}({json_text.encode(each.input).decode()}) {why}"
