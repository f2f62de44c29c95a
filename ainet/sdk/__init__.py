"""Flows and agents written in Python. See docs/sdk.md."""

from ainet_impl.runtime.handlers import Failure, Handler, Reply

from .agents.context import Context, Failed
from .agents.declaration import Agent, agent
from .building.blocks import Loop
from .building.limits import Budget, Retry
from .building.terms import Value, Work
from .building.work import branch, each, fallback, race
from .effects import Effect
from .flow import Flow
from .results import Exploration, Opaque, Result

__all__ = [
    "Agent",
    "Budget",
    "Context",
    "Effect",
    "Exploration",
    "Failed",
    "Failure",
    "Flow",
    "Handler",
    "Loop",
    "Opaque",
    "Reply",
    "Result",
    "Retry",
    "Value",
    "Work",
    "agent",
    "branch",
    "each",
    "fallback",
    "race",
]
