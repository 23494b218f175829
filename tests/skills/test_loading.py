import json
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, strategies as st

from kaopu.core.errors import ConfigError, InputError, NotFound
from kaopu.skills import BadSkills, Skill, SkillIndex, load_skills
from kaopu.skills.files import parse_yaml

WEATHER = """\
---
name: weather
description: 查询城市今天和未来几天的天气. Use when: asked about rain,
  or ticket #12.
license: MIT
metadata:
  author: someone
  counter-examples: |
    北京空气质量怎么样
    - Is there smog?
examples: [明天会下雨吗, no]
---

# Weather
Give the temperature first.

---
Then the rain.
"""


def write(folder, text=WEATHER, name="SKILL.md", encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_skill_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    folder = write(tmp_path / "life" / "weather", WEATHER.replace("\n", newline), "skill.MD", encoding)
    assert load_skills(tmp_path) == [
        Skill(
            "weather",
            "查询城市今天和未来几天的天气. Use when: asked about rain, or ticket #12.",
            examples=["明天会下雨吗", "no"],
            counter_examples=["北京空气质量怎么样", "Is there smog?"],
            body="# Weather\nGive the temperature first.\n\n---\nThen the rain.",
            folder=folder,
        )
    ]


def test_no_break_spaces_from_a_web_page_change_nothing(tmp_path):
    front, body = WEATHER.split("# Weather")
    clean = load_skills(write(tmp_path))
    assert load_skills(write(tmp_path, front.replace(" ", "\u00a0") + "# Weather" + body)) == clean


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must begin with front matter"),
        ("# Title\n---\nname: a\n---", "must begin with front matter"),
        ("---\nname: a\ndescription: b\n", "not closed"),
        ("---\n---\n", "`name` is missing"),
        ("---\nname: a\ndescription:\n---", "`description` is missing"),
        ("---\nname: a\ndescription: [b]\n---", "`description` .* must be text"),
        ("---\nname: ../a b\ndescription: b\n---", "letters, digits and hyphens"),
        ("---\nname: a\ndescription: b\nname: c\n---", "line 4 .* `name` is given twice"),
        ("---\nname: a\ndescription: b\nreturns: c: d\n---", "line 4 .* in quotes"),
        ("---\nname: a\ndescription: b\nexamples: [{x: y}]\n---", "`examples` .* list of texts"),
        ("---\nname: a\ndescription: b\ncounter_example: c\n---", "Did you mean `counter_examples`"),
        ("---\n- a\n---", "must be a mapping"),
        ("---\nname: !!python/name:os.getcwd\n---", "not valid YAML"),
        pytest.param("---\nname: " + "[" * 5000 + "\n---", "too deeply", id="deep"),
        pytest.param(f"---\n{BOMB}---", "over 100,000 values", id="aliases"),
        pytest.param(WEATHER + "x" * 1_000_000, "over 1,000,000 bytes", id="large"),
    ],
)
def test_a_malformed_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(BadSkills, match=rf"bad.SKILL\.md: .*{cause}"):
        load_skills(write(tmp_path / "bad", text))


def test_all_problems_are_reported_at_once_and_a_duplicate_names_both_files(tmp_path):
    for name, text in {"a": WEATHER, "b": WEATHER, "c": "", ".git": "", "a/inner": ""}.items():
        write(tmp_path / name, text)
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(BadSkills) as raised:
        load_skills(tmp_path)
    duplicate, _ = raised.value.problems
    assert all(part in duplicate for part in ("duplicate", *(str(tmp_path / n / "SKILL.md") for n in "ab")))


@pytest.mark.parametrize(("path", "cause"), [(".", "no SKILL.md"), ("missing", "no such file")])
def test_a_path_without_skills_is_an_error(tmp_path, path, cause):
    with pytest.raises(BadSkills, match=cause):
        load_skills(tmp_path / path)


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
RECORDS = [
    {"name": "天气", "description": "Weather.", "parameters": SCHEMA},
    {"name": "b", "description": "B."},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("skills.json", json.dumps(RECORDS)),
        ("skills.JSON", json.dumps({"tools": RECORDS}).replace('"parameters"', '"inputSchema"')),
        ("skills.json", json.dumps([{"type": "function", "function": record} for record in RECORDS])),
        ("skills.jsonl", "\n\n".join(map(json.dumps, RECORDS)).replace('"name"', '"Name"')),
        ("skills.yaml", yaml.dump({"skills": RECORDS})),
        ("skills.yml", yaml.dump_all(RECORDS)),
    ],
)
def test_catalogues_in_their_usual_shapes(tmp_path, name, text):
    assert load_skills(write(tmp_path, text, name) / name) == [Skill(**record) for record in RECORDS]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"name": "a", "description": "b"}\n{"name"', "line 2 is not valid JSON"),
        ('\n{"name": "a"}', "line 2: `desc"),
    ],
)
def test_a_bad_line_of_a_catalogue_is_numbered(tmp_path, text, cause):
    with pytest.raises(BadSkills, match=cause):
        load_skills(write(tmp_path, text, "skills.jsonl") / "skills.jsonl")


@pytest.fixture
def skill(tmp_path):
    write(tmp_path / "weather-private", "secret", "key.txt")
    folder = write(tmp_path / "weather")
    write(folder / "references", "城市代码：北京是一零一零一，上海是一零一零二\r\n", "codes.md", "gb18030")
    write(folder, "secret", ".env")
    (folder / "out.txt").symlink_to(tmp_path / "weather-private" / "key.txt")
    (folder / "out").symlink_to(tmp_path / "weather-private")
    (folder / "env.txt").symlink_to(folder / ".env")
    (folder / "loop").symlink_to(folder / "loop")
    return load_skills(folder)[0]


def test_reference_files_are_listed_and_read_on_demand(skill):
    assert skill.references() == ["references/codes.md"]
    assert skill.instructions().endswith("Then the rain.\nReference files: references/codes.md")
    assert skill.read("references\\codes.md") == "城市代码：北京是一零一零一，上海是一零一零二\n"
    (skill.folder / "big.txt").write_text("x" * 1_000_001)
    with pytest.raises(InputError, match="Split it"):
        skill.read("big.txt")


@pytest.mark.parametrize(
    "path",
    [
        "../weather-private/key.txt",
        "{root}/weather-private/key.txt",
        "out.txt",
        "out/key.txt",
        ".env",
        "env.txt",
        "loop",
        "loop/../out.txt",
        "references",
        "",
        "a\0b",
        "x" * 5000,
    ],
)
def test_a_skill_cannot_read_outside_its_folder(skill, tmp_path, path):
    with pytest.raises(NotFound, match=r"Its files are: references/codes\.md"):
        skill.read(path.format(root=tmp_path))


def test_a_skill_file_that_links_outside_is_refused_but_a_linked_folder_is_not(tmp_path):
    real = write(tmp_path / "real")
    (tmp_path / "folder").symlink_to(real)
    assert load_skills(tmp_path / "folder")[0].folder == real
    (tmp_path / "file").mkdir()
    (tmp_path / "file" / "SKILL.md").symlink_to(real / "SKILL.md")
    with pytest.raises(BadSkills, match="outside the skill's folder"):
        load_skills(tmp_path / "file")


def test_a_card_is_short_and_the_instructions_hold_the_rest():
    tool = SimpleNamespace(name="refund", description="Refund an order.", parameters={"type": "object"})
    skill = Skill.from_tool(tool, examples=["abcd", *"efg"], not_for="cancelling", returns="A receipt.")
    assert skill.tools == (tool,)
    assert skill.card().splitlines() == [
        "refund: Refund an order.",
        "Not for: cancelling",
        'Parameters: {"type":"object"}',
        "Examples: abcd | e | f",
    ]
    assert skill.instructions() == "Returns: A receipt."


@pytest.mark.parametrize("wrong", [{"name": ""}, {"name": "a\nb"}, {"parameters": "city"}, {"examples": [1]}])
def test_a_skill_made_wrongly_in_code_is_refused(wrong):
    with pytest.raises(ConfigError):
        Skill(**{"name": "a", "description": "b", **wrong})


async def test_a_skill_lists_neither_installed_packages_nor_other_users_corrections(tmp_path):
    (tmp_path / "SKILL.md").write_text("---\nname: pdf\ndescription: Fill in forms\n---\n")
    for name in ("node_modules/x/a.js", "references/b.md"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("text")
    index = SkillIndex.load(tmp_path)
    await index.correct("Ann's tax return", "pdf")
    assert index["pdf"].references() == ["references/b.md"]
    with pytest.raises(NotFound):
        index["pdf"].read("corrections.jsonl")


def test_a_skill_that_an_editor_saved_as_text_is_reported_and_not_just_missing(tmp_path):
    for folder, name in (("one", "SKILL.md"), ("two", "SKILL.md.txt")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(f"---\nname: {folder}\ndescription: A job\n---\n")
    with pytest.raises(BadSkills, match=r"SKILL\.md\.txt: rename it"):
        load_skills(tmp_path)


def test_yaml_reads_as_a_number_only_what_is_plainly_one():
    texts = ["0123", "12:30", "1_000", "+8613800138000", "0x1F", "1:30.5", "no", "2024-01-01"]
    assert parse_yaml(f"[{', '.join(texts)}, -12, 0, 0.5, True]") == [[*texts, -12, 0, 0.5, True]]


MARKS = [
    "---\n",
    "name: a\n",
    "description: ",
    "metadata:\n  ",
    "examples:",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "!!bool ",
]
MARKS += ["? ", "|\n  ", "not for ", "不适用", "\n", "\r\n", "\t", "\0", "skills", "=", *"{}[],:\"'#1."]


@given(
    st.lists(st.sampled_from(MARKS), max_size=30),
    st.sampled_from(["SKILL.md", "a.yaml", "a.json", "a.jsonl"]),
)
def test_any_file_gives_skills_that_can_be_searched_or_a_message(tmp_path_factory, marks, name):
    file = tmp_path_factory.getbasetemp() / name
    file.write_text("---\n" * (name == "SKILL.md") + "".join(marks) + "\n---\n" * (name == "SKILL.md"))
    try:
        assert len(SkillIndex(load_skills(file))) > 0
    except BadSkills as error:
        assert name in str(error)  # noqa: PT017 (either ending is right)
