"""What an agent can call: tools that are safe to repeat, effects that are not, and workflows of both."""

from kaopu.tools.context import Bound, Context
from kaopu.tools.effect import EffectTool, Stale, effect
from kaopu.tools.identifiers import Grounded
from kaopu.tools.tool import BaseTool, Call, Tool, tool
from kaopu.tools.workflow import Flow, Workflow, workflow

__all__ = [
    "BaseTool",
    "Bound",
    "Call",
    "Context",
    "EffectTool",
    "Flow",
    "Grounded",
    "Stale",
    "Tool",
    "Workflow",
    "effect",
    "tool",
    "workflow",
]
