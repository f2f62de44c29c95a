"""FlowSpec: what a flow says, whether it was written as text or as JSON."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from msgspec import UNSET, Struct, UnsetType, field, to_builtins

from ainet_semantics.files import json_text, shape, writer
from ainet_semantics.files.diagnostics import Diagnostic, Errors, InputError
from ainet_semantics.ir.source import Path, Place, Source
from ainet_semantics.ir.values import Number

FORMAT_VERSION = 1
MAX_CHARACTERS = 2**21
MAX_DEPTH = 64
MAX_DIGITS = 40

Locator: TypeAlias = Callable[[Path], Place]
"""Where a part of a FlowSpec is written. A path to an input always has its index."""


class Budget(NamedTuple):
    usd: Number
    tokens: int
    steps: int


DEFAULT_BUDGET = Budget(usd=1, tokens=100_000, steps=1_000)


class _Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Agent(_Part, frozen=True):
    id: str
    kind: str
    config: dict[str, Any] = field(default_factory=dict)


class Edge(_Part, frozen=True):
    sender: str = field(name="from")
    port: str
    to: str
    protocol: str | UnsetType = UNSET


class Input(_Part, frozen=True):
    to: str
    tag: Any = UNSET  # the checks ask for a string, in the same words for text and for JSON
    payload: Any = field(default_factory=dict)


class _Header(_Part, frozen=True):
    version: int
    name: str = "flow"
    budget: dict[str, Any] | UnsetType = UNSET
    agents: tuple[Agent, ...] = ()
    edges: tuple[Edge, ...] = ()


class FlowSpec(_Header, frozen=True):
    inputs: tuple[Input, ...] = field(name="input", default=())

    @property
    def limits(self) -> Budget:
        return DEFAULT_BUDGET if self.budget is UNSET else Budget(**self.budget)


class _WithOneInput(_Header, frozen=True):
    input: Input | UnsetType = UNSET


def read(source: Source) -> tuple[FlowSpec, Locator]:
    """Raises InputError if the JSON has not the shape of a FlowSpec."""
    errors = Errors(source)
    parsed = json_text.parse(source)
    shape.check_version(parsed, FORMAT_VERSION, errors)
    _check_limits(parsed, (), errors)
    errors.raise_if_any()
    _drop_what_says_nothing(parsed)
    if isinstance(parsed, dict) and isinstance(parsed.get("input"), list):
        return shape.convert(parsed, FlowSpec, errors), source.place
    one = shape.convert(parsed, _WithOneInput, errors)
    inputs = () if one.input is UNSET else (one.input,)
    return (
        FlowSpec(one.version, one.name, one.budget, one.agents, one.edges, inputs),
        lambda path: source.place(("input", *path[2:]) if path[:1] == ("input",) else path),
    )


def write(spec: FlowSpec) -> str:
    written = to_builtins(spec, builtin_types=[Decimal])
    if len(spec.inputs) == 1:
        [written["input"]] = written["input"]
    return writer.layout(written)


def check_size(source: Source) -> None:
    if len(source.text) > MAX_CHARACTERS:
        message = f"the flow is longer than the limit of {MAX_CHARACTERS:,} characters"
        fix = "keep large data outside the flow"
        raise InputError(
            Diagnostic(code="E-LIMIT-01", file=source.name, line=1, column=1, message=message, help=fix)
        )


def is_too_long(number: Number) -> bool:
    if isinstance(number, int):
        return bool(abs(number) >= 10**MAX_DIGITS)
    return max(0, number.adjusted() + 1) + max(0, -int(number.as_tuple().exponent)) > MAX_DIGITS


def _check_limits(data: Any, path: Path, errors: Errors) -> None:
    if isinstance(data, dict | list):
        # A config stands three levels down, and so does a payload in a list of inputs.
        if len(path) >= MAX_DEPTH + 3:
            message = f"this is nested deeper than the limit of {MAX_DEPTH}"
            errors.add([path], "E-LIMIT-02", message, "flatten it, or write the inner part as a string")
            return
        for step, part in data.items() if isinstance(data, dict) else enumerate(data):
            _check_limits(part, (*path, step), errors)
    elif isinstance(data, int | Decimal) and is_too_long(data):
        message = f"written out, this number has more than the limit of {MAX_DIGITS} digits"
        errors.add([path], "E-LIMIT-03", message, "write it as a string")


def _drop_what_says_nothing(parsed: Any) -> None:
    """Notes under `meta`, and the null that many serialisers write for a key that is left out."""
    if not isinstance(parsed, dict):
        return
    parts = [parsed]
    for listed in (parsed.get(key) for key in ("agents", "edges", "input")):
        parts += [
            each for each in (listed if isinstance(listed, list) else [listed]) if isinstance(each, dict)
        ]
    for part in parts:
        part.pop("meta", None)
        for key in ("budget", "input", "config", "protocol"):
            if part.get(key, UNSET) is None:
                del part[key]
