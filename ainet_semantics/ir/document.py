"""The shape of `net.json`. The loader, the writer and the JSON Schema all come from these classes."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType, field

FORMAT_VERSION = 1
INPUT_PREFIX = "input_"  # in the op that asks for an input of a flow

_Expression: TypeAlias = Annotated[Any, Meta(extra_json_schema={"$ref": "#/$defs/Expression"})]
_Amount: TypeAlias = Annotated[Any, Meta(extra_json_schema={"type": "number", "minimum": 0})]


class _Object(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    meta: Any = UNSET


class Budget(_Object, frozen=True):
    """The most that calls may cost, with `wall` in seconds; or, in so many words, no limit."""

    usd: _Amount = UNSET
    tokens: _Amount = UNSET
    wall: _Amount = UNSET
    interactions: _Amount = UNSET
    unbounded: bool = False
    enforced: bool = True  # or else no call is denied, and exploring says whether the limits are kept


BUDGET_LIMITS = ("usd", "tokens", "wall", "interactions")


class Agent(_Object, frozen=True):
    """A kind of cell. Its first port is principal."""

    ports: tuple[str, ...]
    data: tuple[str, ...] = ()
    idle: bool = False
    port_types: dict[str, str] = field(default_factory=dict)
    data_types: dict[str, str] = field(default_factory=dict)
    effects: tuple[str, ...] | UnsetType = UNSET
    budget: Budget | UnsetType = UNSET


class Price(_Object, frozen=True):
    """What a call costs, with `latency` in seconds. The expressions may read `input`."""

    usd: _Expression = 0
    tokens: _Expression = 0
    latency: _Expression = 0


class Outcome(_Object, frozen=True):
    """One way in which a call may go: `ok`, `error`, or `hang`. An expression may read `input`."""

    ok: _Expression = UNSET
    error: _Expression = UNSET
    hang: bool = False
    performed: bool = False  # an error that only the reply has met
    cost: Price | UnsetType = UNSET


class Effect(_Object, frozen=True):
    """An operation that a capability can perform."""

    input: str | UnsetType = UNSET
    output: str | UnsetType = UNSET
    outcomes: tuple[Outcome, ...] = ()
    cost: Price | UnsetType = UNSET  # at most
    idempotent: bool = False
    undoes: str | UnsetType = UNSET
    kind: Literal["call", "timer", "clock", "input"] = "call"
    optional: bool = False  # an input that a run need not be given: its first outcome is its default
    partial: bool = False  # its outcomes leave out a value that is tested for, so exploring cannot say `ok`


class Cell(_Object, frozen=True):
    """A cell: a wire name for each port and an expression for each field."""

    agent: str
    ports: tuple[str, ...]
    data: dict[str, _Expression] = field(default_factory=dict)
    at: str | UnsetType = UNSET


class Pattern(_Object, frozen=True):
    """One side of a rule: an agent, names for its auxiliary wires, and a name for its data."""

    agent: str
    aux: tuple[str, ...] = ()
    variable: str | UnsetType = field(name="as", default=UNSET)


class Case(_Object, frozen=True):
    """What replaces the pair, if this is the first case whose `when` is true."""

    when: _Expression = True
    cells: tuple[Cell, ...] = ()
    links: tuple[tuple[str, str], ...] = ()


class Rule(_Object, frozen=True):
    """The one rule for an unordered pair of agents."""

    left: Pattern
    right: Pattern
    cases: tuple[Case, ...] = ()
    implicit: bool = False  # a compiler added it, so it is no news that it never fires


class Net(_Object, frozen=True):
    """A net. Every wire name occurs exactly twice; an entry in `free` counts as once."""

    free: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    port_types: dict[str, str] = field(default_factory=dict)
    budget: Budget | UnsetType = UNSET
    cells: tuple[Cell, ...] = ()
    links: tuple[tuple[str, str], ...] = ()


class Document(_Object, frozen=True, kw_only=True):
    """An Agent Interaction Net with its agents, effects and rules."""

    schema: Any = field(name="$schema", default=UNSET)
    version: int
    service: bool = False
    types: dict[str, str] | UnsetType = UNSET
    agents: dict[str, Agent] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    net: Net
    properties: dict[str, str] = field(default_factory=dict)
