"""For testing agents: a scripted model, a clock that you set, and crashes at named points."""

from kaopu.testing.clock import FakeClock
from kaopu.testing.crashes import CRASH_POINTS, Crash, crash_at
from kaopu.testing.scripted import ScriptedModel
from kaopu.tools import Call

__all__ = ["CRASH_POINTS", "Call", "Crash", "FakeClock", "ScriptedModel", "crash_at"]
