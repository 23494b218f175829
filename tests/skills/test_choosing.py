import json
import zlib

import numpy as np
import pytest

from kaopu.core.errors import ConfigError, Fault, InputError, NotFound
from kaopu.core.messages import Reply
from kaopu.search import content_terms
from kaopu.skills import Skill, SkillIndex, lint, load_skills
from kaopu.skills.wording import split_description

ENGLISH = [
    Skill(
        "weather", "Get the weather forecast for a city.", examples=["Will it rain in Oslo?"], domain="life"
    ),
    Skill("air_quality", "Get the air quality index for a city.", domain="life"),
    Skill("calendar", "List the meetings on a day.", examples=["What do I have tomorrow in Paris?"]),
    Skill("refund", "Refund the payment for an order.", domain="shop"),
]
CHINESE = [
    Skill("weather", "查询城市的天气预报", examples=["北京会下雨吗"]),
    Skill("air_quality", "查询城市的空气质量"),
    Skill("train", "查询火车票", examples=["明天去上海的高铁", "上海到南京的动车"]),
    Skill("refund", "为订单申请退款"),
]


class Hashing:
    """Embeds a text as the bag of its terms."""

    name = "hashing"

    def __init__(self, offset=0.0):
        self.seen, self.down, self.offset = [], False, offset

    async def embed(self, texts):
        if self.down:
            raise OSError("no route")
        self.seen += texts
        vectors = np.zeros((len(texts), 513))
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(term.encode()) % 512 for term in content_terms(text)]] = 1
            vector /= np.linalg.norm(vector) or 1
            vector[-1] = self.offset
        return vectors


@pytest.fixture(params=["lexical", "hybrid"])
def embedder(request):
    return Hashing() if request.param == "hybrid" else None


async def scores(index, query, **options):
    return {match.name: match.score for match in await index.search(query, **options)}


async def test_the_choice_is_recorded_with_its_reasons(embedder):
    choice = await SkillIndex(ENGLISH, embedder).select("What's the weather in Paris?", k=2)
    record = json.loads(json.dumps(choice.to_json()))
    assert (record["verdict"], record["picked"], record["degraded"]) == ("picked", ["weather"], [])
    assert record["matches"][0]["terms"] == ["weather"]
    assert choice.matches[0].reasons[0].endswith("(weather)")
    evidence = sum(choice.matches[0].signals.values())
    assert choice.matches[0].score == pytest.approx(evidence / (1 + evidence))


async def test_nested_parameters_help_to_find_a_skill():
    trip = {"properties": {"legs": {"items": {"properties": {"cabinClass": {"enum": ["economy"]}}}}}}
    index = SkillIndex([*ENGLISH, Skill("book", "Book a trip.", trip)])
    assert list(await scores(index, "economy")) == list(await scores(index, "cabin class")) == ["book"]


@pytest.mark.parametrize("query", ["Tell me a joke about penguins", "", "？", "the"])
async def test_when_nothing_fits_it_says_so(query, embedder):
    for skills in (ENGLISH, ENGLISH[:1], []):
        choice = await SkillIndex(skills, embedder).select(query)
        assert (choice.verdict, choice.picked) == ("none", ())


async def test_a_score_means_the_same_in_an_index_of_any_size(embedder):
    filler = [Skill(f"job{n}", f"Does chore{n} with a gadget.") for n in range(500)]
    found = [
        (await scores(SkillIndex(skills, embedder), "weather forecast please"))["weather"]
        for skills in (ENGLISH[:1], ENGLISH, ENGLISH + filler)
    ]
    assert min(found) > 0.5
    assert max(found) - min(found) < 0.05


async def test_an_embedder_that_finds_everything_alike_does_not_make_everything_fit():
    index = SkillIndex(ENGLISH, Hashing(offset=2))  # unrelated texts get a cosine of 0.8
    assert (await index.select("Sing about penguins marching over ice")).verdict == "none"
    assert (await index.select("weather forecast")).picked == ("weather",)


async def test_two_that_tie_are_both_named():
    index = SkillIndex(
        [Skill("cancel_order", "Cancel an order."), Skill("cancel_ticket", "Cancel a ticket.")]
    )
    choice = await index.select("cancel it", k=1)
    assert (choice.verdict, choice.picked) == ("tie", ("cancel_order", "cancel_ticket"))


async def test_permissions_and_domain_limit_every_way_of_being_chosen(embedder):
    index = SkillIndex(ENGLISH, embedder)
    assert "weather" not in await scores(index, "Will it rain in Oslo?", allowed=["refund"])
    assert await scores(index, "weather", allowed=[]) == {}
    assert (await scores(index, "weather, refund, meetings", domain="shop")).keys() == {"refund", "calendar"}
    choice = await index.select("and tomorrow?", history=["weather"], in_play=["weather"], allowed=["refund"])
    assert choice.matches == ()


async def test_skills_can_be_added_replaced_and_removed(embedder):
    index = SkillIndex(ENGLISH, embedder)
    await index.search("refund", domain="shop")
    index.add(Skill("weather", "Track a parcel.", not_for="rain", domain="shop"))
    index.add(Skill("cancel", "Cancel a parcel.", domain="shop"))
    index.remove("refund")
    assert (await scores(index, "refund parcel", domain="shop")).keys() - {"calendar"} == {
        "weather",
        "cancel",
    }
    assert "weather" not in (await index.select("Will it rain in Oslo?")).picked
    with pytest.raises(NotFound):
        index.remove("refund")
    with pytest.raises(ConfigError, match="duplicate"):
        SkillIndex([*ENGLISH, ENGLISH[0]])


@pytest.mark.parametrize(
    ("description", "kept", "against"),
    [
        ("Get the weather. Not for air quality or pollen.", "Get the weather.", ["air quality", "pollen"]),
        ("Get the weather (not for smog). Any city.", "Get the weather (. Any city.", ["smog"]),
        ("Cancels orders; do NOT use this tool for refunds", "Cancels orders;", ["refunds"]),
        ("Cancels orders but does not handle refunds.", "Cancels orders", ["refunds"]),
        ("Cancels orders. For refunds, use refund_order instead.", "Cancels orders.", ["For refunds"]),
        ("Not for: smog. Use for: rain.", "Use for: rain.", ["smog"]),
        ("Weather.\n**Not for:**\n- smog\n- pollen\nAny city.", "Weather.\nAny city.", ["smog", "pollen"]),
        ("查询天气，不适用于空气质量、花粉。", "查询天气，", ["空气质量", "花粉"]),
        ("适用：查天气；禁用：查空气质量", "适用：查天气；", ["查空气质量"]),
        ("禁用：雾霾；适用：下雨", "适用：下雨", ["雾霾"]),
        ("取消订单。退款请用 refund_order。", "取消订单。", ["退款"]),
        ("查询天气，空气质量除外", "查询天气，", ["空气质量"]),
        ("禁用用户账号", "禁用用户账号", []),
        ("列出不支持的机型", "列出不支持的机型", []),
        ("Lists items that are not for sale.", "Lists items that are not for sale.", []),
        ("Use this instead of grep.", "Use this instead of grep.", []),
        (
            "Use this tool instead when the file is large.",
            "Use this tool instead when the file is large.",
            [],
        ),
        ("Runs a query. Use read_only.", "Runs a query. Use read_only.", []),
        ("Not-for-profit lookup.", "Not-for-profit lookup.", []),
    ],
)
def test_what_a_description_rules_out_is_set_apart(description, kept, against):
    assert split_description(description) == (kept, against)


@pytest.mark.parametrize(
    ("base", "more", "query"),
    [
        ("Get the weather for a city.", {"counter_examples": ["Is there smog?"]}, "smog in the city"),
        ("Get the weather for a city.", {"not_for": "smog"}, "smog in the city"),
        ("Get the weather for a city.", {"description": " Not for smog."}, "smog in the city"),
        ("查询城市天气。", {"description": "不适用于雾霾。"}, "城市雾霾"),
        ("查询城市天气。", {"description": "禁用：雾霾"}, "城市雾霾"),
    ],
)
async def test_text_against_a_skill_pushes_it_down_and_never_attracts(base, more, query, embedder):
    plain = SkillIndex([Skill("sky", base)], embedder)
    warned = SkillIndex(
        [Skill("sky", **{**more, "description": base + more.get("description", "")})], embedder
    )
    assert (await scores(warned, query))["sky"] < (await scores(plain, query))["sky"] - 0.1
    assert await scores(warned, "smog 雾霾") == {}


@pytest.mark.parametrize(
    ("description", "counter", "query"),
    [
        (
            "Get the weather.",
            "What's the air quality in Beijing today?",
            "What's the weather in Beijing today?",
        ),
        ("查询天气", "北京今天空气质量怎么样", "北京今天天气怎么样"),
    ],
)
async def test_a_counter_example_spares_a_request_that_only_shares_its_details(
    description, counter, query, embedder
):
    rival = Skill("air_quality", "Get the air quality. 查询空气质量")
    index = SkillIndex([Skill("weather", description, counter_examples=[counter]), rival], embedder)
    assert (await index.select(query)).picked == ("weather",)
    assert "weather" not in await scores(index, counter)


async def test_two_skills_that_rule_each_other_out_are_told_apart_by_meaning_alone():
    class Table:
        name = "table"

        async def embed(self, texts):
            known = {
                "sky": [1, 0, 1, 0],
                "air": [0, 1, 1, 0],
                "rain": [0.3, 0, 1, 0.3],
                "smog": [0, 0.3, 1, -0.3],
            }
            known |= {"haze": [0.32, 0.3, 1, -0.15], "dust": [0, 0.3, 1, 0.3]}
            return [
                [*known[word], 0] if (word := text.split()[-1]) in known else [0, 0, 0, 0, 1]
                for text in texts
            ]

    async def leader(against_air):
        skills = [Skill("a", "sky", counter_examples="smog"), Skill("b", "air", counter_examples=against_air)]
        return (await SkillIndex(skills, Table()).search("haze"))[0].name

    assert (await leader("rain"), await leader("dust")) == ("b", "a")  # dust is no job of a's


async def test_a_request_pushed_off_a_skill_brings_up_its_look_alike_without_picking_it():
    cancel = Skill("cancel", "Cancel a shop order.", counter_examples=["give my money back"])
    choice = await SkillIndex([cancel, *ENGLISH]).select("shop owes me money back")
    assert (choice.verdict, choice.matches[0].name) == ("none", "refund")


@pytest.mark.parametrize("knows_in_play", [True, False])
@pytest.mark.parametrize(
    ("skills", "first", "then", "expected"),
    [
        (ENGLISH, "weather in Rome", "and tomorrow?", "weather"),
        (ENGLISH, "weather in Rome", "What about Paris?", "weather"),
        (ENGLISH, "weather in Rome", "Tomorrow", "weather"),
        (ENGLISH, "weather in Rome", "And the air quality?", "air_quality"),
        (ENGLISH, "weather in Rome", "I want a refund", "refund"),
        (ENGLISH, "weather in Rome", "Tell me a joke", None),
        (CHINESE, "北京天气怎么样", "那明天呢", "weather"),
        (CHINESE, "北京天气怎么样", "上海呢？", "weather"),
        (CHINESE, "北京天气怎么样", "那空气质量呢", "air_quality"),
        (CHINESE, "北京天气怎么样", "再帮我查一下火车票", "train"),
        (CHINESE, "北京天气怎么样", "讲个笑话", None),
    ],
)
async def test_a_follow_up_keeps_the_skill_and_a_new_subject_does_not(
    skills, first, then, expected, knows_in_play, embedder
):
    in_play = ["weather"] if knows_in_play else []
    choice = await SkillIndex(skills, embedder).select(then, history=[first], in_play=in_play, k=2)
    assert choice.picked == ((expected,) if expected else ())
    assert choice.follow_up == (expected == "weather")
    assert "weather" in [match.name for match in choice.matches]


async def test_a_corrected_pick_outlives_a_restart_and_is_shown_to_nobody(tmp_path, embedder):
    file, request = tmp_path / "corrections.jsonl", "Weather for Ann's asthma"
    index = SkillIndex(ENGLISH, embedder, corrections=file)
    await index.correct(request, "refund")
    await index.correct(request, "air_quality", wrong="weather")
    for each in (index, SkillIndex(ENGLISH, embedder, corrections=file)):
        choice = await each.select("weather for ann's ASTHMA!")
        assert choice.picked == ("air_quality",)
        assert "refund" not in await scores(each, "asthma")
        other = await each.select("forecast for asthma")
        assert "Ann" not in str(other.to_json()) + each["air_quality"].card() + each["weather"].card()


async def test_a_wrong_correction_saves_nothing(tmp_path):
    index = SkillIndex(ENGLISH, corrections=tmp_path / "corrections.jsonl")
    with pytest.raises(NotFound):
        await index.correct("smog", "air")
    for request, wrong in [("?!", None), ("long " * 999, None), ("smog", "weather")]:
        with pytest.raises(InputError):
            await index.correct(request, "weather", wrong=wrong)
    assert list(tmp_path.iterdir()) == []


async def test_corrections_survive_an_editor(tmp_path):
    file = tmp_path / "corrections.jsonl"
    file.write_text('{"request": "雾霾大吗", "right": "air_quality"}', encoding="utf-16")
    await SkillIndex(CHINESE, corrections=file).correct("还我钱", "refund")
    index = SkillIndex(CHINESE, corrections=file)
    assert [(await index.select(query)).picked for query in ("雾霾大吗", "还我钱")] == [
        ("air_quality",),
        ("refund",),
    ]
    file.write_text('\n{"request": 3}')
    with pytest.raises(ConfigError, match=r"corrections\.jsonl: line 2"):
        SkillIndex(CHINESE, corrections=file)


async def test_a_restart_embeds_only_the_query(tmp_path):
    skills = [*ENGLISH, Skill("cancel", "Cancel an order. Not for refunds.")]
    await SkillIndex(skills, Hashing(), cache=tmp_path / "vectors.db").prepare()
    embedder = Hashing()
    await SkillIndex(skills, embedder, cache=tmp_path / "vectors.db").search("rain")
    assert embedder.seen == ["rain"]


async def test_a_failed_embedder_gives_the_lexical_choice_and_is_recorded():
    embedder = Hashing()
    index, embedder.down = SkillIndex(ENGLISH, embedder), True
    choice = await index.select("refund", history=["hello"])
    assert choice.matches == (await SkillIndex(ENGLISH).select("refund", history=["hello"])).matches
    assert choice.to_json()["degraded"] == [{"stage": "embedder", "reason": "hashing: OSError: no route"}]
    embedder.down = False
    assert "meaning" in (await index.search("refund"))[0].signals


class Grader:
    name, window = "grader", 8000

    def __init__(self, favourite):
        self.favourite = favourite

    async def complete(self, request, on_text=None):
        if not self.favourite:
            raise Fault("overload", "busy")
        cards = json.loads(request.messages[-1].content)["candidates"].values()
        return Reply(str([10 * card.startswith(self.favourite) for card in cards]))


async def test_a_model_reranks_by_cards_and_may_fail_or_reject_all():
    async def choose(favourite):
        return await SkillIndex(ENGLISH, reranker=Grader(favourite)).select("forecast for the city")

    assert (await choose("air_quality")).picked == ("air_quality",)
    assert (await choose("nothing")).verdict == "none"
    failed = await choose(None)
    assert (failed.picked, failed.degraded[0].stage) == (("weather",), "reranker")


async def test_a_cross_encoder_is_never_shown_what_a_skill_is_not_for():
    class Crossing:
        name = "crossing"

        async def relevance(self, query, texts):
            self.texts = texts
            return [0.5] * len(texts)

    reranker = Crossing()
    skill = Skill("sky", "Get the weather. Not for smog.", examples=["rain?"], counter_examples=["pollen?"])
    await SkillIndex([skill], reranker=reranker).search("weather")
    assert reranker.texts == ["sky: Get the weather. rain?"]


async def test_lint_shows_the_confusing_request_and_its_suggestion_ends_it(embedder):
    refund = Skill("refund", "Give money back.", examples=["I cancelled and was still charged"])
    cancel = {"name": "cancel", "description": "Cancel a purchase that is still open."}
    (confusion,) = await lint([refund, Skill(**cancel), *ENGLISH[:1]], embedder)
    assert (confusion.skills, confusion.merge) == (("refund", "cancel"), False)
    assert (
        confusion.suggestion == 'Add "I cancelled and was still charged" to the counter-examples of cancel.'
    )
    assert (
        await lint([refund, Skill(**cancel, counter_examples=confusion.mistakes[0].request)], embedder) == []
    )


async def test_lint_suggests_merging_twins_and_passes_distinct_skills():
    city = {"properties": {"city": {"type": "string"}}}
    twins = [
        Skill(f"temp_{unit}", f"Get a city's outdoor temperature in {unit}.", city)
        for unit in ("kelvin", "celsius")
    ]
    (confusion,) = await lint(twins + ENGLISH[2:])
    assert confusion.merge
    assert "'kelvin' and 'celsius'" in confusion.suggestion


@pytest.mark.parametrize(("name", "floor"), [("bfcl", 0.85), ("acebench_zh", 0.975)])
async def test_lexical_recall_on_public_data_does_not_regress(data, name, floor):
    index = SkillIndex(load_skills(data / "runtime" / name / "skills.jsonl"))
    found = []
    for line in (data / "runtime" / name / "queries.jsonl").read_bytes().splitlines():
        query = json.loads(line)
        names = await scores(index, "\n".join([*query.get("history", ()), query["query"]]))
        found.append(np.mean([gold in names for gold in query["gold"]]))
    assert np.mean(found) >= floor
