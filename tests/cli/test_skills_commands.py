import json

import pytest
from typer.testing import CliRunner

from kaopu.cli.skills import app

CATALOGUE = """\
- {name: refund, description: Give money back., examples: [I cancelled and was still charged]}
- {name: cancel, description: Cancel a purchase that is still open.}
"""


@pytest.fixture
def catalogue(tmp_path):
    (tmp_path / "shop.yaml").write_text(CATALOGUE)
    return tmp_path / "shop.yaml"


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_lint_fails_on_a_confusable_pair_and_passes_once_it_is_told_apart(catalogue):
    result = run("lint", catalogue)
    assert result.exit_code == 1
    assert '"I cancelled and was still charged" is for refund, and goes to cancel' in result.output
    catalogue.write_text(CATALOGUE.replace("open.", "open., not_for: I cancelled and was still charged"))
    result = run("lint", catalogue, "--json")
    assert (result.exit_code, json.loads(result.output)) == (0, {"skills": 2, "confusions": []})


def test_search_explains_and_a_correction_changes_its_pick(catalogue):
    output = run("search", catalogue, "undo my purchase").output
    assert "(purchas)" in output
    assert output.endswith("Picked cancel.\n")
    assert run("correct", catalogue, "undo my purchase", "refund", "--not", "cancel").exit_code == 0
    assert json.loads(run("search", catalogue, "Undo my purchase!", "--json").output)["picked"] == ["refund"]
    assert run("search", catalogue, "penguins").output == "Nothing fits.\n"


def test_bad_input_is_one_line_and_exit_code_2(catalogue):
    result = run("correct", catalogue, "undo", "refnud")
    assert (result.exit_code, result.stderr) == (2, "There is no skill named 'refnud'.\n")
    catalogue.write_text("- {name: a}")
    result = run("lint", catalogue)
    assert (result.exit_code, result.stderr) == (
        2,
        f"{catalogue}, skill 1: `description` is missing or empty.\n",
    )


def test_lint_counts_a_corrected_pick(catalogue):
    run("correct", catalogue, "I cancelled and was still charged", "refund", "--not", "cancel")
    assert run("lint", catalogue).exit_code == 0


def test_an_agents_skills_are_checked_where_they_are_written(catalogue, monkeypatch):
    monkeypatch.syspath_prepend(catalogue.parent)
    program = catalogue.with_name("skilled_shop.py")
    program.write_text(f"from kaopu import Agent\nagent = Agent('a', skills=[{str(catalogue)!r}])")
    assert run("lint", f"{program}:agent").exit_code == 1
    assert run("search", "skilled_shop:agent", "undo my purchase").output.endswith("Picked cancel.\n")
