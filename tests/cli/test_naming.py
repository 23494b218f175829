import sys

import pytest

from kaopu import ConfigError
from kaopu.runtime.naming import named_agent, resolve

SOURCE = """
from kaopu import Agent
agent, deps = Agent({name!r}), "the module's"
def pair(): return agent, "its own"
def sandbox(folder): ...
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "json.py").write_text(SOURCE.format(name=name))
    return tmp_path


def test_a_file_is_loaded_whatever_other_module_has_its_name(folder):
    (one, deps), (two, own) = named_agent("one/json.py"), named_agent("json.py:pair", folder / "two")
    assert (one.name, deps, two.name, own) == ("one", "the module's", "two", "its own")
    assert resolve("one/json.py:agent") is one


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ("none.py", "no file"),
        ("nowhere.shop:agent", "no module 'nowhere.shop'"),
        ("one/json:agent", "MODULE:NAME or FILE.py:NAME"),
        (":", "MODULE:NAME or FILE.py:NAME"),
        ("one/json.py:deps", "The agents in that module are: agent"),
        ("one/json.py:sandbox", "takes arguments"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(folder, spec, told):
    with pytest.raises(ConfigError, match=told):
        named_agent(spec)
