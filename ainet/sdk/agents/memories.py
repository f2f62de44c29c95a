"""What a log knows of agents that are under way.

Each step is told only the latest answer, and which step came before. So an instance's past is a chain of
steps, which is read from the end of the log, and no further back than it goes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeAlias

from ainet_impl.runtime.plain import to_plain
from ainet_impl.runtime.records import Batch, History
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.values import from_json

# An agent's step effect; the `job` of a step of it; and the `op` and `digest` of the call that it asked for.
Memory: TypeAlias = dict[str, str]
STEP = "step of"  # no field of an SDK type has such a name


class Past(NamedTuple):
    given: Any
    calls: list[tuple[Memory, dict[str, Any]]]  # each with what was heard of it


class Memories:
    def __init__(self, history: History) -> None:
        self._history = history
        self._unread = history.count  # batches
        self._inputs: dict[str, Any] = {}  # by job
        self._taken_up: set[str] = set()  # the jobs of the steps whose next step has ended

    def waiting(self, ops: Collection[str]) -> list[Memory]:
        """Of these step effects, those that the net held at the checkpoint, or got since, and still needs."""
        checkpoint, recent = self._history.checkpoint, self._history.recent
        held = [value for _, value in checkpoint.snapshot.values] if checkpoint else []
        held += [to_plain(call.value) for batch in recent for call in _calls(batch) if call.op in ops]
        held += [answer.value for batch in recent for answer in batch.answers]
        found = {memory["job"]: memory for value in held for memory in _within(value) if memory[STEP] in ops}
        return [
            memory for job, memory in found.items() if self._read_back_to(job) and job not in self._taken_up
        ]

    def before(self, memory: Memory) -> Past:
        """All that an instance had heard when it asked for this call."""
        calls = []
        while "given" not in (step := self._input_of(memory["job"])):
            memory = step["memory"]
            calls.append((memory, step["heard"]))
        return Past(step["given"], calls[::-1])

    def _input_of(self, job: str) -> Any:
        self._read_back_to(job)
        return to_plain(from_json(self._inputs[job]))

    def _read_back_to(self, job: str) -> bool:
        """False if the log has no such call."""
        while job not in self._inputs and self._unread:
            self._unread -= 1
            batch = self._history.batch(self._unread)
            self._inputs |= {intent.job: intent.input for intent in batch.intents}
            self._taken_up |= {
                each["job"] for call in _calls(batch) for each in _within(to_plain(call.input))
            }
        return job in self._inputs


def _calls(batch: Batch) -> Iterator[Call]:
    return (each for each in batch.entries if isinstance(each, Call))


def _within(value: Any) -> Iterator[Memory]:
    """By itself, or as the field of a move or of a step's input."""
    for each in (value, value.get("memory")) if isinstance(value, dict) else ():
        if isinstance(each, dict) and all(isinstance(each.get(key), str) for key in (STEP, "job")):
            yield each
