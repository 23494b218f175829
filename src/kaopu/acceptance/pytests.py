"""A suite as tests."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from kaopu.acceptance.gate import File, evaluate
from kaopu.acceptance.report import TABLES, Report


def as_tests(suite: File, **options: Any) -> Callable[[str], None]:
    """`test_gate = as_tests("suite.yaml")` gives pytest a test for each table. `options` are `evaluate`'s."""
    import pytest

    @cache
    def report() -> Report:
        with ThreadPoolExecutor(1) as thread:  # another plugin's loop may be running in this one
            return thread.submit(asyncio.run, evaluate(suite, **options)).result()

    @pytest.mark.parametrize("table", TABLES)
    def test(table: str) -> None:
        if not (found := report().tables[table]).passed:
            pytest.fail(
                "\n".join([found.summary, f"It ran on {found.model}.", *found.problems]), pytrace=False
            )

    return test
