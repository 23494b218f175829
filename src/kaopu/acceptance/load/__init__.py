"""Stepped load on a server, judged by its business results as well as its speed."""

from kaopu.acceptance.load.plan import Plan, load_plan
from kaopu.acceptance.load.running import run_load

__all__ = ["Plan", "load_plan", "run_load"]
