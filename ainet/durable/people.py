"""What a run asks of people: the calls of a human handler, and calls that a crash has left in doubt."""

from __future__ import annotations

import os
from typing import Any, Literal

from msgspec import UNSET, Struct

from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.performing import now
from ainet_impl.runtime.plain import from_plain
from ainet_impl.runtime.records import Answer, History, Intent, latest_intents, settled_jobs
from ainet_semantics.files.diagnostics import quote
from ainet_semantics.files.disk import FilePath

from ..arguments import require_text, usage_error
from . import changes
from .binding import output_value


class Question(Struct, frozen=True):
    job: str
    op: str
    input: Any
    key: str  # under which a call in doubt was sent
    why: Literal["human", "in doubt"]


def questions(log: FilePath) -> tuple[Question, ...]:
    with Journal(os.fspath(log)) as journal:
        return open_questions(journal)


def answer(
    log: FilePath, job: str, value: Any = UNSET, *, error: str | None = None, again: bool = False
) -> None:
    """Give a value, or an `error`; or have a call in doubt made `again`.

    `job` may be the start of an id, or the name of an effect for which just one question is open.
    """
    if (value is not UNSET) + (error is not None) + again != 1:
        fix = "after the question's id or effect, give a value, or --error REASON, or --again"
        raise usage_error("there must be one answer", fix)
    with Journal(os.fspath(log)) as journal:
        history = journal.read()
        program = changes.recorded(journal.path, history.header)
        unanswered = _unanswered(journal, history)
        meant = [each for each in unanswered if job == each.op or (job and each.job.startswith(job))]
        if len(meant) != 1:
            raise usage_error(
                f"{len(meant) or 'no'} open questions have the id or effect {quote(job)}",
                "`ain answer LOG` lists them",
            )
        [intent] = meant
        if again and intent.human:
            raise usage_error("only a call in doubt can be made again", "give a value, or --error REASON")
        given = Answer(intent.job, "again", retries=intent.retries, at=now())
        if error is not None:
            require_text(error=error)
            given.end, given.value, given.performed = "error", from_plain(error), not intent.human
        elif not again:
            given.end, given.value = "ok", output_value(program, intent.op, value, "the answer")
        if not journal.add_answer(given):
            raise usage_error(
                "someone else has just answered this", "`ain answer LOG` lists what is still open"
            )


def open_questions(journal: Journal) -> tuple[Question, ...]:
    return tuple(map(as_question, _unanswered(journal, journal.read())))


def as_question(intent: Intent) -> Question:
    return Question(intent.job, intent.op, intent.input, intent.key, "human" if intent.human else "in doubt")


def _unanswered(journal: Journal, history: History) -> list[Intent]:
    ended = settled_jobs(history.recent)
    answered = {(each.job, each.retries) for each in journal.answers()}
    doubted = {(job, retries) for batch in history.recent for job, retries in batch.doubts}
    return [
        each
        for each in latest_intents(history.recent).values()
        if each.job not in ended
        and (each.job, each.retries) not in answered
        and (each.human or (each.job, each.retries) in doubted)
    ]
