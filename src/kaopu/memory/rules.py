"""What can be remembered, how long it lasts, and who is believed. All of it is data."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kaopu.search import fold, terms

DAY = 86_400.0

# A statement's trust is its source's weight times its confidence.
TRUST = {"user": 1.0, "operator": 1.0, "tool": 0.8, "task": 0.8, "model": 0.7, "recurring": 0.6}
UNKNOWN_TRUST = 0.5
REPEATS = 2  # occasions on which a candidate must be heard before it counts


@dataclass(frozen=True, slots=True)
class Decay:
    """Confidence halves every `half_life`, and the item ends `lasts` after it was last said."""

    half_life: float | None = None
    lasts: float | None = None


TYPES = {
    "fact": Decay(),
    "preference": Decay(),
    "habit": Decay(half_life=120 * DAY, lasts=240 * DAY),
    "conclusion": Decay(half_life=180 * DAY, lasts=365 * DAY),
    "plan": Decay(half_life=30 * DAY, lasts=45 * DAY),
    "passing": Decay(half_life=7 * DAY, lasts=14 * DAY),
}


@dataclass(frozen=True, slots=True)
class Key:
    """A field of the profile.

    With `many`, values add up; without, a new one replaces the old. A key with a `standing` rank is in every
    prompt, lowest rank first. `cues` are the words with which people ask for it.
    """

    type: str = "fact"
    many: bool = False
    standing: int | None = None
    cues: str = ""
    aliases: str = ""


_FOOD = "food eat meal dinner lunch restaurant recipe 吃 菜 饮食 忌口 餐厅"
KEYS = {
    "allergy": Key(
        "fact", True, 0, f"allergy allergic 过敏 {_FOOD}", "allergies allergen allergens 过敏 过敏原"
    ),
    "condition": Key("fact", True, 0, "health medical condition illness 健康 疾病 病史 身体", "conditions"),
    "diet": Key("preference", False, 1, f"diet dietary {_FOOD}"),
    "name": Key("fact", False, 1, "name called 名字 姓名 称呼 叫什么 我是谁", "姓名 名字"),
    "language": Key("preference", False, 1, "language 语言", "语言"),
    "instruction": Key("preference", True, 2, "instruction preference 要求 偏好", "instructions"),
    "likes": Key(
        "preference", True, 3, "like prefer preference taste hobby 喜欢 偏好 口味 爱好", "hobbies 爱好"
    ),
    "favourite": Key("preference", False, 3, "favourite favorite like 最喜欢 最爱"),
    "seat": Key("preference", False, 3, "seat flight train 座位 机票 车票"),
    "habit": Key("habit", True, 3, "habit usually routine 习惯 平时", "habits"),
    "home": Key(
        cues="home live city address weather nearby 住在哪里 住哪儿 居住 城市 我家 地址 天气 附近",
        aliases="home_city city residence 城市 居住地 住址",
    ),
    "hometown": Key(cues="hometown born grew 老家 家乡 哪里人", aliases="老家 家乡"),
    "job": Key(cues="job work occupation profession 工作 职业 做什么", aliases="occupation profession 职业"),
    "employer": Key(cues="employer company work 公司 单位 工作 上班", aliases="company 公司"),
    "workplace": Key(cues="workplace work office commute 工作 上班 通勤"),
    "study": Key(cues="study school university major 学校 大学 专业"),
    "age": Key(cues="age old 年龄 年纪 几岁 多大", aliases="年龄"),
    "birthday": Key(cues="birthday born birth 生日 出生", aliases="生日"),
    "marriage": Key(cues="married single marital 结婚 婚姻 单身"),
    "children": Key(cues="children kids family 孩子 小孩 家庭"),
    "pet": Key(many=True, cues="pet animal 宠物", aliases="pets 宠物"),
    "car": Key(cues="car drive vehicle 开什么车 汽车"),
    "email": Key(cues="email mail contact 邮箱 邮件 联系方式", aliases="email_address 邮箱"),
    "phone": Key(
        cues="phone number mobile contact 手机号 电话 联系方式", aliases="phone_number 手机号 手机号码 电话"
    ),
    "state": Key("passing", True, cues="lately currently feel 最近 身体 状态"),
    "plan": Key("plan", True, cues="plan trip schedule upcoming 计划 安排 行程 打算"),
    "conclusion": Key("conclusion", True, cues="conclusion decided result 结论 决定 结果"),
    "note": Key(many=True),
}
_ALIASES = {alias: name for name, key in KEYS.items() for alias in key.aliases.split()}


def key_name(name: str) -> str:
    """The usual spelling of a key: "Home city" is "home"."""
    name = re.sub(r"[\s-]+", "_", fold(name).strip())
    return _ALIASES.get(name, name)


def key_of(name: str | None) -> Key:
    """The rules for a key, or for its family: "favourite.colour" has those of "favourite"."""
    return KEYS.get((name or "").partition(".")[0], Key())


_PADDING = re.compile(
    r"\b(?:an?|the|any|all|very|too|really|to|eat(?:ing)?|drink(?:ing)?|foods?|dish(?:es)?|stuff|things"
    r"|city)\b"
    r"|^[吃喝]|^(?:太|很|比较)|(?:的?(?:东西|食物|食品|口味)|的菜|一?点的?|[的市类])$"
)
_SAME = {
    "辣椒": "辣",
    "辛辣": "辣",
    "辣味": "辣",
    "辣菜": "辣",
    "spici": "辣",
    "spice": "辣",
    "甜食": "甜",
    "甜品": "甜",
}
_SAME |= {"coriand": "香菜", "cilantro": "香菜", "peanut": "花生", "seafood": "海鲜", "coffe": "咖啡"}


def identity(value: str) -> str:
    """Equal for two wordings of one value, such as 吃辣 and 辣的, or "Peanuts" and "peanut"."""
    folded = fold(value).strip()
    bare = _PADDING.sub("", _PADDING.sub("", folded)).strip() or folded
    words = [word if not word.isascii() else " ".join(terms(word)) for word in re.findall(r"\w+|[+#]", bare)]
    plain = " ".join(word or "+" for word in words) or folded
    return _SAME.get(plain, plain)


def mentions(text: str, value: str) -> bool:
    value = re.escape(re.sub("^[吃喝](?=.)", "", fold(value)))
    return bool(re.search(rf"(?<![a-z0-9]){value}(?:e?s)?(?![a-z0-9])", fold(text)))
