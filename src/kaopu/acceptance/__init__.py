"""The release gate: capability, stability, safety and cost, for any agent."""

from kaopu.acceptance.gate import evaluate
from kaopu.acceptance.pytests import as_tests
from kaopu.acceptance.report import Report
from kaopu.acceptance.sandbox import Sandbox
from kaopu.acceptance.suite import Suite, load_suite

__all__ = ["Report", "Sandbox", "Suite", "as_tests", "evaluate", "load_suite"]
