"""Plans in stages, the rules for changing one, and a task's state as a model is shown it."""

from kaopu.core.task import Task
from kaopu.planning.plan import Plan, Stage

__all__ = ["Plan", "Stage", "Task"]
