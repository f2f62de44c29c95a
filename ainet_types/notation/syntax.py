"""A type as it was written."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

from ainet_semantics.ir.source import Place
from ainet_semantics.ir.values import to_json

Form: TypeAlias = Literal[
    "name",  # Text, Task, X
    "applied",  # List<T>
    "response",  # LLM.Response
    "text",  # "red"
    "record",
    "tuple",
    "function",
    "end",
    "send",  # its parts are the payload and what follows
    "receive",
    "choose",
    "offer",
    "rec",
    "dual",
]

MAX_DEPTH = 100
SIGNS = {"send": "!", "receive": "?", "choose": "+", "offer": "&"}
SESSION_FORMS = frozenset(["end", *SIGNS, "rec", "dual"])


class Written(Struct, frozen=True, eq=False):
    form: Form
    place: Place
    name: str = ""
    parts: tuple[Written, ...] = ()
    labels: tuple[str, ...] = ()  # one for each part of a record, a choice or an offer
    depth: int = 1

    def __str__(self) -> str:
        """Text that parses as the same type."""
        parts = [str(part) for part in self.parts]
        labelled = ", ".join(f"{label}: {part}" for label, part in zip(self.labels, parts, strict=False))
        match self.form:
            case "name":
                return self.name
            case "applied":
                return f"{self.name}<{', '.join(parts)}>"
            case "response":
                return f"{self.name}.Response"
            case "text":
                return to_json(self.name)
            case "record":
                return f"{{{labelled}}}"
            case "tuple":
                return f"({', '.join(parts)})"
            case "function":
                return f"({self._operand(parts[0])} -> {parts[1]})"
            case "end":
                return "end"
            case "send" | "receive":
                rest = "" if self.parts[1].form == "end" else f".{self._follower(parts[1])}"
                return SIGNS[self.form] + self._operand(parts[0]) + rest
            case "choose" | "offer":
                return f"{SIGNS[self.form]}{{{labelled}}}"
            case "rec":
                return f"rec {self.name}. {self._follower(parts[0])}"
            case "dual":
                return f"~{self._follower(parts[0])}"

    def _operand(self, text: str) -> str:
        return f"({text})" if self.parts[0].form in SESSION_FORMS else text

    def _follower(self, text: str) -> str:
        last = self.parts[-1]
        bare = last.form in SESSION_FORMS or (last.form == "name" and last.name != "Response")
        return text if bare else f"({text})"
