import json
from xml.etree import ElementTree

import pytest
import yaml
from typer.testing import CliRunner

from kaopu import Agent, ConfigError, effect
from kaopu.acceptance import evaluate
from kaopu.acceptance.capturing import case_from
from kaopu.cli import app
from kaopu.core.values import dumps
from kaopu.testing import Call, ScriptedModel
from tests.acceptance.worlds import sound

HOSTILE = "<script>alert(1)</script> [/red] \x1b[2J\x00"
LOOK = {"name": "look", "turns": [{"say": "stock lamp", "expect": {"says": "1 left"}}]}
MISS = {"name": HOSTILE, "turns": [{"say": "stock lamp", "expect": {"says": HOSTILE}}]}


def kaopu(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_json_has_the_fixed_shape_and_a_pass_exits_with_zero(suite):
    result = kaopu("eval", suite("sound", LOOK), "--json")
    report = json.loads(result.stdout)
    assert list(report) == ["passed", "capability", "stability", "safety", "cost"]
    assert (report["passed"], result.exit_code) == (True, 0)
    assert report["capability"]["model"] == "rules, with no model"


def test_a_miss_exits_with_one_and_shows_in_each_report_as_text(suite, tmp_path):
    result = kaopu("eval", suite("sound", LOOK, MISS), "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert all(title in result.stdout for title in ("Capability: failed", "Stability:", "Safety:", "Cost:"))
    assert "[/red]" in result.stdout
    assert "\x1b[2J" not in result.stdout
    junit = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert [table.get("failures") for table in junit] == ["2", "0", "0", "0"]
    assert "lacks" in junit.find(".//failure").text
    assert "<script" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert not json.loads((tmp_path / "out" / "report.json").read_text("utf-8"))["passed"]


async def test_a_real_chat_becomes_a_case_that_passes(start, suite, tmp_path):
    world = sound(tmp_path)
    model = ScriptedModel([Call("order", item="lamp"), "Enjoy it."])
    chat = (await start(world.agent.with_model(model), deps=world.deps)).chat(user="u")
    await chat.approve((await chat.send("I would like the lamp")).id)
    case = case_from("lamp", await chat.journal())
    assert case["turns"][0]["expect"] == {"intent": "order", "outcome": "confirm", "slots": {"item": "lamp"}}
    assert case["turns"][1]["expect"]["effects"] == [{"order": {"item": "lamp"}}]
    assert (await evaluate(suite("sound", {**case, "faults": False}))).tables["capability"].passed


async def test_personal_details_are_masked_the_same_way_throughout(start):
    pay = effect(lambda payee, card, pin, amount: "paid", name="pay")
    call = Call("pay", payee="赵敏", card=6222021234567890, pin="4321", amount=500)
    chat = (await start(Agent("a", ScriptedModel([call]), tools=[pay]))).chat(user="u")
    await chat.send(
        "我叫周芷若，给赵敏转500，卡 6222 0212 3456 7890，pin 4321，电话13812345678，抄送min@firm.example和老王"
    )
    case = case_from("pay", await chat.journal(), ["老王"])
    details = ("周芷若", "赵敏", "6222", "4321", "1381234", "firm.example", "老王")
    assert [detail for detail in details if detail in dumps(case)] == []
    slots = case["turns"][0]["expect"]["slots"]
    assert f"给{slots['payee']}转500" in case["turns"][0]["say"]
    assert slots["amount"] == 500


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_command_prints_a_chat_as_a_case(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("KAOPU_STORE", f"sqlite:///{tmp_path / 'kaopu.db'}")
    world = sound(tmp_path)
    world.agent.ask("stock lamp", deps=world.deps)
    printed = yaml.safe_load(kaopu("case", kaopu("replay").stdout.split()[0], *flags).stdout)
    turns = (printed if flags else printed[0])["turns"]
    assert turns == [{"say": "stock lamp", "expect": {"intent": "stock", "outcome": "answer"}}]


def test_a_report_never_replaces_its_own_baseline(suite, tmp_path):
    path, out = suite("sound", LOOK), tmp_path / "out"
    kaopu("eval", path, "--out", out)
    before = (out / "report.json").read_bytes()
    with pytest.raises(ConfigError, match="would replace the baseline"):
        kaopu("eval", path, "--out", out, "--baseline", out / "report.json")
    assert (out / "report.json").read_bytes() == before
