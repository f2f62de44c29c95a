"""What is known where an expression stands: the types of its variables, and how the guards before it went."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct, structs

from ainet_semantics.ir.expressions import Expression

from ..types.data import ANY, NEVER, TEXT, Data, Exactly, Record, one_of, options, record


class Context(Struct, frozen=True, eq=False):
    variables: Record
    narrowed: Mapping[str, Data] = {}  # by path
    fact: tuple[Expression, bool, Context] | None = None  # the latest, and the context before it
    impossible: bool = False

    def facts(self) -> Iterator[tuple[Expression, bool]]:
        fact = self.fact
        while fact:
            yield fact[0], fact[1]
            fact = fact[2].fact

    def look_up(self, path: str) -> Data | None:
        """None if a field may be missing."""
        data: Data | None = self.variables
        prefix = ""
        for name in path.split("."):
            prefix += f".{name}" if prefix else name
            data = self.narrowed.get(prefix) or (data and field_of(data, name))
        return data

    def assuming(self, condition: Expression, truth: bool) -> Context:
        if type(condition) is bool:
            return self if condition == truth else structs.replace(self, impossible=True)
        return structs.replace(self._narrow(condition, truth), fact=(condition, truth, self))

    def _narrow(self, condition: Expression, truth: bool) -> Context:
        match condition:
            case {"not": [inner]}:
                return self._narrow(inner, not truth)
            case {"and": parts} | {"or": parts} if truth == ("and" in condition) or len(parts) == 1:
                for part in parts:
                    self = self._narrow(part, truth)
            case {"==": [{"var": path}, str(text)]} | {"==": [str(text), {"var": path}]}:
                return self._narrow_text(path, text, truth)
            case {"!=": [{"var": path}, str(text)]} | {"!=": [str(text), {"var": path}]}:
                return self._narrow_text(path, text, not truth)
        return self

    def _narrow_text(self, path: str, text: str, equal: bool) -> Context:
        """A test on a tag also narrows the records that hold it."""
        data = self.look_up(path)
        if data is None or data == ANY:
            return self
        exactly = Exactly(text)

        def may_pass(data: Data | None) -> bool:
            if equal:
                return data is None or not {exactly, TEXT, ANY}.isdisjoint(options(data))
            return data != exactly

        kept = one_of(option for option in options(data) if may_pass(option))
        narrowed = {**self.narrowed, path: exactly if equal and kept != NEVER else kept}
        holder, _, name = path.rpartition(".")
        if holder and (records := self.look_up(holder)):
            narrowed[holder] = one_of(each for each in options(records) if may_pass(field_of(each, name)))
        while "." in holder:  # so that a record that is passed on whole keeps what is known of its parts
            inner, (holder, _, name) = narrowed[holder], holder.rpartition(".")
            if not isinstance(whole := self.look_up(holder), Record):
                break
            narrowed[holder] = record(whole.fields | {name: inner})
        return structs.replace(self, narrowed=narrowed, impossible=self.impossible or kept == NEVER)


def field_of(data: Data, name: str) -> Data | None:
    if data == ANY:
        return ANY
    found = [each.fields.get(name) if isinstance(each, Record) else None for each in options(data)]
    present = [each for each in found if each]
    return one_of(present) if len(present) == len(found) else None
