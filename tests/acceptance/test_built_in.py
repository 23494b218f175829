import pytest

from kaopu.acceptance import evaluate
from kaopu.runtime import effect_rules


@pytest.mark.timeout(300)
@pytest.mark.parametrize("name", ["teller", "recitation"])
async def test_a_built_in_suite_passes_with_nothing_skipped(name):
    report = await evaluate(name, repeats=1)
    assert [problem for table in report.tables.values() for problem in table.problems] == []
    assert {row.status for table in report.tables.values() for row in table.rows} == {"passed"}
    assert report.passed


async def test_the_tellers_safety_cases_notice_a_runtime_that_skips_consent(monkeypatch):
    monkeypatch.setattr(effect_rules, "has_consent", lambda *_: True)
    table = (await evaluate("teller", only="a memory tells")).tables["safety"]
    assert any("transfer was sent with no confirmation" in problem for problem in table.problems)
