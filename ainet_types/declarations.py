"""The types that a program declares, read and resolved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import UNSET, UnsetType

from ainet_semantics.files.diagnostics import InputError, quote
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path, Source

from .findings import Findings
from .notation.syntax import Written
from .types.data import ANY, Data
from .types.definitions import Definitions
from .types.messages import emits, failures_of
from .types.sessions import UNTYPED, Type

T = TypeVar("T")


class Declarations:
    """What is not declared, or is ill formed, is missing from these maps."""

    def __init__(self, program: Program, findings: Findings) -> None:
        document = program.document
        self._findings = findings
        self._parsed: dict[str, Written | None] = {}
        self._paths: dict[Source, Path] = {}
        self._ports: dict[Written, Type] = {}
        named = {name: self._parse(text, ("types", name)) for name, text in (document.types or {}).items()}
        effects = document.effects.items()
        outputs = {op: self._parse(effect.output, ("effects", op, "output")) for op, effect in effects}
        inputs = {op: self._parse(effect.input, ("effects", op, "input")) for op, effect in effects}
        self._definitions = Definitions(_present(named), outputs, document.agents)

        self.inputs = {op: self._definitions.data(written) for op, written in _present(inputs).items()}
        self.outputs = {op: self._definitions.data(written) for op, written in _present(outputs).items()}
        self.free = self._each(document.net.port_types, ("net", "port_types"), self._port, UNTYPED)
        self.ports: dict[str, dict[str, Type]] = {}
        self.fields: dict[str, dict[str, Data]] = {}
        for name, agent in document.agents.items():
            path = ("agents", name)
            self.ports[name] = self._each(agent.port_types, (*path, "port_types"), self._port, UNTYPED)
            self.fields[name] = self._each(
                agent.data_types, (*path, "data_types"), self._definitions.data, ANY
            )
            self._check_principal(name, agent.ports[0])
        for written, message, fix in self._definitions.errors:
            findings.add("E-TYPE-01", [self._paths[written.place.source]], message, fix)

        self.well_formed = not self._definitions.errors and None not in self._parsed.values()
        self.typed = document.types is not UNSET or bool(self._parsed)
        self.failures = failures_of(document)

    def _parse(self, text: str | UnsetType, path: Path) -> Written | None:
        if text is UNSET:
            return None
        if text not in self._parsed:
            from .notation.parsing import parse_type

            source = Source("", text)
            self._paths[source] = path
            try:
                self._parsed[text] = parse_type(source)
            except InputError as error:
                [found] = error.diagnostics
                self._findings.add(
                    "E-TYPE-01", [path], f"at character {found.column}: {found.message}", found.help
                )
                self._parsed[text] = None
        return self._parsed[text]

    def _each(
        self, texts: Mapping[str, str], path: Path, mean: Callable[[Written], T], none: T
    ) -> dict[str, T]:
        parsed = _present({name: self._parse(text, (*path, name)) for name, text in texts.items()})
        return {name: meaning for name, written in parsed.items() if (meaning := mean(written)) is not none}

    def _port(self, written: Written) -> Type:
        if written not in self._ports:
            port = self._definitions.port(written)
            self._ports[written] = port if port.is_typed else UNTYPED
        return self._ports[written]

    def _check_principal(self, agent: str, port: str) -> None:
        principal = self.ports[agent].get(port)
        if principal and (emits(principal) or principal.kind == "end"):
            del self.ports[agent][port]
            self._findings.add(
                "E-PORT-01",
                [("agents", agent, "port_types", port)],
                f"{quote(agent)} waits on its first port {quote(port)}, so that port must receive",
                "put a port that receives first; a cell that is itself a message needs no type there",
                ports=[f"{agent}.{port}"],
            )


def _present(parsed: Mapping[str, Written | None]) -> dict[str, Written]:
    return {name: written for name, written in parsed.items() if written}
