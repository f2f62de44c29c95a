"""What a run of a flow ends with, and what all its schedules do."""

from __future__ import annotations

import hashlib
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from ainet_impl.runtime.plain import to_plain
from ainet_lang.mailboxes.streams import BUDGET_EXCEEDED, STATUS
from ainet_semantics.explorer.results import Exploration
from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import Diagnostic
from ainet_semantics.ir import document, terms
from ainet_semantics.ir.values import Number

Event: TypeAlias = dict[str, Any]
Outputs: TypeAlias = dict[str, list[dict[str, Any]]]
"""For each port without an edge, the messages sent on it, in order: each a `tag` and a `payload`."""


class Failure(Struct, frozen=True):
    error: str  # BudgetExceeded or ProtocolViolation
    agent: str | None
    message: str

    @property
    def code(self) -> str:
        return "E-BUDGET-EXCEEDED" if self.error == BUDGET_EXCEEDED else "E-PROTOCOL"


class FlowRun(Struct, frozen=True, kw_only=True):
    """The end of the fixed schedule."""

    outputs: Outputs
    steps: int  # messages taken from mailboxes
    effects: int
    tokens: int
    usd: Number
    state_hash: str
    failure: Failure | None
    events: tuple[Event, ...]
    diagnostics: tuple[Diagnostic, ...] = ()  # the flow's warnings, and then its failure

    @property
    def status(self) -> Literal["done", "failed"]:
        return "failed" if self.failure else "done"


class Schedules(Struct, frozen=True, kw_only=True):
    """What a search of all the schedules of a flow has found."""

    exploration: Exploration
    schedule_dependent: bool | None  # None if a run fails, or the search ended too soon to tell
    outputs: tuple[Outputs, ...]  # of runs that finish; distinct, and the fixed schedule's first
    failures: tuple[Failure, ...]
    diagnostics: tuple[Diagnostic, ...]


def digest(data: Any) -> str:
    return hashlib.sha256(json_text.encode(data, sort_keys=True)).hexdigest()


def outputs_of(net: document.Net) -> Outputs:
    """A port on which nothing has been sent is left out."""
    cells = terms.cells_by_principal_wire(net)
    outputs: Outputs = {}
    for port in net.free:
        wire = port
        while wire in cells and cells[wire].agent == "Output":
            outputs.setdefault(port, []).append(
                {key: to_plain(part) for key, part in cells[wire].data.items()}
            )
            wire = cells[wire].ports[1]
    return outputs


def failure_of(net: document.Net) -> Failure | None:
    status = terms.cells_by_principal_wire(net).get(STATUS)
    return Failure(**to_plain(status.data["reason"])) if status and status.agent == "Failed" else None
