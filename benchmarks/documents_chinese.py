"""Synthetic Chinese invoices, contracts and customs declarations. Every name and number is made up."""

# ruff: noqa: E501 - the documents' own lines

import datetime as dt
from decimal import Decimal
from types import SimpleNamespace

from stdnum import luhn
from stdnum.cn import uscc

from benchmarks.documents_drawing import BROWN, MAROON, Drawn, Paper

CENT = Decimal("0.01")
GOODS = [
    "激光打印机",
    "办公桌椅",
    "不锈钢法兰",
    "技术服务费",
    "网络交换机",
    "包装纸箱",
    "棉质衬衫",
    "锂电池组",
]


def capitals(value):
    whole, cents = divmod(int(abs(value) * 100), 100)
    digits, text, zero = "零壹贰叁肆伍陆柒捌玖", "", False
    for at, digit in zip(range(len(str(whole)) - 1, -1, -1), map(int, str(whole)), strict=True):
        if digit:
            text += "零" * zero + digits[digit] + ["", "拾", "佰", "仟"][at % 4]
        zero = not digit
        text += "万" * (at == 4)
    jiao, fen = divmod(cents, 10)
    change = (digits[jiao] + "角" if jiao else "零" * bool(fen)) + (digits[fen] + "分" if fen else "整")
    return f"{text}圆{change}"


def _digits(chance, count):
    return str(chance.randrange(10 ** (count - 1), 10**count))


def _firm(chance):
    city = chance.choice(["北京", "上海", "深圳", "杭州", "成都", "青岛", "苏州"])
    name = "".join(chance.sample("华恒鑫瑞泰宏远达盛源博创嘉联", 2)) + chance.choice(
        ["科技", "贸易", "机械制造", "信息技术"]
    )
    code = f"91{chance.choice(['110108', '310115', '440300'])}MA" + "".join(
        chance.choices("0123456789ABCDEFGHJKLMNPQRTUWXY", k=7)
    )
    card = "6222" + _digits(chance, 14)
    return SimpleNamespace(
        name=f"{city}{name}有限公司",
        tax_id=code + uscc.calc_check_digit(code),
        address=f"{city}市建设路{chance.randint(1, 400)}号 0{_digits(chance, 2)}-{_digits(chance, 8)}",
        bank=f"{chance.choice(['中国工商', '招商', '中国建设'])}银行{city}高新支行",
        account=chance.choice(
            [card + luhn.calc_check_digit(card), "1" + _digits(chance, 14), "3" + _digits(chance, 19)]
        ),
    )


def _deal(chance, sign=1):
    deal = SimpleNamespace(
        seller=_firm(chance), buyer=_firm(chance), rate=chance.choice([6, 9, 13]), lines=[]
    )
    deal.date = dt.date(2024, 1, 1) + dt.timedelta(chance.randrange(700))
    deal.day = f"{deal.date:%Y}年{deal.date:%m}月{deal.date:%d}日"
    for name in chance.sample(GOODS, chance.randint(1, 4)):
        quantity, price = sign * chance.randint(1, 60), chance.randint(500, 600_000) * CENT
        tax = (quantity * price * deal.rate / 100).quantize(CENT)
        deal.lines.append(
            SimpleNamespace(name=name, quantity=quantity, price=price, amount=quantity * price, tax=tax)
        )
    deal.net, deal.tax = sum(line.amount for line in deal.lines), sum(line.tax for line in deal.lines)
    deal.total = deal.net + deal.tax
    return deal


def _invoice(paper, deal, kind="invoice", **more):
    truth = {
        "date": deal.date,
        "seller": deal.seller.name,
        "buyer": deal.buyer.name,
        "payee": deal.seller.name,
    }
    truth |= {"currency": "CNY", "total": deal.total, "due": deal.total, "tax": deal.tax}
    return Drawn(kind, paper.pdf(), truth | more, [line.amount for line in deal.lines], paper.seals)


def _goods(paper, y, deal, colour, first="项目名称"):
    columns = [24, 170, 232, -310, -380, -455, -505, -572]
    paper.row(
        y,
        [60, 170, 232, -310, -375, -445, -505, -565],
        [first, "规格型号", "单位", "数  量", "单  价", "金  额", "税率", "税  额"],
        colour=colour,
    )
    for at, line in enumerate(deal.lines, 1):
        cells = [
            f"*货物*{line.name}",
            f"X-{at}00",
            "件",
            line.quantity,
            line.price,
            line.amount,
            f"{deal.rate}%",
            line.tax,
        ]
        paper.row(y + 14 * at, columns, cells)


def _sums(paper, y, deal, colour):
    paper.text(70, y, "合          计", colour=colour)
    paper.row(y, [-455, -572], [f"￥{deal.net}", f"￥{deal.tax}"])
    paper.box(18, y + 5, 578, y + 27, colour)
    paper.row(y + 20, [45, 420], ["价税合计（大写）", "（小写）"], colour=colour)
    paper.row(
        y + 20, [175, 460], ["（负数）" * (deal.total < 0) + capitals(deal.total), f"￥{deal.total}"], 10
    )


def vat_invoice(chance):
    """The older form: the buyer above the goods, the seller below them, and a seal over the seller's corner."""
    paper, deal = Paper(595, 397), _deal(chance)
    code, number = "0" + _digits(chance, 11), _digits(chance, 8)
    paper.text(297, 40, "增值税专用发票", 19, "centre", BROWN)
    for at, pair in enumerate([("发票代码：", code), ("发票号码：", number), ("开票日期：", deal.day)]):
        paper.pair(425, 32 + 15 * at, *pair, colour=BROWN)
    for top, side, beside, firm in (
        (80, "购买方", "密码区", deal.buyer),
        (290, "销售方", "备注", deal.seller),
    ):
        for left, right in ((18, 40), (40, 350), (350, 370), (370, 578)):
            paper.box(left, top, right, top + 62, BROWN)
        for x, word in ((24, side), (355, beside)):
            for at, letter in enumerate(word):
                paper.text(x, top + 18 + 16 * at, letter, colour=BROWN)
        values = [firm.name, firm.tax_id, firm.address, f"{firm.bank} {firm.account}"]
        for at, label in enumerate(
            ["名            称：", "纳税人识别号：", "地 址、电 话：", "开户行及账号："]
        ):
            paper.pair(45, top + 13 + 14 * at, label, values[at], colour=BROWN)
    paper.lines(378, 94, ["".join(chance.choices("0123456789<>*+-/", k=28)) for _ in range(4)], 10)
    _goods(paper, 156, deal, BROWN, "货物或应税劳务名称")
    _sums(paper, 262, deal, BROWN)
    paper.row(370, [24, 170, 290, 420], ["收款人：王芳", "复核：李敏", "开票人：赵磊", "销售方：（章）"])
    paper.seal(chance.choice([300, 480]), 335, deal.seller.name)
    more = {"code": code, "account": deal.seller.account, "seller_tax_id": deal.seller.tax_id}
    return _invoice(paper, deal, number=number, **more)


def digital_invoice(chance, sign=1):
    """The fully digital form: the parties side by side, and their accounts in the remarks."""
    paper, deal, number = Paper(595, 397), _deal(chance, sign), "24" + _digits(chance, 18)
    paper.text(285, 45, "电子发票（增值税专用发票）", 18, "centre", MAROON)
    paper.pair(425, 38, "发票号码：", number, colour=MAROON)
    paper.pair(425, 56, "开票日期：", deal.day, colour=MAROON)
    for left, side, firm in ((18, "购买方信息", deal.buyer), (298, "销售方信息", deal.seller)):
        paper.box(left, 82, left + 18, 144, MAROON)
        paper.box(left, 82, left + 280, 144, MAROON)
        for at, letter in enumerate(side):
            paper.text(left + 4, 94 + 11 * at, letter, colour=MAROON)
        paper.pair(left + 22, 102, "名称：", firm.name, colour=MAROON)
        paper.pair(left + 22, 130, "统一社会信用代码/纳税人识别号：", firm.tax_id, 8.5, MAROON)
    _goods(paper, 157, deal, MAROON)
    _sums(paper, 262, deal, MAROON)
    paper.box(18, 289, 578, 345, MAROON)
    paper.lines(22, 312, "备注")
    banks = [
        f"{side}方开户银行:{firm.bank};    银行账号:{firm.account};"
        for side, firm in (("购", deal.buyer), ("销", deal.seller))
    ]
    paper.lines(42, 302, banks)
    paper.text(60, 366, "开票人：赵磊")
    paper.seal(290, 52, "全国统一发票监制章")
    more = {"account": deal.seller.account, "seller_tax_id": deal.seller.tax_id}
    return _invoice(paper, deal, "invoice" if sign > 0 else "credit_note", number=number, **more)


def red_invoice(chance):
    return digital_invoice(chance, -1)


def plain_invoice(chance):
    """A portrait page with level headings, the seller first, and its sums in a column."""
    paper, deal, number = Paper(595, 620), _deal(chance), _digits(chance, 8)
    paper.text(297, 60, "增值税普通发票", 20, "centre")
    paper.row(92, [50, 380], [f"No. {number}", f"开票日期：{deal.date}"], 10.5)
    for y, side, firm in ((125, "销货单位", deal.seller), (215, "购货单位", deal.buyer)):
        paper.box(44, y - 14, 550, y + 70)
        paper.lines(
            50,
            y,
            [side, f"单位名称：{firm.name}", f"税号：{firm.tax_id}", f"开户银行：{firm.bank}"],
            10.5,
            19,
        )
        paper.text(320, y + 57, f"账号：{firm.account}", 10.5)
    columns = [50, 90, -300, -380, -470, -545]
    paper.row(315, columns, ["序号", "品名", "数量", "单价（元）", "金额（元）", "税额（元）"], 10.5)
    for at, line in enumerate(deal.lines, 1):
        paper.row(
            315 + 20 * at,
            columns,
            [at, line.name, line.quantity, f"{line.price:,}", f"{line.amount:,}", f"{line.tax:,}"],
            10.5,
        )
    sums = [
        f"合计金额：￥{deal.net:,}",
        f"合计税额：￥{deal.tax:,}",
        f"价税合计：￥{deal.total:,}",
        f"人民币（大写）：{capitals(deal.total)}",
    ]
    paper.lines(290, 440, sums, 10.5, 20)
    paper.seal(440, 490, deal.seller.name)
    return _invoice(paper, deal, number=number, account=deal.seller.account, seller_tax_id=deal.seller.tax_id)


def _contract(paper, deal, first, second, total, amounts=(), **more):
    truth = {"party_a": first.name, "party_b": second.name, "payee": deal.seller.name, "date": deal.date}
    truth |= {"total": total, "currency": "CNY", "account": deal.seller.account}
    return Drawn("contract", paper.pdf(), truth | more, list(amounts), paper.seals)


def purchase_contract(chance):
    """A table of goods, and both parties' accounts side by side under their seals."""
    paper, deal, number = Paper(595, 640), _deal(chance), f"CG-2025-{_digits(chance, 4)}"
    paper.text(297, 55, "产品购销合同", 18, "centre")
    paper.lines(55, 90, [f"甲方（需方）：{deal.buyer.name}", f"乙方（供方）：{deal.seller.name}"], 10.5, 19)
    paper.lines(380, 90, [f"合同编号：{number}", f"签订日期：{deal.day}"], 10.5, 19)
    paper.text(55, 140, "一、产品名称、数量及价格", 10.5)
    columns = [60, 200, -320, -420, -530]
    paper.row(162, columns, ["产品名称", "单位", "数量", "单价（元）", "金额（元）"], 10.5)
    for at, line in enumerate(deal.lines, 1):
        paper.row(162 + 19 * at, columns, [line.name, "台", line.quantity, line.price, line.amount], 10.5)
    y = 181 + 19 * len(deal.lines)
    paper.row(y, [60, -530], [f"合计人民币（大写）：{capitals(deal.net)}", f"￥{deal.net}"], 10.5)
    terms = f"货到验收合格后{chance.choice([15, 30, 60])}日内以银行转账方式一次付清。"
    paper.lines(
        55,
        y + 28,
        [f"二、付款方式：{terms}", "三、违约责任：逾期交货的，每日按合同总价的0.5%支付违约金。"],
        10.5,
        20,
    )
    for x, side, firm in ((55, "甲", deal.buyer), (320, "乙", deal.seller)):
        rows = [
            f"{side}方（盖章）：{firm.name}",
            "法定代表人：",
            f"开户银行：{firm.bank}",
            f"账号：{firm.account}",
        ]
        paper.lines(x, 440, rows, 10, 21)
        paper.seal(x + 110, 462, firm.name)
    amounts = [line.amount for line in deal.lines]
    return _contract(
        paper, deal, deal.buyer, deal.seller, deal.net, amounts, number=number, payment_terms=terms
    )


def service_contract(chance):
    """Prose, with an instalment that is also written in capitals."""
    paper, deal, number = Paper(595, 640), _deal(chance), f"FW{_digits(chance, 8)}"
    total, end = Decimal(chance.randint(20, 900) * 500), deal.date + dt.timedelta(364)
    paper.text(540, 40, f"合同编号：{number}", 10, "right")
    paper.text(297, 75, "技术服务合同", 18, "centre")
    y = paper.lines(
        65, 110, [f"委托方（甲方）：{deal.buyer.name}", f"受托方（乙方）：{deal.seller.name}"], 10.5, 19
    )
    terms = f"合同生效后5个工作日内，甲方支付首款{capitals(total * 3 / 10)}（￥{total * 3 / 10:,.2f}），余款于验收合格后10日内付清。"
    for text in (
        "根据《中华人民共和国民法典》，双方经平等协商，就系统运行维护事宜达成如下协议。",
        f"第一条 服务期限：自{deal.day}起至{end.year}年{end.month}月{end.day}日止。",
        f"第二条 本合同总金额为人民币{capitals(total)}（￥{total:,.2f}），已含税。",
        f"第三条 付款方式：{terms}",
        "第四条 乙方指定收款账户如下：",
    ):
        y = paper.paragraph(65, y + 4, text)
    y = paper.lines(
        86,
        y,
        [f"户名：{deal.seller.name}", f"开户行：{deal.seller.bank}", f"账号：{deal.seller.account}"],
        10.5,
        19,
    )
    paper.row(y + 60, [65, 330], ["甲方（盖章）：", "乙方（盖章）："], 10.5)
    paper.row(y + 100, [65, 330], [f"日期：{deal.day}"] * 2, 10.5)
    paper.seal(170, y + 70, deal.buyer.name)
    paper.seal(430, y + 70, deal.seller.name)
    return _contract(
        paper,
        deal,
        deal.buyer,
        deal.seller,
        total,
        number=number,
        start=deal.date,
        end=end,
        payment_terms=terms,
    )


def lease(chance):
    """Two pages. Here it is 甲方 who is paid, and the monthly rent comes before the whole."""
    paper, deal, number = Paper(595, 420), _deal(chance), f"ZL〔2025〕{_digits(chance, 3)}号"
    rent, end = Decimal(chance.randint(30, 400) * 100), deal.date + dt.timedelta(364)
    paper.text(297, 55, "房屋租赁合同", 18, "centre")
    rows = [
        f"编号：{number}",
        f"出租方：{deal.seller.name}（以下简称甲方）",
        f"承租方：{deal.buyer.name}（以下简称乙方）",
    ]
    y = paper.lines(65, 90, rows, 10.5, 20)
    terms = "租金按季度支付，乙方应于每季度首月5日前汇入甲方账户。"
    for text in (
        f"1. 租赁期限自{deal.date}至{end}，共12个月。",
        f"2. 月租金为{rent}元，押金为{rent * 2}元（大写：{capitals(rent * 2)}）。租金总额为{rent * 12}元（大写：{capitals(rent * 12)}）。",
        "3. 支付方式",
        terms,
    ):
        y = paper.paragraph(65, y + 4, text)
    paper.canvas.showPage()
    spaced = " ".join(deal.seller.account[at : at + 4] for at in range(0, len(deal.seller.account), 4))
    paper.lines(
        65,
        60,
        [f"4. 甲方开户行：{deal.seller.bank}，银行账号：{spaced}。", "5. 本合同一式两份，双方各执一份。"],
        10.5,
        20,
    )
    paper.row(170, [65, 330], ["甲方（签章）", "乙方（签章）"], 10.5)
    paper.text(330, 240, f"签约时间：{deal.date.year}年{deal.date.month}月{deal.date.day}日", 10.5)
    paper.seal(140, 175, deal.seller.name)
    paper.seal(410, 190, deal.buyer.name)
    return _contract(
        paper,
        deal,
        deal.seller,
        deal.buyer,
        rent * 12,
        number=number,
        start=deal.date,
        end=end,
        payment_terms=terms,
    )


def _shipment(chance):
    deal = _deal(chance)
    deal.number, deal.contract = "5304" + _digits(chance, 14), f"SC{_digits(chance, 6)}"
    deal.country, deal.code, deal.money, deal.currency, deal.foreign = chance.choice(
        [
            ("美国", "USA", "美元", "USD", "HARBOR POINT TRADING INC."),
            ("德国", "DEU", "欧元", "EUR", "NORDLICHT HANDEL GMBH"),
            ("英国", "GBR", "英镑", "GBP", "ELMFIELD SUPPLIES LTD"),
        ]
    )
    for line in deal.lines:
        line.code = "84" + _digits(chance, 8)
    return deal


def _declaration(paper, deal, **parties):
    truth = {"number": deal.number, "date": deal.date, "country": deal.country, "currency": deal.currency}
    truth |= {"total": deal.net, "contract_number": deal.contract}
    return Drawn(
        "declaration", paper.pdf(), truth | parties, [line.amount for line in deal.lines], paper.seals
    )


def _boxes(paper, top, edges, rows):
    for at, row in enumerate(rows):
        for left, right, (label, value) in zip(edges, edges[1:], row, strict=False):
            paper.box(left, top + 28 * at, right, top + 28 * at + 28)
            paper.text(left + 3, top + 28 * at + 10, label, 8)
            paper.text(left + 3, top + 28 * at + 23, value, 9)


def customs_form(chance):
    """Today's landscape form, for export or import: values under their labels, and prices stacked."""
    paper, deal, out = Paper(842, 500), _shipment(chance), chance.random() < 0.5
    home, abroad = ("境内发货人", "境外收货人") if out else ("境内收货人", "境外发货人")
    way = "出" if out else "进"
    paper.text(421, 45, f"中华人民共和国海关{way}口货物报关单", 17, "centre")
    paper.row(
        72,
        [33, 260, 720],
        [
            f"预录入编号：E2025{_digits(chance, 13)}",
            f"海关编号：{deal.number}  （蛇口海关）",
            "页码/页数：1/1",
        ],
    )
    rows = [
        [(f"{home}  ({deal.seller.tax_id})", deal.seller.name), (f"{way}境关别  (5304)", "蛇口海关"), (f"{way}口日期", f"{deal.date + dt.timedelta(2):%Y%m%d}"), ("申报日期", f"{deal.date:%Y%m%d}")],
        [(abroad, deal.foreign), ("运输方式  (2)", "水路运输"), ("运输工具名称及航次号", "OCEAN STAR/052E"), ("提运单号", "SZ" + _digits(chance, 8))],
        [("合同协议号", deal.contract), (f"贸易国（地区）  ({deal.code})", deal.country), ("件数", chance.randint(5, 300)), ("毛重（千克）", chance.randint(100, 9000))],
    ]  # fmt: skip
    _boxes(paper, 80, [30, 270, 450, 630, 812], rows)
    columns = [34, 65, 140, 360, 460, 570, 680, 770]
    paper.row(
        182,
        columns,
        [
            "项号",
            "商品编号",
            "商品名称及规格型号",
            "数量及单位",
            "单价/总价/币制",
            "原产国(地区)",
            "最终目的国(地区)",
            "征免",
        ],
        8.5,
    )
    origin, goal = ("中国", deal.country) if out else (deal.country, "中国")
    for at, line in enumerate(deal.lines):
        y = 200 + 42 * at
        paper.row(
            y,
            [34, 65, 140, -405, -520, 580, 690, 765],
            [
                at + 1,
                line.code,
                line.name,
                f"{line.quantity}个",
                f"{line.price:.4f}",
                origin,
                goal,
                "照章征税",
            ],
        )
        paper.row(
            y + 12,
            [140, -405, -520, 580],
            [
                "0|0|工业用|无品牌",
                f"{line.quantity * 3}千克",
                line.amount,
                "(CHN)" if out else f"({deal.code})",
            ],
        )
        paper.text(520, y + 24, deal.money, align="right")
    paper.row(400, [34, 300], ["特殊关系确认：否", "价格影响确认：否"])
    paper.text(34, 440, f"申报单位  {deal.buyer.name}")
    paper.seal(520, 420, deal.buyer.name)
    names = (deal.seller.name, deal.foreign) if out else (deal.foreign, deal.seller.name)
    return _declaration(paper, deal, consignor=names[0], consignee=names[1])


def customs_list(chance):
    """A broker's print-out: each value beside its label, and a total."""
    paper, deal = Paper(595, 480), _shipment(chance)
    paper.text(297, 50, "出口货物报关单", 17, "centre")
    paper.lines(
        45,
        90,
        [
            f"海关编号：{deal.number}",
            f"境内发货人：{deal.seller.name}",
            f"境外收货人：{deal.foreign}",
            f"合同协议号：{deal.contract}",
        ],
        10,
        21,
    )
    paper.lines(
        350,
        90,
        [f"申报日期：{deal.date}", f"运抵国（地区）：{deal.country}", "成交方式：FOB", f"币制：{deal.money}"],
        10,
        21,
    )
    columns = [45, 85, 180, -360, -450, -545]
    paper.row(200, columns, ["项号", "商品编号", "商品名称", "数量", "单价", "总价"], 10)
    for at, line in enumerate(deal.lines, 1):
        paper.row(
            200 + 22 * at,
            columns,
            [at, line.code, line.name, line.quantity, line.price, f"{line.amount:,}"],
            10,
        )
    paper.row(226 + 22 * len(deal.lines), [45, -545], ["合计", f"{deal.net:,}"], 10)
    paper.seal(480, 320, deal.seller.name)
    return _declaration(paper, deal, consignor=deal.seller.name, consignee=deal.foreign)


def customs_grid(chance):
    """An import form as a ruled grid, with labels in cells of their own and the currency in a column."""
    paper, deal = Paper(700, 460), _shipment(chance)
    paper.text(350, 48, "海关进口货物报关单", 17, "centre")
    rows = [
        ["报关单号", deal.number, "申报日期", deal.day],
        ["收货单位", deal.buyer.name, "进口口岸", "上海浦东机场"],
        ["境外发货人", deal.foreign, "启运国(地区)", deal.country],
        ["合同号", deal.contract, "贸易方式", "一般贸易"],
    ]
    for at, row in enumerate(rows):
        for left, right in ((40, 125), (125, 380), (380, 475), (475, 660)):
            paper.box(left, 70 + 26 * at, right, 96 + 26 * at)
        paper.row(87 + 26 * at, [46, 131, 386, 481], row, 10)
    columns = [46, 80, 165, 290, 365, 430, 505, 600]
    paper.row(205, columns, ["序号", "HS编码", "货物名称", "原产国", "数量", "单价", "金额", "币制"], 10)
    for at, line in enumerate(deal.lines, 1):
        paper.row(
            205 + 24 * at,
            columns,
            [
                at,
                line.code,
                line.name,
                deal.country,
                f"{line.quantity}件",
                line.price,
                line.amount,
                deal.currency,
            ],
            10,
        )
    paper.text(46, 340, f"总金额：{deal.currency} {deal.net:,}", 10)
    paper.seal(560, 360, deal.buyer.name)
    return _declaration(paper, deal, consignor=deal.foreign, consignee=deal.buyer.name)


LAYOUTS = [
    vat_invoice,
    digital_invoice,
    red_invoice,
    purchase_contract,
    service_contract,
    customs_form,
    customs_list,
]
LATER = [plain_invoice, lease, customs_grid]
