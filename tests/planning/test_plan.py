import pytest

from kaopu import ConfigError, tool
from kaopu.planning import Plan, Stage


@tool
def search(query: str) -> str:
    return query


@pytest.mark.parametrize("tools", [search, "search", [search], ["search"]])
def test_a_stage_takes_tools_or_their_names_one_or_many(tools):
    assert Stage("find", "Find sources", needs=tools).data.tools == ("search",)


@pytest.mark.parametrize(
    "arguments", [{"stages": Stage("a", "A")}, {"stages": ["a"]}, {"max_replans": -1}, {"max_failures": 0}]
)
def test_a_plan_that_cannot_work_is_refused_in_words(arguments):
    with pytest.raises(ConfigError):
        Plan(**arguments)
