"""Flows and agents written in Python. See docs/sdk.md."""

from ainet_impl.runtime.handlers import Failure, Handler, Reply

from .agents import Agent, agent
from .blocks import Loop
from .context import Context, Failed
from .effects import Effect
from .flow import Flow
from .limits import Budget, Retry
from .results import Exploration, Opaque, Result
from .terms import Value, Work
from .work import branch, each, fallback, race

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
