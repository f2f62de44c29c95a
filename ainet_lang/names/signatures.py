"""What may stand in the brackets after a name, and which argument is which."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir.agents import RESULT
from ainet_semantics.ir.source import Place
from ainet_types.notation.syntax import Written
from ainet_types.types.messages import Constructor, gives
from ainet_types.types.sessions import Type

from ..errors import refusal
from ..syntax.tree import AgentDeclaration, Argument, Term


class Member(NamedTuple):
    name: str
    place: Place
    is_port: bool
    written: Written | None = None


@dataclass(eq=False)
class Signature:
    """An agent of the net.json: a declared one, one of its states, or a variant that is a cell."""

    name: str
    place: Place
    members: Sequence[Member]
    declared: Mapping[str, Type] = field(default_factory=dict)  # the types of its ports
    declaration: AgentDeclaration | None = None
    is_variant: bool = False  # so its principal port is never written
    state_fields: Sequence[Member] = ()
    machine: Machine | None = None
    listens_to: Type | None = None  # the messages that its rules name
    settled: Mapping[str, Type] | None = None  # the types of its ports in this state
    is_terminal: bool = False

    @property
    def types(self) -> Mapping[str, Type]:
        return self.declared if self.settled is None else self.settled

    @cached_property
    def ports(self) -> tuple[str, ...]:
        written = tuple(member.name for member in self.members if member.is_port)
        return ("p'" if "p" in written else "p", *written) if self.is_variant else written

    @cached_property
    def fields(self) -> Sequence[Member]:
        return [member for member in (*self.members, *self.state_fields) if not member.is_port]

    @cached_property
    def outputs(self) -> Sequence[str]:
        return [port for port in self.ports[1:] if port in self.declared and gives(self.declared[port])]

    def match(
        self, arguments: Sequence[Argument], place: Place, *, all_fields: bool = True
    ) -> dict[str, Term]:
        """An agent may leave out one port, which is then its result."""
        names = [member.name for member in self.members]
        optional = [] if all_fields else [member.name for member in self.fields]
        if not self.is_variant and len(self.ports) > 1 and len(arguments) == len(names) - 1:
            labels = {label.name for label, _ in arguments if label}
            unnamed = [port for port in (*self.ports[1:], *self.outputs) if port not in labels]
            if unnamed:
                names.remove(unnamed[-1])
        return match(self.name, names, arguments, place, optional)


@dataclass(eq=False)
class Machine:
    """An agent with states. It starts in the first."""

    name: str
    states: dict[str, Signature] = field(default_factory=dict)

    @property
    def start(self) -> Signature:
        return next(iter(self.states.values()))


class Carrier(NamedTuple):
    """The agent in whose cell a value travels: whole in the field `value`, or a record field by field."""

    agent: str
    fields: tuple[str, ...] = ("value",)
    is_whole: bool = True
    type: str = ""  # the named type, if it carries one


PLAIN = Carrier(RESULT.name)


class Traffic(NamedTuple):
    """What may cross a port next, either way. All is empty if its type is not known."""

    messages: Mapping[str, Constructor] = {}  # by agent, without the `+` of a session that goes on
    carriers: Mapping[str, Carrier] = {}  # those that carry data, and are no failures

    @property
    def first(self) -> Constructor | None:
        return next(iter(self.messages.values()), None)

    @property
    def only_carrier(self) -> Carrier | None:
        return next(iter(self.carriers.values())) if len(self.carriers) == 1 else None


class DataConstructor(NamedTuple):
    """A named type of data, or one of its variants."""

    name: str
    carrier: Carrier
    fields: tuple[str, ...] | None  # None if it is no record
    tag: str | None = None

    def takes_whole(self, arguments: Sequence[Argument], braces: bool) -> bool:
        """In `Task(t)`, `t` is the whole task. A variant's arguments are always its fields."""
        return self.tag is None and not braces and len(arguments) == 1 and arguments[0].label is None


def match(
    owner: str,
    names: Sequence[str],
    arguments: Sequence[Argument],
    place: Place,
    optional: Collection[str] = (),
) -> dict[str, Term]:
    """Labelled arguments go by name; the others fill what is left, in order."""
    given: dict[str, Term] = {}
    known = set(names)
    for label, term in arguments:
        if label and label.name not in known:
            fix = did_you_mean(label.name, names, f"it has {listing(names)}")
            raise refusal(label.place, "E-CELL-03", f"{quote(owner)} has no {quote(label.name)}", fix)
        if label and given.setdefault(label.name, term) is not term:
            raise refusal(label.place, "E-NAME-01", f"{quote(label.name)} is given twice", "keep one")
    left = [name for name in names if name not in given]
    unlabelled = [term for label, term in arguments if label is None]
    missing = [name for name in left[len(unlabelled) :] if name not in optional]
    if missing or len(unlabelled) > len(left):
        message = f"this {quote(owner)} " + (
            f"lacks {listing(missing)}" if missing else "has too many arguments"
        )
        form = f"{owner}({', '.join(names[:12])})" if names else owner
        raise refusal(place, "E-CELL-02", message, f"write `{form}`")
    given.update(zip(left, unlabelled, strict=False))
    return {name: given[name] for name in names if name in given}
