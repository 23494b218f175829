import pytest

from kaopu import Agent, ConfigError, Runtime
from kaopu.testing import ScriptedModel, crash_at


def test_a_script_reports_unused_replies_and_unexpected_requests():
    agent = Agent("a", model := ScriptedModel(["one"]))
    with pytest.raises(AssertionError, match="never asked for"):
        model.assert_done()
    assert agent.ask("first").text == "one"
    model.assert_done()
    assert "scripted replies are used" in agent.ask("second").detail
    with pytest.raises(AssertionError, match="second"):
        model.assert_done()


def test_a_scripted_model_does_background_work_only_when_it_is_given_for_it():
    model = ScriptedModel()
    assert Agent("a", model).background_model is None
    assert Agent("a", model, background_model=model).background_model is model
    assert Agent("a", ["ollama:big", "ollama:small"]).background_model.name == "ollama:small"


def test_an_unknown_crash_point_is_refused():
    with pytest.raises(ConfigError, match="CRASH_POINTS"):
        crash_at(Runtime(Agent("a"), store="sqlite://"), "after:lunch")
