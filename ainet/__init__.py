"""Ainet: check, explore, run and replay Agent Interaction Nets. See docs/python-api.md.

PYTEST_DONT_REWRITE: the distribution has a pytest plugin, but this is no part of it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ainet_impl.runtime.handlers import Failure, Handler, Human, Reply, Request
from ainet_semantics.explaining.steps import Step
from ainet_semantics.explorer.confluence import Confluence
from ainet_semantics.explorer.results import Exploration, PropertyResult
from ainet_semantics.explorer.search.watchdog import Progress
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import CheckError, Diagnostic, InputError
from ainet_semantics.files.schema import json_schema
from ainet_semantics.ir.display import Displayed as _Displayed
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import Admission, Call, Cancellation, Choice, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Outcome, Run
from ainet_types.duality import Duality
from ainet_types.report import Report

from .checking import check, dual
from .codes import explain
from .comparing import refine
from .costing import cost
from .drawing import render, render_states, render_trace
from .drawing import svg_of as _svg_of
from .exploring import confluence, explore, export_states, export_trace
from .flows import FlowRun, Schedules, demo_flow, explore_flow, flowspec, replay_flow, run_flow
from .loading import dumps, load, loads
from .optimising import optimise
from .provenance import why
from .running import replay, resume, run

_Displayed.draw_with(_svg_of)

# These bring in asyncio, SQLite or the generators, which a search has no use for.
_ON_FIRST_USE = {
    "Conformance": "ainet.conformance.campaign",
    "Dispatcher": "ainet_impl.runtime.dispatch",
    "RealRun": "ainet.durable.runs",
    "Validation": "ainet.conformance.traces.validating",
    "answer": "ainet.durable.people",
    "aresume": "ainet.durable.runs",
    "arun": "ainet.durable.runs",
    "aserve": "ainet.cluster.api",
    "conform": "ainet.conformance.campaign",
    "drain": "ainet.cluster.api",
    "export_corpus": "ainet.conformance.corpus",
    "export_timeline": "ainet.viewing.api",
    "format_text": "ainet.tooling.formatting",
    "ledger": "ainet.durable.ledgers",
    "migrate": "ainet.cluster.api",
    "nodes": "ainet.cluster.api",
    "questions": "ainet.durable.people",
    "validate": "ainet.conformance.traces.validating",
    "view": "ainet.viewing.api",
}

if TYPE_CHECKING:
    from ainet_impl.runtime.dispatch import Dispatcher

    from .cluster.api import aserve, drain, migrate, nodes
    from .conformance.campaign import Conformance, conform
    from .conformance.corpus import export_corpus
    from .conformance.traces.validating import Validation, validate
    from .durable.ledgers import ledger
    from .durable.people import answer, questions
    from .durable.runs import RealRun, aresume, arun
    from .tooling.formatting import format_text
    from .viewing.api import export_timeline, view
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'ainet' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)


__all__ = [
    "Admission",
    "Call",
    "Cancellation",
    "CheckError",
    "Choice",
    "Confluence",
    "Conformance",
    "Cutoff",
    "Diagnostic",
    "Dispatcher",
    "Duality",
    "Exploration",
    "Failure",
    "FlowRun",
    "Handler",
    "Human",
    "InputError",
    "Outcome",
    "Program",
    "Progress",
    "PropertyResult",
    "RealRun",
    "ReplayError",
    "Reply",
    "Report",
    "Request",
    "Run",
    "Schedules",
    "Step",
    "Trace",
    "Validation",
    "answer",
    "aresume",
    "arun",
    "aserve",
    "check",
    "confluence",
    "conform",
    "cost",
    "demo_flow",
    "drain",
    "dual",
    "dumps",
    "explain",
    "explore",
    "explore_flow",
    "export_corpus",
    "export_states",
    "export_timeline",
    "export_trace",
    "flowspec",
    "format_text",
    "json_schema",
    "ledger",
    "load",
    "loads",
    "migrate",
    "nodes",
    "optimise",
    "questions",
    "refine",
    "render",
    "render_states",
    "render_trace",
    "replay",
    "replay_flow",
    "resume",
    "run",
    "run_flow",
    "validate",
    "view",
    "why",
]
