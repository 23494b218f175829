import json
import os
import subprocess
import sys

import pytest

from tests.models.stub import Say, Stub


@pytest.fixture
def kaopu(tmp_path):
    def run(*arguments, lines=(), **variables):
        environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        done = subprocess.run(
            [sys.executable, "-m", "kaopu", *arguments],
            input="\n".join(lines),
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=environment | variables,
        )
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_teller_pays_once_and_its_chat_can_be_replayed_and_checked(kaopu):
    code, shown = kaopu("chat", "--chat", "c", lines=["给张三转 1 万 2", "余额", "yes"])
    assert (code, "¥12,000" in shown, "¥200,000" in shown) == (0, True, True)
    _, shown = kaopu(
        "chat", "--chat", "c", lines=["y", "y", "/approve", "余额"]
    )  # the form is shown again first
    assert "¥188,000" in shown

    steps = json.loads(kaopu("replay", "c", "--json")[1])
    assert [step["notes"][-1] for step in steps if step["kind"] == "effect"] == ["SUCCESS"]
    assert "effect transfer" in kaopu("replay", "c")[1]
    assert kaopu("replay", "c", "--check", "teller")[0] == 0
    assert "no chat 'nope'" in kaopu("replay", "nope")[1]


def test_free_form_requests_go_through_the_configured_model(kaopu):
    with Stub(Say(calls=[("balance", {})]), "You are [red]rich\x07.", default="{}") as stub:
        code, shown = kaopu(
            "chat", lines=["am I wealthy, would you say?"], KAOPU_MODEL="vllm:x", VLLM_BASE_URL=stub.url
        )
    assert code == 0
    assert shown.count("You are [red]rich.") == 1


def test_any_agent_can_be_named(kaopu, tmp_path):
    (tmp_path / "shop.py").write_text(
        "from kaopu import Agent, Call, effect\n"
        "deps = 'from the shop'\n"
        "order = effect(lambda ctx, count=1: None, name='order', say=lambda ctx, count: f'{count + 1} {ctx.deps}')\n"
        "clerk = Agent('clerk', tools=[order], routes=[lambda text: Call('order')])\n"
    )
    assert "42 from the shop" in kaopu("chat", "shop:clerk", lines=["buy", "count=41", "y"])[1]
    assert "The agents in that module are: clerk" in kaopu("chat", "shop.py")[1]


def test_a_form_shows_the_values_that_its_wording_leaves_out(kaopu, tmp_path):
    (tmp_path / "shop.py").write_text(
        "from kaopu import Agent, Call, effect\n"
        "refund = effect(lambda to='card': None, name='refund', confirm=lambda: 'Refund it?')\n"
        "agent = Agent('clerk', description='I refund.', tools=[refund], routes=[lambda text: Call('refund')])\n"
    )
    shown = kaopu("chat", "shop.py", lines=["refund", "to=cash"])[1]
    assert all(part in shown for part in ("I refund.", "to: card", "to: cash"))


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--model", "opnai:x"], "Unknown provider"),
        (["--model", "deepseek:deepseek-chat"], "Set DEEPSEEK_API_KEY"),
        (["--store", "nonsense"], "not a database URL"),
        (["nowhere:agent"], "no module 'nowhere'"),
    ],
)
def test_a_bad_setting_is_one_clear_message(kaopu, arguments, told):
    code, shown = kaopu("chat", *arguments, lines=["tell me a story"])
    assert (code, told in shown) == (1, True)
