"""Running, replaying and exploring Flow v0.1. See docs/flow-v0.1.md."""

from .reading import demo_flow, flowspec
from .results import Failure, FlowRun, Schedules
from .running import replay_flow, run_flow
from .verifying import explore_flow

__all__ = [
    "Failure",
    "FlowRun",
    "Schedules",
    "demo_flow",
    "explore_flow",
    "flowspec",
    "replay_flow",
    "run_flow",
]
