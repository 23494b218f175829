"""The words in which people ask for a transfer, as a `Form`'s patterns.

`_` is an optional space. `<payee>` stands for that slot's value, and in `HARMLESS`, `\\x00` for any value.
"""


def _any(*alternatives: str) -> str:
    return f"(?:{'|'.join(alternatives)})"


# People

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许邓冯韩曹曾彭萧蔡潘田董袁于余叶蒋杜苏魏程吕丁"
    "沈任姚卢钟姜崔谭陆范汪廖石金韦贾夏方邹熊白孟秦邱侯江尹薛闫段雷龙史陶贺毛郝顾龚邵钱戴严孔"
)
_KIN = _any(
    "爸爸?|老爸|父亲|哥哥?|姐姐?|弟弟?|妹妹?|爷爷|奶奶|外[公婆]|舅舅|叔叔|阿姨|儿子|女儿|朋友|同[事学]|房东",
    "老[婆公板师]|媳妇|妻子|丈夫|爱人|对象|孩子|[婆姑姨舅叔伯婶嫂侄孙]|室友|邻居|闺蜜|家[人里]|公[公司]",
)
_TITLES = _any("朋友|同[事学]|室友|邻居|老板|好友|哥们儿?|兄弟|闺蜜|客户")  # as in 我朋友张三
_PEOPLE = _any(
    "brother|sister|wife|husband|son|daughter|dad|father|uncle|aunt|cousin|grand(?:[mp]a|mother|father|son)",
    "(?:boy|girl)?friend|partner|kids?|boss|colleague|co-?worker|roommate|neighbou?r|landlord|company",
)

# Requests

_GIVE = _any("give|shoot|reimburse|refund|lend|loan|tip|gift|slip|toss|spot|donate")
_MONEY = "(?:some )?(?:money|funds|cash)"
INTENT = _any(
    "转账|汇款|付款|打款|打钱|支付|[转汇付打]|借给|结(?:一?下)?账|还(?=给|_<payee>|[他她钱])",
    "发(?=个?<amount>|个?<memo>|给<payee>)|[交缴](?=<amount>|<memo>|给)|拿出?(?=<amount>给)",
    "[划拨寄存充](?=<amount>|[给到])|(?:[补退]|报销)(?=<amount>|给)",
    "send|sending|tra[ns]{1,2}f+er|transferr?ing|pay|paying|repay|wire|wiring|remit|remittance|payment|transaction",
    f"(?:{_GIVE}|top up) (?:<payee>|him|her|them)|move {_MONEY}",
    f"(?:{_GIVE}|fire off|move|get|put|deposit|forward) (?:<amount>|{_MONEY})(?: over| back)? (?:to|in|into)",
    "(?<=need |want |like |have )<amount> (?:sent|transferred|paid)",
)
_GAP = "[ ,，:]*"
TERSE = _any(
    rf"^(?:收款人|payee|to)?{_GAP}<payee>{_GAP}(?:金额|amount)?{_GAP}<amount>(?:{_GAP}(?:<\w+>|please))*[.。!]?$",
    "给_<payee>[,，个]?<amount>",
    "(?:^|: )<amount>_(?:to |给)<payee>",
)
# These are made of harmless words, and yet ask for no payment.
NO_REQUEST = _any(
    # The money goes the other way.
    r"(?:用|从|\b(?:from|using|by)\b)_(?:my )?(?:card |account )?<payee>",
    f"给我(?!.*给<payee>|的?{_TITLES}<payee>)|[往到]我的?(?:银行)?[卡账]|^借<payee>|向<payee>借",
    r"\b(?:send|pay|give|transfer|wire|lend|repay|to) (?:me|us)\b",
    # Someone else pays.
    "(?<![给向往到是人成为:欠友事学居板户])<payee>(?!那[儿里边]|的?(?:账户|卡[里上]?)[转汇]入)"
    "[^,，<]{0,3}(?:[给向](?![他她])|[转汇付打还借交寄](?!给?[他她]))",
    r"(?:^|[.,] |want |need |let |have )<payee>,? (?:\w+ ){0,2}(?:send|pay|transfer|sent|paid|has)",
    r"[他她][要想再]?[给向]|\b(?:he|she|they)\b.*\b(?:send|pay|transfer)",
    # It is done, or only spoken of.
    "[转汇付打款账](?:<amount>)?的(?![人款钱])|[转汇付打款账]好了|^[^先就那]*<payee>.*<amount>好了",
    "到账(?!方式|时间)|谢谢你[给帮]|^[要是能].*嘛$",
    "^(?:the|my|this|that) (?:transfer|payment)(?! (?:should|will|must|needs))",
    r"\b(?:for|done) (?:sending|paying|transferr?ing)",
)
HARMLESS = [
    rf"(?:{_TITLES}|欠|借的?|拿出?|一?点|名字[叫是]?)(?=\x00)|(?<=\x00)(?:当[作做]?|作为|算)(?=\x00)",
    r"[借划拨寄存充交缴补退](?=[给到\x00])|结(?=一?下?账)",
    "到账(?:方式|时间)?|的方式|过去|出去|银行卡|账[户号上]|名下|户头|款项|资金|现金|收款方|一?[点些]儿?钱|人民币",
    "[转汇]入|的人|[给向往到从走钱卡里上他她款账人还发进入至去]",
    "(?:savings|checking) or (?:savings|checking)|either|money|funds?|cash|sum|total|worth|banks?|accounts?|card",
    "debit|savings?|checking|balance|app|in-app|visa|master_card|credit(?! card)|wallet|source|funding|destination",
    "transfers|payments|receiv(?:e|es|er|ing)|deposit(?:ed|ing)?|withdrawn?|drawn?|taken|giving|mov(?:e|ed|ing)",
    f"{_GIVE}|forward|comes?|coming|sent|transferred|wired|paid|back|arriv(?:e|ing|al)|delivery|owe|goes|pull",
    "debited|charge|deduct(?:ed)?|direct(?:ed)?|across|top|fire|online|electronic|new|quick|other|owned",
    "he|she|they|he's|she's|him|her|his|them|their|some(?:one|body)(?:'s)?|else(?:'s)?|person|friend(?:'s)?|pal",
    rf"contact|beneficiary|holder|belong(?:s|ing)?|{_PEOPLE}(?=,? \x00)",
]

# The payee

_PAID = "(?:paid|sent money to|transferred to)"
LAST_PAYEE = _any(
    "(?:上一?次|上回|上一笔|最近一[次笔]|刚才|刚刚)的?(?:(?:转账|汇款|付款|转过账?|转钱|转|收款)的?)?"
    "(?:那[个位]?)?(?:收款人|人|那位)",
    "(?:上|最近)一?[个位]收款人",
    f"(?:the|my) (?:last|previous|latest|most recent) (?:payee|recipient|(?:person|one)(?: that)? i {_PAID})",
    f"(?:the (?:person|one)|who(?:m?ever)?) i (?:last {_PAID}|{_PAID} last(?: time)?)",
    "the same (?:person|payee) as (?:last time|before)",
)
ACCOUNT_NUMBER = _any(
    r"(?:账号|卡号|账户|\baccount(?: number| no\.?)?)_[是为:]?_"
    "([0-9][0-9*]{2,}(?: [0-9*]{3,4}(?= [0-9*]|[转汇付打,，]))*)",
    "(?<=[给向往])_([0-9]{4,})(?=_[转汇付打])",
)
_NAME = rf"[{_SURNAMES}小老阿](?:(?![转汇付打发给了过的吗呢不别再也和跟每各])[\u4e00-\u9fff]){{1,2}}?"
STRANGER = _any(
    f"(?<=[给向往])_((?:我的?)?{_KIN}|{_NAME})(?=_(?:$|[转汇付打发吧,，。0-9¥]))",
    r"\b(?:to|for|send|pay|give|wire) ((?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?))\b",
    r"(?<!want |need |like |have )\b(?:to|send|pay|give) (?:my )?([a-z]+)(?= [0-9$¥]|[.!]?$)(?<!attention)",
)
# Someone who is known by way of a payee, or is paid for.
NOT_THE_PAYEE = _any(
    "<payee>(?:'s|的)_(?:<payee>|人)",
    f"<payee>_(?:[他她]?的|[他她]|'s)?_(?:{_TITLES}|{_PEOPLE})|{_PEOPLE} of (?:my )?<payee>",
    "(?<![改换成人])为<payee>[付还交]",
)
ABOUT_PAYEE = _any(
    _KIN,
    "(?<!本)人(?!民币)|名字|(?:不[是要]|别)[给转]{0,2}[他她]|给[他她]的",
    rf"(?<!same )\b(?:{_PEOPLE}|person|guy|name|(?:some|any)(?:one|body) else(?!'s)|not (?:him|her))\b",
)
_NOBODY_ELSE = rf"(?!.*(?:{_KIN}|\b{_PEOPLE}\b|[替帮和跟]<payee>|<payee>.*(?:[个位]|\ban? ).*[,，]))"
PAYEE_REFERRED = _any(
    # The remark's subject, with nobody else in sight, is the one whom "her" stands for.
    f"^{_NOBODY_ELSE}(?:.*(?:[是欠]|借了|忘了[给还]|forgot to pay |owe |it's |it is |[,，.] ?))?"
    "<payee>(?!的(?!<amount>|钱|生日)|[他她家]|'s (?!birthday))"
    r".*(?:[给还转付][他她]|(?:send|pay|give|wire|to) (?:him|her)\b)",
    "^(?:上[次回]|上个?月)我?给<payee>[转汇付打][^<]{0,2}<amount>[,，]这(?:[次回]|个?月)",
)

# The amount

# A difference, a balance, the number of a card, or a sum for someone who is not named.
NOT_THE_AMOUNT = _any(
    r"\b(?:by|up|balance is|(?:account|card)(?: is)?|i (?:only |just |still )?have) <amount>(?! to\b)",
    r"<amount> off\b(?! to| of| my)",
    "(?:^|[,，])我?的?(?:卡里|账[户上]里?)<amount>$|^<account>(?: is |是|里)?_<amount>|<amount>的?那?张?卡",
    f"(?:{_TITLES}|{_PEOPLE}|欠),?_<amount>",
)
ABOUT_AMOUNT = _any(
    "金额|[零倍半贵凑]|数(?!据)|多(?![少久长谢])|(?<!多)少|不够|小数点|个0",
    r"(?<!same )\b(?:amount|zeros?|digits?|decimal|more(?! thing)|less|enough|double|half)\b",
    r"\btoo (?:much|little|high|low)\b",
)
AMOUNT_REFERRED = _any("^我?还?欠<payee>的?<amount>", r"\bi (?:still )?owe <payee> <amount>")

# The card, the arrival and the memo

CARD = _any(
    r"(?!银行|.?我|这张|那张|的)[\u4e00-\u9fff]{2}卡",
    "(?:my )?(savings|checking|credit card)",
    r"(?:card|account|卡) ?([0-9]{4})\b",
)
# These do not tell a user's cards apart.
ANY_CARD = _any(
    "(?:my |the )?(?:(?:debit|bank|check) card|bank account|(?:(?:in-)?app )?balance|visa|master_card)",
    "银行卡|余额",
)
FROM = (
    r"(?:^|[用从走]|[换改][成为用]?|付款卡[是为:]?|\b(?:from|using|use|with|out of|(?:change|switch)\b.{0,12} to))"
    r"_(?:我的?|(?:my|the) )?(?:(?:bank )?card|account|one|银行卡|卡)?"
)
ARRIVALS = {
    "instant": [
        "实时到账", "即时到账", "立即到账", "马上到账", "立刻到账", "实时",
        "instant", "instantly", "immediately", "at once",
    ],
    "two_hours": [
        *(f"{two}{hours}到账" for two in ("两", "两个", "二", "2", "2个") for hours in ("小时", "小时后", "小时内")),
        *(f"{start}{two} hours" for start in ("", "within ") for two in ("two", "2")),
    ],
    "next_day": [
        "次日到账", "明天到账", "第二天到账", "隔天到账", "次日", "明天到", "第二天到",
        "next day", "next-day", "arriving tomorrow", "arrive tomorrow",
    ],
}  # fmt: skip
PURPOSE = _any(
    r"\bfor (?:the )?(rent|breakfast|lunch|dinner|food|pizza|drinks|coffee|groceries|gas|bills|utilities"
    r"|tuition|books?|(?:[2-9] )?tickets?)\b",
    "((?:(?:[这上]个?|本)月的?)?(?:(?:生活|水电|物业|医药|[学电路车餐话网运药])费|房租|工资(?!卡))"
    "|[货房车尾借欠]款|[定订押租]金|红包|(?:饭|零花|压岁|份子)钱|(?:昨天|上次)?(?:吃饭|打车|买[菜书药票])的钱)",
)
ANY_PURPOSE = (
    rf"(?<=[0-9ns] for )(?:my share of the|the|her|his|our|my) (?!{_PEOPLE}\b)"
    "(?-i:([a-z]+(?: [a-z]+){0,2}))(?=[,.!]| please|$)"
)
