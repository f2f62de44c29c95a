"""From written types to their meaning, given the names that a program defines."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir.agents import BUILT_IN_NAMES, CANCEL, CANCELLED, ERROR, RESULT

from ..notation.syntax import MAX_DEPTH, SESSION_FORMS, Written
from .data import ANY, BASIC, TEXT, Data, Exactly, ListOf, exceeds, one_of, record, result_of
from .sessions import END, NEXT, UNTYPED, Shape, Type, step

MAX_PARTS = 10_000
_SIGNALS = {CANCEL.name: record({}), CANCELLED.name: record({}), ERROR.name: record({"reason": TEXT})}
_CALLED_HERE = {
    **dict.fromkeys(["string", "str"], "Text"),
    **dict.fromkeys(["number", "double", "decimal"], "Float"),
    **dict.fromkeys(["array", "vec"], "List"),
    **dict.fromkeys(["none", "void", "null"], "Unit"),
}
_ARGUMENT_COUNTS = {"List": 1, "Result": 2, "OneOf": None, "Message": None}
BUILT_IN_TYPES = frozenset([*BASIC, *_SIGNALS, *_ARGUMENT_COUNTS])


def cell_of(type_name: str) -> str:
    """The agent that carries a named type of data."""
    return type_name + "'" * (type_name in BUILT_IN_NAMES)


class IllFormed(NamedTuple):
    written: Written
    message: str
    help: str


class Definitions:
    """An ill-formed type is noted in `errors`, and then stands for one that is not checked."""

    def __init__(
        self,
        types: Mapping[str, Written],
        outputs: Mapping[str, Written | None],
        agents: Collection[str],
        *,
        any_payload: bool = False,
    ) -> None:
        """`outputs` has the output type of each op. With `any_payload`, payloads need no definition."""
        self.errors: list[IllFormed] = []
        self._types, self._outputs, self._agents, self._any_payload = types, outputs, agents, any_payload
        self._data: dict[Written, Data] = {}
        self._being_read: dict[Written, None] = {}
        self._sessions_due: list[tuple[Written, Type]] = []
        self._new_aliases: list[Shape] = []
        self._named = {name: self._alias(written, name) for name, written in types.items()}
        for name, written in types.items():
            if self.is_data(written):
                meaning = Type(Shape("value", cell_of(name), data=self.data(written)))
            else:
                meaning = self._meaning(written, {})
            self._named[name].shape.parts[NEXT] = meaning
        self._finish()

    def port(self, written: Written) -> Type:
        """The type of a port: it says what the port does first."""
        if written.form in ("send", "receive") and str(written)[1:] == "Message":
            return step("send" if written.form == "send" else "receive", UNTYPED)
        errors_before = len(self.errors)
        port = self._session(written, {})
        self._finish()
        return port if len(self.errors) == errors_before else UNTYPED

    def payload(self, written: Written) -> Type:
        """What may follow `!` or `?`."""
        if written.form == "name" and written.name == "Message":
            return UNTYPED
        payload = self._meaning(written, {})
        self._finish()
        return payload

    def is_data(self, written: Written) -> bool:
        """Is it the type of a value that travels in one kind of cell?"""
        for _ in range(MAX_DEPTH):
            if written.form != "name" or written.name not in self._types:
                break
            written = self._types[written.name]
        if written.form == "name":
            return written.name in BASIC
        is_container = written.form == "applied" and written.name in ("List", "OneOf")
        return is_container or written.form in ("record", "text", "response")

    def data(self, written: Written) -> Data:
        """The type of a field."""
        if written in self._being_read:
            fix = "write it with variants, as in `Nil | Cons { head: Int, tail: Ints }`: those are cells"
            return self._refuse_data(written, "a type of data cannot contain itself", fix)
        if written not in self._data:
            self._being_read[written] = None
            too_deep = len(self._being_read) > 2 * MAX_DEPTH
            data = ANY if too_deep else self._read_data(written)
            del self._being_read[written]
            if too_deep or exceeds(data, size=MAX_PARTS, depth=MAX_DEPTH):
                message = f"this type has more than {MAX_PARTS:,} parts, or more than {MAX_DEPTH} levels"
                data = self._refuse_data(written, message, "write `Any` for parts that no rule looks at")
            self._data[written] = data
        return self._data[written]

    def _read_data(self, written: Written) -> Data:
        name = written.name
        match written.form:
            case "name" if name in BASIC:
                return BASIC[name]
            case "name" if name in self._types:
                return self.data(self._types[name])
            case "name" if self._any_payload:
                return record({f"<{name}>": ANY})
            case "name" if name not in (*self._agents, *self._outputs, *BUILT_IN_TYPES):
                self._unknown(written)
                return ANY
            case "response":
                if name not in self._outputs:
                    fix = did_you_mean(name, self._outputs, "declare the effect")
                    return self._refuse_data(written, f"there is no effect {quote(name)}", fix)
                output = self._outputs[name]
                return self.data(output) if output else ANY
            case "text":
                return Exactly(name)
            case "record":
                return record(dict(zip(written.labels, map(self.data, written.parts), strict=True)))
            case "applied" if name != "Message":
                if not self._takes_arguments(written):
                    return ANY
                parts = list(map(self.data, written.parts))
                return (
                    ListOf(*parts)
                    if name == "List"
                    else result_of(*parts)
                    if name == "Result"
                    else one_of(parts)
                )
        message = f"{quote(str(written))} is not data, so a value cannot hold it"
        return self._refuse_data(written, message, "pass it on a port of its own")

    def _session(self, written: Written, bound: Mapping[str, Type]) -> Type:
        if written.form == "name" and self._any_payload and written.name not in bound:
            self._refuse(
                written, f"{quote(written.name)} is not bound", f"bind it: `rec {written.name}. ...`"
            )
            return UNTYPED
        session = self._meaning(written, bound)
        self._sessions_due.append((written, session))  # a name may not have its meaning yet
        return session

    def _meaning(self, written: Written, bound: Mapping[str, Type]) -> Type:
        parts = written.parts
        match written.form:
            case "name":
                return bound.get(written.name) or self._name(written)
            case "end":
                return END
            case "send" | "receive" as kind:
                payload = self._meaning(parts[0], bound)
                if payload.shape.kind == "capability" and parts[1].form != "end":
                    self._refuse(parts[1], f"nothing can follow {quote(str(parts[0]))}", "end the type there")
                return step(kind, payload, self._session(parts[1], bound))
            case "choose" | "offer" as kind:
                if not parts:
                    self._refuse(written, "there is nothing to choose from", "add a branch, or write `end`")
                branches = [self._session(part, bound) for part in parts]
                return Type(Shape(kind, parts=dict(zip(written.labels, branches, strict=True))))
            case "rec":
                variable = self._alias(written)
                variable.shape.parts[NEXT] = self._session(parts[0], {**bound, written.name: variable})
                return variable
            case "dual":
                return self._session(parts[0], bound).dual
            case "tuple" | "function" as kind:
                labels = (
                    [f"x{n + 1}" for n in range(len(parts))] if kind == "tuple" else ["argument", "result"]
                )
                meanings = [self._meaning(part, bound) for part in parts]
                return Type(Shape(kind, parts=dict(zip(labels, meanings, strict=True))))
            case "applied" if written.name in ("Message", "Result"):
                return self._either(written, bound) if self._takes_arguments(written) else UNTYPED
        return _value(RESULT.name, {"value": self.data(written)}, written)

    def _name(self, written: Written) -> Type:
        name = written.name
        if name in BASIC:
            return _value(RESULT.name, {"value": BASIC[name]}, written)
        if name in _SIGNALS:
            return Type(Shape("value", name, data=_SIGNALS[name]))
        if name in self._named:
            return self._named[name]
        if name in self._outputs:
            return Type(Shape("capability", name))
        if name in self._agents or (self._any_payload and name not in BUILT_IN_TYPES):
            return Type(Shape("cell", name))
        if name == "Message":
            fix = "say which: `Message<A, B>`"
            self._refuse(written, "`Message` alone can only be the whole type of a port", fix)
        else:
            self._unknown(written)
        return UNTYPED

    def _either(self, written: Written, bound: Mapping[str, Type]) -> Type:
        if written.name == "Result":
            value, reason = map(self.data, written.parts)
            options = [_value(RESULT.name, {"value": value}), _value(ERROR.name, {"reason": reason})]
        else:
            options = [self._meaning(part, bound) for part in written.parts]
            for part, option in zip(written.parts, options, strict=True):
                if part.form in SESSION_FORMS or option.shape.kind in ("capability", "function"):
                    self._refuse(part, f"{quote(str(part))} is not a message", "give it a port of its own")
        return Type(Shape("either", parts={str(n): each for n, each in enumerate(options)}, written=written))

    def _takes_arguments(self, written: Written) -> bool:
        count = _ARGUMENT_COUNTS.get(written.name, 0)
        if count == 0 or count not in (None, len(written.parts)):
            message = (
                f"{quote(written.name)} takes {count or 'no'} type{'s' * (count != 1)} in angle brackets"
            )
            self._refuse(written, message, "the forms are `List<T>`, `Result<T, E>` and `Message<A, B, ...>`")
            return False
        return True

    def _alias(self, written: Written, name: str = "") -> Type:
        self._new_aliases.append(Shape("alias", name, written=written))
        return Type(self._new_aliases[-1])

    def _finish(self) -> None:
        """Point every alias straight at what it stands for; refuse one that stands only for itself."""
        for alias in self._new_aliases:
            chain: dict[Shape, None] = {}
            while alias.kind == "alias" and alias not in chain:
                chain[alias] = None
                alias = alias.parts[NEXT].shape
            if alias in chain:
                assert alias.written
                fix = "send or receive something before it recurs"
                self._refuse(alias.written, "this type is defined only by itself", fix)
                alias.parts[NEXT] = UNTYPED
            for link in reversed(chain):
                link.parts[NEXT] = link.parts[NEXT].unfolded
        had_errors = bool(self.errors)
        for written, session in self._sessions_due:
            if not session.is_session and not (had_errors and session.kind == "untyped"):
                fix = f"write `!{written}` to send it, or `?{written}` to receive it"
                self._refuse(written, f"{quote(str(written))} has no direction", fix)
        self._new_aliases.clear()
        self._sessions_due.clear()

    def _unknown(self, written: Written) -> None:
        if written.name in _ARGUMENT_COUNTS:
            self._takes_arguments(written)
        else:
            known = [*sorted(BUILT_IN_TYPES), *self._types, *self._outputs]
            fix = did_you_mean(written.name, known, f"define it, or use one of {listing(BASIC)}")
            if own := _CALLED_HERE.get(written.name.lower()):
                fix = f"did you mean {quote(own)}?"
            self._refuse(written, f"unknown type {quote(written.name)}", fix)

    def _refuse(self, written: Written, message: str, fix: str) -> None:
        self.errors.append(IllFormed(written, message, fix))

    def _refuse_data(self, written: Written, message: str, fix: str) -> Data:
        self._refuse(written, message, fix)
        return ANY


def _value(agent: str, fields: Mapping[str, Data], written: Written | None = None) -> Type:
    return Type(Shape("value", agent, data=record(fields), written=written))
