import re
import subprocess
import sys
import tomllib
from datetime import date
from decimal import Decimal
from importlib import resources
from typing import Annotated, Literal

import pytest
from hypothesis import given, strategies as st
from pydantic import BaseModel, Field, model_validator

from kaopu import Agent, ConfigError, effect
from kaopu.forms import Form, Option, Slot

CITIES = [Option("Paris", names=["Paris", "巴黎"]), Option("Rome", names=["Rome", "罗马"])]
HOTELS = {"Paris": ["Lumen", "Central"], "Rome": ["Aurora", "Central"]}


class Stay(BaseModel):
    city: Annotated[
        str, Slot(options=CITIES, ask={"en": "Where to?", "zh": "去哪儿？"}, why="Prices differ.")
    ]
    hotel: Annotated[
        str,
        Slot(options=lambda _, v: [Option(h) for h in HOTELS.get(v.get("city"), [])], depends_on=["city"]),
    ]
    nights: Annotated[int, Field(gt=0, le=30), Slot(names=["night", "晚"])]
    day: date
    room: Literal["single", "twin"] = "single"
    deposit: Annotated[
        Decimal, Slot(infer=lambda rate, v: v["nights"] * (rate or 10) if "nights" in v else None)
    ]
    request: Annotated[str, Slot(offer=True)] = ""

    @model_validator(mode="after")
    def _open(self):
        if self.hotel == "Aurora" and self.room == "twin":
            raise ValueError("The Aurora has no twins.")
        return self


FORM = Form(Stay, intent="book|订", words=["stay|at", "酒店|在"])
FULL = ["book Paris, 2 nights from 2030-01-31", "Central", "skip"]


def talk(first, *texts):
    draft = FORM.start(first)
    for text in texts:
        draft = draft.hear(text)
    return draft


def test_it_asks_for_one_thing_at_a_time_and_marks_each_source():
    draft = talk("book a hotel")
    assert (draft.question.text, draft.question.options) == ("Where to?", ("Paris", "Rome"))
    draft = talk("book a hotel", "the second one", "1", "three", "2030年1月31日", "a quiet room, if possible")
    assert {name: (field.value, field.source) for name, field in draft.fields.items()} == {
        "city": ("Rome", "said"),
        "hotel": ("Aurora", "said"),
        "nights": (3, "said"),
        "day": (date(2030, 1, 31), "said"),
        "room": ("single", "default"),
        "deposit": (30, "inferred"),
        "request": ("a quiet room, if possible", "said"),
    }
    assert (draft.status, draft.question, draft.value.nights) == ("ready", None, 3)


def test_several_values_come_in_one_breath_in_either_language():
    assert talk("book a twin, 4 nights in Rome").values == {
        "city": "Rome",
        "nights": 4,
        "room": "twin",
        "deposit": 40,
    }
    assert talk("帮我订巴黎的酒店，2晚").values["nights"] == 2
    assert talk("订酒店").question.text == "去哪儿？"


def test_a_correction_clears_what_depended_on_it_and_nothing_else():
    ready = talk(*FULL)
    moved = ready.hear("not Paris, Rome")
    assert (moved.asking, moved.values["nights"], ready.status) == ("hotel", 2, "ready")
    assert ready.hear("Paris").status == "ready"
    assert ready.hear("make it 5 nights").values["deposit"] == 50


@pytest.mark.parametrize("words", ["0", "31", "2.5", "3 or 4", "about 3"])
def test_a_value_that_is_inexact_or_invalid_is_asked_for_again(words):
    draft = talk("book Paris", "Lumen", words)
    assert draft.asking == "nights"
    assert f'"{words}"' in draft.question.text


def test_the_models_own_validator_reopens_the_form():
    draft = talk("book a twin in Rome, 2 nights from 2030-01-31", "Aurora", "skip")
    assert draft.question.text == "The Aurora has no twins. What would you like to change?"
    assert draft.hear("room").hear("single").status == "ready"


def test_the_moves_that_give_no_value():
    draft = talk("book a hotel")
    assert draft.hear("why do you need that?").question.text == "Prices differ.\nWhere to?"
    assert draft.hear("再说一遍").question == draft.question
    assert "cannot be skipped" in draft.hear("skip").question.text
    assert [draft.hear(text).status for text in ("no, forget it", "转人工")] == ["cancelled", "handed_off"]


def test_three_misses_in_a_row_hand_off():
    assert talk("book", "eh", "eh", "Paris", "eh", "eh").status == "asking"
    assert talk("book", "eh", "why?", "eh", "eh").status == "handed_off"


def test_the_plain_form_has_everything_so_far_and_can_be_sent_back():
    draft = talk("book 2 nights in Paris", "show me the form")
    assert "city: Paris\nhotel:\nnights: 2" in draft.question.text
    filled = draft.hear(draft.summary.replace("hotel:", "hotel: Lumen").replace("day:", "day: 2030/1/31"))
    assert (filled.status, filled.fields["hotel"].source) == ("ready", "edited")


def test_a_document_fills_gaps_but_never_replaces_the_users_values():
    draft = talk("book Paris").fill({"city": "Rome", "nights": "七"}, "document")
    assert (draft.values["city"], draft.values["nights"], draft.fields["nights"].source) == (
        "Paris",
        7,
        "document",
    )


@given(st.lists(st.text("Paris 2,:\n不是改成第个()0.-'\"request备注\0", max_size=30), max_size=5))
def test_any_messages_leave_a_question_a_valid_model_or_an_ending(texts):
    for draft in (talk("book", *texts), talk(*FULL, *texts)):
        assert draft.ended or draft.question or isinstance(draft.value, Stay)


def test_a_mistake_in_a_declaration_is_named():
    class Backwards(BaseModel):
        hotel: Annotated[str, Slot(depends_on=["city"])]
        city: str

    with pytest.raises(ConfigError, match="declared before"):
        Form(Backwards)


async def test_it_plugs_into_an_effect_with_typed_arguments(start):
    booked = []

    @effect(parameters=FORM, check=FORM.check)
    def book(city: str, hotel: str, nights: int, day: date, deposit: Decimal, *, key: str) -> None:
        booked.append((city, hotel, nights, day, deposit))

    chat = (await start(Agent("desk", tools=[book], routes=[FORM.route("book")]), deps=25)).chat(user="u")
    form = [await chat.send(text) for text in FULL][-1]
    assert "cannot approve" in (await chat.send("yes")).text
    assert (await chat.amend(form.id, city="Rome")).options == ("Aurora", "Central")
    await chat.send("Aurora")
    await chat.approve((await chat.send("make it 3 nights")).id)
    assert booked == [("Rome", "Aurora", 3, date(2030, 1, 31), Decimal(75))]


def test_reading_an_amount_imports_nothing_heavy():
    code = "import sys, kaopu.forms; assert not {'pydantic', 'sqlalchemy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_phrase_has_the_same_blanks_in_both_languages():
    table = tomllib.loads(resources.files("kaopu.forms").joinpath("phrases.toml").read_text("utf-8"))
    for name, phrase in table.items():
        assert set(re.findall(r"{\w+}", phrase["en"])) == set(re.findall(r"{\w+}", phrase["zh"])), name
