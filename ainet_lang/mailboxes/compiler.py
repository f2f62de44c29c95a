"""From the text or the FlowSpec of a flow to a Program."""

from __future__ import annotations

from ainet_semantics.files import loader
from ainet_semantics.files.diagnostics import Diagnostic
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path, Place, Source

from . import checks, lowering, spec
from .findings import Findings, in_order
from .spec import FlowSpec, Locator


class FlowSource(Source):
    """The source of a flow's Program. A cell of the net stands where its agent or input does."""

    def __init__(
        self, main: Source, flow: FlowSpec, at: Locator, origins: list[Path], warnings: tuple[Diagnostic, ...]
    ) -> None:
        super().__init__(main.name, main.text)
        self.flow = flow
        self.at = at
        self.warnings = warnings
        self._origins = origins

    def place(self, path: Path, *, key: bool = False) -> Place:
        match path:
            case "net", "cells", int(index), *_:
                return self.at(self._origins[index])
        return self.at(())


def compile_flow(source: Source, *, is_json: bool) -> Program:
    """Raises InputError if it cannot be read, and CheckError if it fails a check."""
    spec.check_size(source)
    findings = Findings()
    with loader.no_cycle_collection():
        if is_json:
            flow, at = spec.read(source)
        else:
            from .parser import parse

            flow, at = parse(source, findings)
        checks.check(flow, at, findings)
        if findings.errors:
            raise findings.refusal()
        try:
            written, origins = lowering.lower(flow)
        except Cutoff as limit:
            findings.unreadable(at(()), "E-LIMIT-01", str(limit), "keep large data outside the flow")
            raise findings.refusal() from None
    return loader.resolve(written, FlowSource(source, flow, at, origins, in_order(findings.warnings)))
