"""Random session types, with their duals and near misses. They share no code with the checker."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..chance import Chance

DATA = ("Nat", "Bool", "Text")
_LABELS = ("a", "b", "c")
_OPPOSITE = {"!": "?", "?": "!", "+": "&", "&": "+"}


class Protocol(NamedTuple):
    """The parts of `!` and `?` are the payload and what follows."""

    form: str  # one of ! ? + & rec var end data
    parts: tuple[Protocol, ...] = ()
    names: tuple[str, ...] = ()  # the labels, the variable, or the type of data

    def __str__(self) -> str:
        match self.form:
            case "!" | "?":
                payload, rest = self.parts
                return f"{self.form}{payload if payload.form == 'data' else f'({payload})'}.{rest}"
            case "+" | "&":
                return f"{self.form}{{{', '.join(map('{}: {}'.format, self.names, self.parts))}}}"
            case "rec":
                return f"rec {self.names[0]}. {self.parts[0]}"
        return self.names[0] if self.names else self.form


END = Protocol("end")


def protocol(chance: Chance, depth: int = 3) -> Protocol:
    """Closed and contractive. Variables shadow one another, and occur in payloads too."""
    return _protocol(chance, depth, (), ())


def _protocol(chance: Chance, depth: int, usable: Sequence[str], unguarded: Sequence[str]) -> Protocol:
    if depth <= 0 or chance.one_in(8):
        variables = [Protocol("var", (), (name,)) for name in usable if name not in unguarded]
        return chance.pick([END, *variables, *variables])
    form = chance.pick(["!", "?", "+", "&", "rec", "!", "?", "rec"])
    if form == "rec":
        name = chance.pick("XY")
        body = _protocol(chance, depth - bool(unguarded), [*usable, name], [*unguarded, name])
        return Protocol(form, (body,), (name,))
    if form in "+&":
        labels = tuple(chance.shuffled(_LABELS)[: chance.pick([2, 1, 2, 3])])
        return Protocol(form, tuple(_protocol(chance, depth - 1, usable, ()) for _ in labels), labels)
    payload = _protocol(chance, depth - 2, usable, ()) if chance.one_in(3) else _data(chance)
    return Protocol(form, (payload, _protocol(chance, depth - 1, usable, ())))


def _data(chance: Chance) -> Protocol:
    return Protocol("data", (), (chance.pick(DATA),))


def dual_of(session: Protocol, bound: Mapping[str, Protocol] | None = None) -> Protocol:
    """A variable in a payload goes on meaning the original type, so payloads are closed first."""
    bound = bound or {}
    if session.form == "rec":
        bound = {**bound, session.names[0]: _substituted(session, bound)}
    parts = [
        _substituted(part, bound) if session.form in "!?" and index == 0 else dual_of(part, bound)
        for index, part in enumerate(session.parts)
    ]
    return Protocol(_OPPOSITE.get(session.form, session.form), tuple(parts), session.names)


def naive_dual_of(session: Protocol) -> Protocol:
    """The textbook's mistake: wrong if a variable occurs in a payload."""
    parts = [
        part if session.form in "!?" and index == 0 else naive_dual_of(part)
        for index, part in enumerate(session.parts)
    ]
    return Protocol(_OPPOSITE.get(session.form, session.form), tuple(parts), session.names)


def unfolded(session: Protocol) -> Protocol:
    """Of a closed type: the same tree, with no `rec` at its root."""
    while session.form == "rec":
        session = _substituted(session.parts[0], {session.names[0]: session})
    return session


def unrolled(chance: Chance, session: Protocol, depth: int = 3) -> Protocol:
    """The same tree, with some loops unfolded and some labels in another order."""
    if depth == 0 or chance.one_in(4):
        return session
    session = unfolded(session)
    parts = [unrolled(chance, part, depth - 1) for part in session.parts]
    if session.form in "+&":
        return Protocol(session.form, tuple(parts[::-1]), session.names[::-1])
    return session._replace(parts=tuple(parts))


def mutated(chance: Chance, session: Protocol) -> Protocol:
    """One part is changed. The tree may yet be the same."""
    part, rebuild = chance.pick(list(_places(session)))
    if part.form == "data":
        return rebuild(Protocol("data", (), (chance.pick([each for each in DATA if each != str(part)]),)))
    changes = [Protocol(chance.pick("!?"), (_data(chance), part))]
    if part.form != "end":
        changes.append(END)
    if part.form in _OPPOSITE:
        changes.append(part._replace(form=_OPPOSITE[part.form]))
    if part.form in "+&":
        changes.append(Protocol(part.form, (*part.parts, END), (*part.names, "d")))
        changes.append(Protocol(part.form, part.parts[1:] or (END,), part.names[1:] or ("d",)))
    return rebuild(chance.pick(changes))


def _places(session: Protocol) -> Iterator[tuple[Protocol, Callable[[Protocol], Protocol]]]:
    """Each part, and how to put another in its place."""
    yield session, lambda other: other
    for index, part in enumerate(session.parts):
        for inner, rebuild in _places(part):

            def outer(other: Protocol, at: int = index, put: Callable[..., Protocol] = rebuild) -> Protocol:
                return session._replace(parts=(*session.parts[:at], put(other), *session.parts[at + 1 :]))

            yield inner, outer


def _substituted(session: Protocol, closed: Mapping[str, Protocol]) -> Protocol:
    if session.form == "var":
        return closed.get(session.names[0], session)
    if session.form == "rec":
        closed = {name: each for name, each in closed.items() if name != session.names[0]}
    return session._replace(parts=tuple(_substituted(part, closed) for part in session.parts))
