"""The trace format, and reading it."""

from __future__ import annotations

import os
import re
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from msgspec import UNSET, Struct, UnsetType

from ainet_semantics.explorer.identity import outcome_key
from ainet_semantics.files import disk, json_text, shape
from ainet_semantics.files.diagnostics import Errors, did_you_mean, listing, quote
from ainet_semantics.ir import document
from ainet_semantics.ir.costs import Cost, is_amount
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path, Source
from ainet_semantics.oracle.transition import RuleId

from ...arguments import usage_error
from ..final_nets import StatedStatus, final_net

VERSION = 1
TraceLike: TypeAlias = disk.FilePath | dict[str, Any] | list[Any]

_RULES: tuple[str, ...] = get_args(RuleId)
_LABELS = tuple(dict.fromkeys(rule.partition("/")[0] for rule in _RULES))
_NAME = re.compile("[0-9a-f]{16}")
_SMALLEST = 'the smallest is {"format": "ainet-trace", "version": 1, "steps": []}'


class _Object(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    meta: Any = UNSET


class StatedAnswer(_Object, frozen=True):
    ok: Any = UNSET
    error: Any = UNSET
    performed: bool | UnsetType = UNSET
    cost: document.Price | UnsetType = UNSET

    @property
    def amounts(self) -> Cost | None:
        return Cost(self.cost.usd, self.cost.tokens, self.cost.latency) if self.cost else None


class StatedStep(_Object, frozen=True):
    """What is left out may be anything."""

    label: str | UnsetType = UNSET
    rule: str | UnsetType = UNSET
    agents: tuple[str, ...] = ()
    cells: tuple[Any, ...] = ()  # causal names, or null
    data: tuple[dict[str, Any], ...] = ()
    choice: int | UnsetType = UNSET
    job: str | UnsetType = UNSET
    answer: StatedAnswer | UnsetType = UNSET
    node: str | UnsetType = UNSET
    wire: str | UnsetType = UNSET
    seq: int | UnsetType = UNSET
    epoch: int | UnsetType = UNSET
    text: str = ""
    incidental: bool = False

    @property
    def family(self) -> str:
        """Its label, whether it states that or its rule."""
        return str(self.label or self.rule).partition("/")[0]


class _File(_Object, frozen=True):
    format: Literal["ainet-trace"]
    version: int
    steps: tuple[StatedStep, ...]
    status: StatedStatus | UnsetType = UNSET
    interactions: int | UnsetType = UNSET
    net: document.Net | UnsetType = UNSET


class _Exploration(Struct):
    counterexample: tuple[StatedStep, ...]


class StatedTrace(NamedTuple):
    steps: tuple[StatedStep, ...]
    status: str | None = None
    interactions: int | None = None
    shape: bytes | None = None  # of its last net


def read_trace(trace: TraceLike, program: Program) -> StatedTrace:
    """Raises InputError."""
    if isinstance(trace, str | os.PathLike):
        source = disk.read(trace)
    elif isinstance(trace, dict | list):
        source = Source("<trace>", json_text.from_python(trace))
    else:
        raise usage_error(f"cannot read a {type(trace).__name__} as a trace", "give a path, a dict or a list")
    errors = Errors(source)
    parsed = json_text.parse(source) if source.text.strip() else None
    path: Path = ()
    if isinstance(parsed, list):
        stated = StatedTrace(shape.convert(_without_nulls(parsed), tuple[StatedStep, ...], errors))
    elif not isinstance(parsed, dict) or parsed.keys().isdisjoint(["steps", "counterexample"]):
        is_exploration = isinstance(parsed, dict) and "verdict" in parsed
        message = "this exploration has no counterexample" if is_exploration else "this is not a trace"
        errors.add([()], "E-CONFORM-02", message, _SMALLEST)
        errors.raise_if_any()
    elif "steps" in parsed:
        path, stated = ("steps",), _whole(parsed, program, errors)
    else:
        path, part = ("counterexample",), {"counterexample": _without_nulls(parsed["counterexample"])}
        stated = StatedTrace(shape.convert(part, _Exploration, errors).counterexample)
    for index, step in enumerate(stated.steps):
        _check_step(step, (*path, index), errors)
    errors.raise_if_any()
    return stated


def _whole(parsed: dict[str, Any], program: Program, errors: Errors) -> StatedTrace:
    shape.check_version(parsed, VERSION, errors)
    file = shape.convert(parsed | {"steps": _without_nulls(parsed["steps"])}, _File, errors)
    return StatedTrace(
        file.steps,
        file.status or None,
        None if file.interactions is UNSET else file.interactions,
        None if file.net is UNSET else outcome_key(final_net(program, file.net, errors)),
    )


def _without_nulls(steps: Any) -> Any:
    """Many libraries write null for a key that has no value."""
    if not (isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
        return steps
    return [{key: part for key, part in step.items() if part is not None} for step in steps]


def _check_step(step: StatedStep, path: Path, errors: Errors) -> None:
    def refuse(where: Path, message: str, fix: str) -> None:
        errors.add([(*path, *where)], "E-CONFORM-02", message, fix)

    if step.label is step.rule is UNSET:
        refuse((), "this step has no `label` and no `rule`", 'give one, such as "label": "STEP"')
    for key, given, known in (("label", step.label, _LABELS), ("rule", step.rule, _RULES)):
        if given is not UNSET and given not in known:
            fix = did_you_mean(given, known, f"write one of {listing(known)}")
            refuse((key,), f"there is no {key} {quote(given)}", fix)
    if step.rule in _RULES and step.label in _LABELS and str(step.rule).partition("/")[0] != step.label:
        refuse(("label",), "this is not the label of the step's rule", "leave out one of them")
    names: dict[Path, Any] = {("cells", at): name for at, name in enumerate(step.cells) if name is not None}
    for where, name in (names | ({} if step.wire is UNSET else {("wire",): step.wire})).items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            fix = "write 16 hex digits in lower case, or leave it out; in `cells`, null stands for any"
            refuse(where, "this is not a causal name", fix)
    if answer := step.answer:
        if (answer.ok is UNSET) == (answer.error is UNSET):
            refuse(("answer",), "an answer has exactly one of `ok` and `error`", 'write it as {"ok": 1}')
        if not all(map(is_amount, answer.amounts or ())):
            refuse(("answer", "cost"), "this cost is not an amount", "write numbers of at least 0")
