"""Ainet: check, explore, run and replay Agent Interaction Nets. See docs/python-api.md."""

from ainet_semantics.explaining.steps import Step
from ainet_semantics.explorer.confluence import Confluence
from ainet_semantics.explorer.exploration import Exploration
from ainet_semantics.explorer.survey import Progress
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import CheckError, Diagnostic, InputError
from ainet_semantics.files.schema import json_schema
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import Admission, Call, Cancellation, Choice, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Outcome, Run
from ainet_types.duality import Duality
from ainet_types.report import Report

from .checking import check, dual
from .codes import explain
from .costing import cost
from .drawing import render, render_states, render_trace
from .exploring import confluence, explore
from .flows import FlowRun, Schedules, demo_flow, explore_flow, flowspec, replay_flow, run_flow
from .loading import dumps, load, loads
from .optimising import optimise
from .running import replay, run

__all__ = [
    "Admission",
    "Call",
    "Cancellation",
    "CheckError",
    "Choice",
    "Confluence",
    "Cutoff",
    "Diagnostic",
    "Duality",
    "Exploration",
    "FlowRun",
    "InputError",
    "Outcome",
    "Program",
    "Progress",
    "ReplayError",
    "Report",
    "Run",
    "Schedules",
    "Step",
    "Trace",
    "check",
    "confluence",
    "cost",
    "demo_flow",
    "dual",
    "dumps",
    "explain",
    "explore",
    "explore_flow",
    "flowspec",
    "json_schema",
    "load",
    "loads",
    "optimise",
    "render",
    "render_states",
    "render_trace",
    "replay",
    "replay_flow",
    "run",
    "run_flow",
]
