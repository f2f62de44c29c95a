"""Getting the Program of a flow, and refusing any other."""

from __future__ import annotations

from importlib import resources

from ainet_lang.mailboxes import spec
from ainet_lang.mailboxes.compiler import FlowSource
from ainet_semantics.files.diagnostics import file_error
from ainet_semantics.ir.program import Program

from ..loading import ProgramLike, loads, read


def is_flow(program: Program) -> bool:
    return isinstance(program.source, FlowSource)


def load_flow(flow: ProgramLike) -> tuple[Program, FlowSource]:
    loaded = read(flow)
    program = loaded if isinstance(loaded, Program) else loaded.program
    if not isinstance(program.source, FlowSource):
        message = "this is neither Flow v0.1 nor a FlowSpec, so it has no mailboxes to schedule"
        fix = "use `ain run` and `ain replay` for a net, for Core and for the newer Flow"
        raise file_error(program.source.name, "E-USAGE-01", message, fix)
    return program, program.source


def demo_flow() -> Program:
    """A researcher, a critic and a writer in a row."""
    return loads(resources.files(__package__).joinpath("demo.flow").read_text("utf-8"), name="demo.flow")


def flowspec(flow: ProgramLike) -> str:
    """The flow as FlowSpec JSON."""
    return spec.write(load_flow(flow)[1].flow)
