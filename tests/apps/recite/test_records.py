import asyncio
import subprocess
import sys
from datetime import date, timedelta

import pytest
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from benchmarks.recite_speed import plans
from kaopu import Answer, Call, Fault
from kaopu.apps.recite import recitation
from kaopu.apps.recite.records import progress
from kaopu.apps.recite.records.tables import error_pattern, history, report, review_schedule
from kaopu.testing import Crash, FakeClock, ScriptedModel, crash_at
from tests.scale.servers import stored
from tests.server.shop import token, until

POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"
SLIP, HALF = POEM.replace("霜", "雪"), POEM[:12]
ADVICE = {"encouragement": "背得真流利！", "memory_tips": ["是“地上霜”，不是“地上雪”。"]}


async def due(coach):
    return [item["title"] for item in (await coach.backend.read("/review", user_id="ann"))["items"]]


async def test_an_attempt_is_graded_and_recorded_with_feedback_that_knows_the_child(coach):
    first = await coach.recite(SLIP)
    assert (first["accuracy"], first["passed"], first["need_retry"]) == (0.95, True, False)
    assert (first["errors"][0]["position"], first["next_review"]) == ("第2句，第5字", "2027-01-05")
    assert "霜" in first["memory_tips"][0]
    assert "2 次" in (await coach.recite(POEM.replace("霜", "冰")))["encouragement"]
    assert "以前错过" in (await coach.recite(POEM))["encouragement"]
    assert [(row.count, row.overcome) for row in await coach.rows(error_pattern)] == [(2, True)]
    assert [(row.status, row.pass_mark) for row in await coach.rows(history)] == [("graded", 0.85)] * 3


@pytest.mark.parametrize(
    ("text", "word"),
    [("", "没有听到"), ("春眠不觉晓，处处闻啼鸟。", "《春晓》"), ("今天天气很好啊朋友们", "好像不是")],
)
async def test_no_attempt_at_the_text_gets_a_kind_word_and_leaves_no_mark(coach, text, word):
    result = await coach.recite(text, review=True)
    assert (word in result["encouragement"], result["errors"], result["need_retry"]) == (True, [], True)
    assert await coach.rows(error_pattern) == []
    assert (await coach.backend.read("/report/daily", user_id="ann"))["attempts"] == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"content_id": "nothing"}, 404),
        ({"content_id": "悯农"}, 422),
        ({"mode": "spoken"}, 422),
        ({"reference": "。"}, 422),
        ({"reference": "1 2", "mode": "dictation"}, 422),
        ({"reference": POEM, "text": "好" * 20_001}, 422),
        ({"content_id": "primary-17", "passage": [3, 9]}, 422),
    ],
)
async def test_a_bad_request_records_nothing(coach, body, status):
    for route in ("/run", "/run-async"):
        assert (
            await coach.backend.post(route, json={"user_id": "ann", "text": POEM, **body})
        ).status_code == status
    assert await coach.rows(history) == []


async def test_a_retry_counts_once_and_racing_attempts_all_count(coach, open_coach):
    body = {"user_id": "ann", "content_id": "静夜思", "text": SLIP}
    again = [await coach.backend.post("/run", json=body, headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert again[0].json() == again[1].json()
    other = await open_coach()
    await asyncio.gather(*(one.recite(SLIP) for one in (coach, other) * 10))
    assert [row.count for row in await coach.rows(error_pattern)] == [21]
    (plan,) = await coach.rows(review_schedule)
    with pytest.raises(IntegrityError):
        await coach.runtime.database.write(
            lambda db: db.execute(insert(review_schedule), {**plan._mapping, "id": "x"})
        )


@pytest.mark.parametrize("point", ["after:call_started", "before:call_returned", "after:call_returned"])
@pytest.mark.parametrize("said", [SLIP, SLIP + " " * 200], ids=["in one step", "in two"])
async def test_an_attempt_that_was_cut_short_is_finished_once(start, point, said):
    clock, call = FakeClock(), Call("recite", attempt={"content_id": "primary-17", "text": said})
    crash_at(runtime := await start(recitation(), clock=clock), point)
    with pytest.raises(Crash):
        await runtime.chat("c", user="ann").send(call, id="m")
    clock.advance(60)
    runtime = await start(recitation(), clock=clock)
    assert (await runtime.chat("c", user="ann").send(call, id="m")).output["accuracy"] == 0.95
    kept = await runtime.database.read(lambda db: progress.export(db, "ann"))
    assert (len(kept["history"]), kept["error_pattern"][0]["count"]) == (1, 1)
    assert await runtime.chat("c", user="ann").verify() is None


@pytest.mark.sqlite
async def test_a_short_attempt_saves_two_commits(start):
    runtime, commits = await start(recitation()), []
    runtime.subscribe(lambda commit, state: commits.append(commit.address.chat))
    for name, said in {"short": SLIP, "long": SLIP + " " * 200}.items():
        await runtime.chat(name, user="ann").send(
            Call("recite", attempt={"content_id": "静夜思", "text": said})
        )
    assert commits.count("short") == commits.count("long") - 2 <= 5


async def test_a_results_writes_stand_or_fall_together(coach, monkeypatch):
    monkeypatch.setattr(progress, "replan", lambda *_: 1 / 0)
    assert (
        await coach.backend.post("/run", json={"user_id": "ann", "reference": POEM, "text": SLIP})
    ).status_code == 500
    assert [(row.status, row.accuracy) for row in await coach.rows(history)] == [("failed", None)]
    assert await coach.rows(error_pattern) == []


async def test_a_task_gives_the_same_result(coach):
    body = {
        "user_id": "ann",
        "reference": "The sun is warm. The sky is blue.",
        "text": "the son is warm the sky is",
    }
    task = (await coach.backend.post("/run-async", json=body)).json()["task_id"]

    async def result():
        return (await coach.backend.read(f"/task/{task}"))["result"]

    assert (await until(result))["errors"][0]["message"] == "“blue” was left out"


async def test_reviews_follow_the_forgetting_curve(coach):
    await coach.recite(HALF)
    assert await coach.rows(review_schedule) == []
    await coach.recite(POEM)
    intervals = [1]
    while len(intervals) < 9:
        coach.clock.advance(timedelta(intervals[-1] - 1))
        assert await due(coach) == []
        coach.clock.advance(timedelta(1))
        await coach.recite(HALF)  # practice
        assert await due(coach) == ["静夜思"]
        await coach.recite(POEM, review="if_due")
        await coach.recite(POEM, review="if_due")
        intervals.append((await coach.rows(review_schedule))[0].days)
    assert intervals == [*sorted(set(intervals)), *[90] * (intervals.count(90) - 1)]
    assert intervals[-1] == 90
    await coach.recite(HALF, review=True)
    assert (await coach.rows(review_schedule))[0].days <= 45


async def test_days_follow_the_familys_time_zone(coach):
    await coach.backend.post("/family", json={"user_id": "bob", "timezone": "America/Los_Angeles"})
    for user in ("ann", "bob"):
        await coach.recite(POEM, user_id=user)
    coach.clock.advance(timedelta(hours=5))  # midnight in Shanghai
    assert await due(coach) == ["静夜思"]
    assert (await coach.backend.read("/review", user_id="bob"))["items"] == []
    assert (
        await coach.backend.post("/family", json={"user_id": "bob", "timezone": "../x"})
    ).status_code == 422


async def test_a_report_is_one_row_and_never_stale(coach):
    async def read(period, **query):
        return await coach.backend.read(f"/report/{period}", user_id="ann", **query)

    assert (await read("daily"))["attempts"] == 0
    await coach.recite(HALF)
    await coach.recite(SLIP)
    await coach.recite(SLIP)
    day, same = await asyncio.gather(read("daily"), read("daily", date="2027-01-04"))
    assert (day == same, day["attempts"], day["accuracy"], day["due"]) == (True, 3, pytest.approx(0.8), [])
    assert ([one["title"] for one in day["mastered"]], [one["expected"] for one in day["stubborn"]]) == (
        ["静夜思"],
        ["霜"],
    )
    coach.clock.advance(timedelta(1))
    assert len((await read("daily", date="2027-01-04"))["due"]) == 1
    await coach.recite(POEM, review=True)
    week = await read("weekly", date="2027-01-10")
    assert ([one["attempts"] for one in week["trend"]], week["stubborn"]) == ([3, 1, 0, 0, 0, 0, 0], [])
    await read("weekly")
    assert [(row.type, row.date) for row in await coach.rows(report)] == [("weekly", date(2027, 1, 4))]


@pytest.mark.sqlite
async def test_the_lists_use_their_indexes(coach):
    found = await coach.runtime.database.read(plans)
    assert "kaopu_recite_review_due" in found["due"]
    assert "kaopu_recite_history_1 (owner=? AND day>? AND day<?)" in found["attempts"]
    assert not any("SCAN" in plan for plan in found.values())


async def test_pass_marks_are_set_by_group_or_pupil_and_can_be_compared(coach):
    await coach.backend.post("/groups/strict", json={"pass_mark": 1, "members": ["ann", "bob"]})
    await coach.backend.post("/pupils/bob", json={"user_id": "bob", "pass_mark": 0.9})
    assert [(await coach.recite(SLIP, user_id=user))["passed"] for user in ("ann", "bob")] == [False, True]
    await coach.recite(POEM)
    await coach.recite(POEM, review=True)
    await coach.recite(HALF, user_id="bob", review=True)
    assert [(row["pass_mark"], row["accuracy"]) for row in await coach.backend.read("/marks")] == [
        (0.9, 0.5),
        (1, 1),
    ]


async def test_a_parent_reaches_their_own_children_and_no_others(coach, store):
    mum, stranger = await coach.client("mum"), await coach.client("stranger")
    child = (await mum.post("/pupils", json={"name": "小雨"})).json()["id"]
    text = (await mum.post("/texts", json={"body": "家训\n早睡早起，天天向上。"})).json()
    own = await coach.client(child)
    await own.post(
        "/run",
        json={"content_id": text["id"], "text": "早睡早起天天向上菠萝蜜"},
        headers={"Idempotency-Key": "k"},
    )
    assert (await mum.read("/report/daily", pupil_id=child))["texts"][0]["title"] == "家训"
    assert len((await mum.read(f"/pupils/{child}/export"))["history"]) == 1
    assert (await mum.post(f"/pupils/{child}/link", json={})).json()["link"].startswith("signin?token=")

    refused = [
        await stranger.get("/report/daily", params={"pupil_id": child}),
        await stranger.get("/report/daily", params={"user_id": child}),
        await stranger.get(f"/texts/{text['id']}"),
        await stranger.get(f"/pupils/{child}/export"),
        await stranger.post("/run", json={"pupil_id": child, "reference": POEM, "text": POEM}),
        await stranger.post("/pupils", json={"name": "x", "pupil_id": child}),
        await stranger.post(f"/pupils/{child}/link", json={}),
        await stranger.delete(f"/pupils/{child}"),
        await stranger.get("/marks"),
        await own.post(f"/pupils/{child}", json={"pass_mark": 0.1}),
        await own.delete(f"/pupils/{child}"),
        await own.get("/report/daily", params={"pupil_id": "mum"}),
    ]
    assert {response.status_code for response in refused} == {403, 404}

    assert (await mum.delete(f"/pupils/{child}")).status_code == 204
    assert (await mum.read("/family"))["children"] == []
    files = stored(store)
    assert not any(word.encode() in files for word in ("菠萝蜜", "小雨"))


async def test_a_passage_a_word_list_and_a_reading_have_their_own_records(coach):
    assert (await coach.recite(HALF, passage=[1, 2]))["content_id"] == "primary-17:1-2"
    assert (await coach.recite("春天\n花朵", reference="春天 花朵", mode="dictation"))["passed"]
    read = await coach.recite(POEM, mode="reading", words=[{"text": POEM, "start": 0, "end": 10}])
    assert (read["fluency"]["pace"], read["next_review"]) == (120, None)
    coach.clock.advance(timedelta(1))
    items = (await coach.backend.read("/review", user_id="ann"))["items"]
    assert sorted(item["mode"] for item in items) == ["dictation", "spoken"]
    for item in items:
        assert (await coach.backend.read(f"/texts/{item['content_id']}", user_id="ann"))["due"]
    await coach.backend.delete("/review/primary-17:1-2", params={"user_id": "ann"})
    assert len(await due(coach)) == 1


async def test_one_model_call_advises_and_is_cached_and_the_small_model_takes_simple_cases(open_coach):
    large, small = (
        ScriptedModel([{**ADVICE, "memory_tips": [], "labels": {"1": "自己改写"}}]),
        ScriptedModel([ADVICE]),
    )
    coach = await open_coach(recitation(small_model=small).with_model(large))
    first, second = await coach.recite(SLIP), await coach.recite(SLIP)
    assert [(one["feedback_by"], one["memory_tips"]) for one in (first, second)] == [
        (by, ADVICE["memory_tips"]) for by in ("model", "cache")
    ]
    odd = await coach.recite(POEM.replace("地上霜", "冰"))
    assert (odd["errors"][0]["label"], odd["accuracy"]) == ("自己改写", 0.85)
    large.assert_done()
    small.assert_done()


@pytest.mark.parametrize(
    "reply",
    [
        Fault("billing", "No credit."),
        "Well done!",
        {**ADVICE, "memory_tips": ["记住：疑是地上雪。"]},
        {**ADVICE, "encouragement": "“疑是地上雪”背得很好！"},
        {**ADVICE, "memory_tips": ["不是霜而是雪"]},
        {**ADVICE, "memory_tips": ["正确的字是“雪”"]},
        {**ADVICE, "encouragement": "你得了100分！"},
    ],
)
async def test_the_grade_stands_when_the_model_fails_or_misleads(open_coach, reply):
    model = ScriptedModel([reply])
    coach = await open_coach(recitation(model))
    result = await coach.recite(SLIP)
    assert (result["accuracy"], result["feedback_by"], len(model.requests)) == (0.95, "template", 1)
    assert [(row.status, bool(row.failure)) for row in await coach.rows(history)] == [("graded", True)]


async def test_a_weeks_tips_are_written_in_one_call_that_nobody_waits_for(open_coach):
    model = ScriptedModel([ADVICE, {"tips": {"1": "画一幅画。", "2": "画一幅画。"}}])
    coach = await open_coach(recitation(model))
    for _ in range(2):
        await coach.recite(SLIP.replace("故", "老"))

    async def written():
        coach.clock.advance(0.1)  # for the rate limit
        week = await coach.backend.read("/report/weekly", user_id="ann")
        return [one["tip"] for one in week["stubborn"]] == ["画一幅画。"] * 2

    await until(written)
    model.assert_done()


async def test_a_link_to_the_app_stays_signed_in_and_leads_nowhere_else(coach):
    async def sign_in(app):
        response = await coach.backend.get(f"{coach.url}/signin", params={"token": token("ann"), "app": app})
        return response.headers["location"], "Max-Age" in response.headers["set-cookie"]

    assert await sign_in("recitation") == ("./apps/recitation/", True)
    assert await sign_in("../elsewhere") == ("./", False)


async def test_the_longest_text_with_a_mistake_in_every_line_is_recorded(coach):
    result = await coach.recite(
        "春风又缘江南岸，" * 2500, reference="春风又绿江南岸，" * 2500, mode="written"
    )
    assert (result["accuracy"], len(result["errors"])) == (6 / 7, 500)


@pytest.mark.sqlite
async def test_a_message_is_taken_for_what_it_asks(start):
    runtime = await start(recitation())
    expected = {
        "今天需要复习吗": "没有要复习",
        "我的进度": "没有练习",
        "抽查一下春晓": "请背诵《春晓》",
        "Test me on 春晓": "Go ahead",
        "我不想背静夜思": "再叫我",
        "不想背静夜思，我要背春晓": "请背诵《春晓》",
        "静夜思的背景是什么": "不能乱猜",
    }
    for said, reply in expected.items():
        assert reply in (await runtime.chat(user="ann").send(said)).text
    assert isinstance(await runtime.chat(user="ann").send("背影的作者是谁"), Answer)


@pytest.mark.parametrize("how", ["over HTTP", "by a process that has only another app"])
async def test_erasing_a_parent_erases_the_children_that_only_they_can_reach(coach, store, how):
    mum, dad = await coach.client("gone-mum"), await coach.client("dad")
    names = ("菠萝蜜", "小雨")
    gone, moved = [(await mum.post("/pupils", json={"name": name})).json()["id"] for name in names]
    for parent, child in (("dad", moved), ("gone-mum", "own-account")):
        joined = {"user_id": parent, "pupil_id": child, "name": "小雨"}
        (await coach.backend.post("/pupils", json=joined)).raise_for_status()
    for child in (gone, moved, "own-account"):
        await coach.recite(POEM, user_id=child)

    if how == "over HTTP":
        assert (await mum.delete(f"{coach.url}/api/users/gone-mum")).json() == {"erased": True}
    else:
        program = (
            "import asyncio, sys, kaopu\n"
            "async def main():\n"
            "    async with kaopu.Runtime(kaopu.Agent('other'), store=sys.argv[1]) as runtime:\n"
            "        assert await runtime.erase(user='gone-mum')\n"
            "asyncio.run(main())"
        )
        await asyncio.to_thread(subprocess.run, [sys.executable, "-c", program, store], check=True)
    assert not [word for word in (gone, "菠萝蜜", "gone-mum") if word.encode() in stored(store)]
    assert {row.owner for row in await coach.rows(history)} == {moved, "own-account"}
    for client, child in ((dad, moved), (await coach.client("own-account"), "own-account")):
        assert (await client.delete(f"/pupils/{child}")).status_code == 204
    assert await coach.rows(history) == []


async def test_two_users_who_are_each_others_child_are_erased(coach):
    first = (await coach.backend.post("/pupils", json={"user_id": "mum", "name": "一"})).json()["id"]
    second = (await coach.backend.post("/pupils", json={"user_id": first, "name": "二"})).json()["id"]
    await coach.backend.post("/pupils", json={"user_id": second, "pupil_id": first, "name": "一"})
    assert await coach.runtime.erase(user=first)
    assert len(await coach.runtime.erasures()) == 2
