"""What kind of document it is, and how each known kind is read from its pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kaopu.documents.fields import totals
from kaopu.documents.fields.checks import Findings, check_capitals, check_lines, sum_of
from kaopu.documents.fields.finder import LOOSE, Finder, Reader, choose
from kaopu.documents.fields.parties import Parties
from kaopu.documents.fields.tables import read_lines
from kaopu.documents.fields.values import Reading
from kaopu.documents.sheet import STARTS, Place, Row

# A title counts most, then each other sign once.
_INVOICE = "invoice|rechnung|factur[ae]|fattura|factuur|fak?tura"
_TITLES = {
    "declaration": r"报关单$|备案清单$|(?:customs|import|export)declaration(?:form)?$",
    "contract": r"(?:合同|协议|合约)书?$|(?:contract|agreement|vertrag|contrat)$",
    "invoice": rf"发票(?:\(.{{2,12}}\))?$|请求书|請求书|账单$|^[a-z]{{0,10}}(?:{_INVOICE})",
}
_SIGNS = {
    "declaration": "海关编号|预录入编号|申报日期|监管方式|境内[收发]货人|贸易国|商品编号|declarant|hscode|customs",
    "contract": "甲方|乙方|合同编号|本合同|本协议|违约|签订|thisagreement|thiscontract|theparties|party[ab]",
    "invoice": f"发票号码|开票日期|价税合计|纳税人识别号|开票人|{_INVOICE}|subtotal|total|amountdue|balancedue"
    "|billto|iban|creditnote|gutschrift|avoir|mwst|umsatzsteuer|netto|brutto|tva|btw",
}
_CREDIT = re.compile(
    r"^(?:tax)?(?:credit(?:note|memo|invoice)|adjustmentnote|(?:kaufmannische)?gutschrift|storno|rechnungskorrektur"
    r"|korrekturrechnung|(?:factured')?avoir(?![a-m])|notad[ei]credito|facturarectificativa|facturadeabono|creditnota"
    r"|creditfactuur|kreditnota|kreditfaktura|fakturakorygujaca|dobropis)|红字发票$|\(负数\)|销项负数|^红字|被红冲"
)
_SELF_BILLED = re.compile(r"\(389\)|self-? ?bill|gutschriftsverfahren|selbst ausgestellt")
_COLLECTED = re.compile(
    "lastschrift|abgebucht|buchen wir|direct debit|will be (?:debited|charged)|prelevement|domiciliaci"
    "|automatische incasso|addebito diretto"
)
_SETTLED = re.compile(
    r"(?m)(?:^|\t|status: ?)(?:paid|bezahlt|paye|pagad[oa]|pagato|betaald|已付清?|已付款|付讫)(?:$|\t[^\d$€£¥-])"
    "|(?<!be )paid in full|dankend erhalten|acquittee"
)


def detect(rows: Sequence[Row]) -> str:
    text = "\n".join(row.plain for row in rows[:300]).replace(" ", "")
    cells = re.split(r"[\t\n]", text)[:24]
    scores = {kind: len(set(re.findall(signs, text))) for kind, signs in _SIGNS.items()}
    for cell in cells:
        if titled := [kind for kind, title in _TITLES.items() if len(cell) < 60 and re.search(title, cell)]:
            scores[titled[0]] += 6
            break
    kind = max(scores, key=lambda kind: scores[kind])
    return kind if scores[kind] > 1 else "unknown"


def _items(page: Finder) -> dict[str, Reader]:
    return {"description": page.read.texts} | dict.fromkeys(
        ("quantity", "price", "amount", "tax"), page.read.numbers
    )


def read_invoice(page: Finder) -> Findings:
    found, read = Findings(), page.read
    found.lines = read_lines(page, _items(page), "amount", totals.KEYS)
    official = bool(re.search("纳税人识别号|价税合计|开票人", read.plain.replace(" ", "")))
    parties = Parties(page, ("seller", "buyer") if official else ("seller", "buyer", "payee"))
    if official:
        parties.assume_order("buyer", "seller")
    buyer = parties.name("buyer")
    seller = parties.name("seller") or (None if official else parties.letterhead(buyer))
    number = _number(page)
    found.put(
        number=number,
        code=page.best("code", read.identifiers),
        date=page.best("date", read.dates) or _unlabelled_date(page, number),
        due_date=page.best("due_date", read.dates, loose=True),
        seller=seller,
        buyer=buyer or (None if official else parties.letterhead(seller, None)),
        seller_tax_id=parties.tax_id("seller", or_nobodys=not official),
        buyer_tax_id=parties.tax_id("buyer"),
        payee=_holder(page) if official else parties.name("payee"),
        account=parties.account(("seller", "payee"), ("buyer",)),
    )
    found.put(bank=_bank(page, found.fields.get("account")))
    totals.read_totals(page, found)
    found.put(
        currency=find_currency(page, found.fields.get("total"))
        or (Reading("CNY", source="derived") if official else None)
    )
    cells = (cell.plain.replace(" ", "") for row in page.rows[:60] for cell in row.cells())
    if any(_CREDIT.search(cell) for cell in cells if len(cell) < 60) and not _SELF_BILLED.search(read.plain):
        found.warnings.append("credit_note")
    if _COLLECTED.search(read.plain):
        found.warnings.append("direct_debit")
        found.doubt("whose", "account")
    if _SETTLED.search(read.plain) and not found.amount("paid"):
        found.warnings.append("marked_paid")
    if number and "rival" in number.doubts:
        found.warnings.append("several_documents")
    return found


def _holder(page: Finder) -> Reading | None:
    """On a Chinese tax invoice, 收款人 is the clerk who took the money."""
    names = (
        page.value(hit, page.read.texts)
        for hit in page.hits("payee")
        if hit.colon and "人" not in hit.place.text
    )
    return next((name for name in names if name), None)


def _number(page: Finder) -> Reading | None:
    if number := page.best("number", page.read.identifiers, loose=True):
        return number
    for hit in page.hits("bare_number", loose=True):
        titled = re.search(
            r"invoice|rechnung|gutschrift|fa[ckt]+ur|note|avoir", hit.row.plain[: hit.place.end]
        )
        if hit.row.index < 25 and (hit.strong or titled):
            number = page.value(hit, page.read.identifiers, near=6)
            if number and number.place and not any(page.read.dates(number.place)):
                return number if titled or hit.row.index < 6 else number.doubt("guessed")
    return None


def _unlabelled_date(page: Finder, number: Reading | None) -> Reading | None:
    """The one beside the number, as in "Nr. 4711 vom 05.03.2018"; else the first that no other label claims."""
    if number and number.place:
        beside = Place(
            number.place.row, number.place.end, min(number.place.end + 32, len(number.place.row.text))
        )
        if date := _unclaimed(page, beside):
            return date
    dates = (_unclaimed(page, page.whole(row)) for row in page.rows[:40])
    return next((date.doubt("guessed") for date in dates if date), None)


def _unclaimed(page: Finder, place: Place) -> Reading | None:
    claims = [hit for hit in page.in_row[place.row.index] if hit.keys.keys() & {"other", "due_date", "term"}]
    dates = page.read.dates(place)
    return next(
        (d for d in dates if d.place and not any(0 <= d.place.start - h.after < 8 for h in claims)), None
    )


def _bank(page: Finder, account: Reading | None) -> Reading | None:
    """The bank named just before the account, or under the nearest label."""
    if not account or not (place := account.place):
        return None
    if named := re.search(
        r"[^\s:;,]{2,30}(?:银行|支行|分行|营业部|分理处|信用社)(?=[\s,]{0,2}$)",
        place.row.plain[max(place.start - 40, 0) : place.start],
    ):
        start = max(place.start - 40, 0)
        bank = Place(place.row, start + named.start(), start + named.end())
        return Reading(bank.text, bank)
    banks = [(b.place, b) for b in page.readings("bank", page.read.texts) if b.place]
    near = [
        (abs(at.row.index - place.row.index) + abs(at.left - place.left) / place.row.height / 8, b)
        for at, b in banks
    ]
    distance, nearest = min(near, key=lambda pair: pair[0], default=(9, None))
    return nearest if distance < 4.5 else None


def find_currency(page: Finder, total: Reading | None) -> Reading | None:
    """By its label; else beside the total; else the one most used. A code outranks a sign that many share."""
    if labelled := page.best("currency", page.read.currencies):
        return labelled
    beside = list(page.read.currencies(page.whole(total.place.row))) if total and total.place else []
    if named := [one for one in beside if not one.rank]:
        return named[0].doubt(*("rival",) * (len({one.value for one in named}) > 1))
    everywhere = [one for row in page.rows[:400] for one in page.read.currencies(page.whole(row))]
    named = [one for one in everywhere if not one.rank]
    if beside:
        sign = beside[0].place.plain if beside[0].place else ""
        family = (
            "USD AUD CAD HKD MXN NZD SGD TWD"
            if beside[0].value == "USD"
            else "CNY JPY"
            if sign == "¥"
            else "CNY TWD HKD"
        )
        named = [one for one in named if one.value in family] or beside[:1]
    counts = Counter(one.value for one in named or everywhere)
    best = max(named or everywhere, key=lambda one: counts[one.value], default=None)
    return best.doubt("rival") if best and len(counts) > 1 else best


def read_contract(page: Finder) -> Findings:
    found, read = Findings(), page.read
    found.lines = read_lines(page, _items(page), "amount", ("total",))
    parties = Parties(page, ("party_a", "party_b", "seller", "buyer"))
    seller, buyer = parties.name("seller"), parties.name("buyer")
    first, second = parties.name("party_a") or buyer, parties.name("party_b") or seller
    roles = [parties.owners(hit.rest) for hit in page.hits("party_a", loose=True)[:3] if hit.closed]
    a_is_paid = any("seller" in keys for keys in roles) or bool(
        seller and first and seller.value == first.value
    )
    a_is_paid |= (
        not seller
        and bool(re.search("乙方[^。\n甲]{0,20}向甲方支付", read.plain))
        and "向乙方支付" not in read.plain
    )
    paid, paying = ("party_a", "party_b") if a_is_paid else ("party_b", "party_a")
    account = parties.account((paid, "seller"), (paying, "buyer"))
    holders = [
        h for h in page.readings("payee", read.texts) if h.place and not parties.owners(h.place) & {paying}
    ]
    payee = first if a_is_paid else second
    number = _number(page)
    term = next((d for hit in page.hits("term", loose=True) if len(d := _dates_from(page, hit.rest)) > 1), [])
    found.put(
        number=number,
        party_a=first,
        party_b=second,
        payee=next(iter(holders), None) or (payee and replace(payee, source="derived")),
        date=next(iter(page.readings("date", read.dates, loose=True)), None)
        or _unlabelled_date(page, number),
        start=page.best("start", read.dates, loose=True) or next(iter(term), None),
        end=page.best("end", read.dates, loose=True) or next(iter(term[1:]), None),
        payment_terms=_clause(page, "payment_terms"),
        account=account,
        bank=_bank(page, account),
    )
    _contract_sum(page, found)
    found.put(currency=find_currency(page, found.fields.get("total")))
    return found


def _dates_from(page: Finder, place: Place) -> list[Reading]:
    places = [
        Place(place.row, place.start, len(place.row.text)),
        *map(page.whole, page.following(place.row, 1)),
    ]
    return [date for one in places for date in page.read.dates(one)]


def _clause(page: Finder, key: str) -> Reading | None:
    """A heading's words up to the next heading, which may take several rows."""
    for hit in page.hits(key, loose=True):
        if not hit.closed:
            continue
        first = next(page.read.texts(hit.rest), None)
        places = [first.place] if first and first.place else []
        text = hit.rest.text.strip() if places else ""
        for row in page.following(hit.row, 6):
            if text and (re.search(r"。$|\D\.$", text) or STARTS.match(row.plain)):
                break
            places.append(page.whole(row))
            text += " " * (text[-1:].isalpha() and text[-1].isascii()) + row.text
        if places:
            return Reading(text.replace("\t", " "), places[0])
    return None


def _contract_sum(page: Finder, found: Findings) -> None:
    """The whole price, among instalments and penalties that may be written in capitals as well."""
    options: list[tuple[int, Reading | None, Reading | None]] = []
    for hit in page.hits("total", loose=True):
        rest = Place(hit.row, hit.after, min(hit.after + 120, len(hit.row.text)))
        if re.match(r" ?(?:的|\d+ ?%|of\b)", rest.plain):  # a share of the price
            continue
        stop = re.search(r"[。;]|其中", rest.plain)
        places = (
            [rest.part(0, stop.start())] if stop else [rest, *map(page.whole, page.following(hit.row, 1))]
        )
        words = next((one for place in places for one in page.read.capitals(place)), None)
        figures = [n for place in places for n in page.read.numbers(place) if _is_money(n)]
        figures = page.sums_at(hit)[-1:] if "\t" in rest.plain and page.sums_at(hit) else figures
        digits = next((n for n in figures if words and n.value == words.value), next(iter(figures), None))
        if digits or words:
            options.append((hit.keys["total"], digits, words))
    if not options:
        return
    rank, digits, words = min(options, key=lambda option: option[0])
    found.put(total=digits)
    check_capitals(found, "total", words if digits else None)
    found.put(total=found.fields.get("total") or words)
    total = found.fields["total"].value
    others = [one.value for _, *pair in options for one in pair if one]
    if any(value > total for value in others) or any(
        r == rank and d and d.value != total for r, d, _ in options
    ):
        found.doubt("rival", "total")
    if not words and any(one.value == total for one in totals.find_capitals(page)):
        found.check("capitals", True, "total")
    if (lines := sum_of(found.lines)) is not None and lines == total:
        found.check("lines", True, "total")
    check_lines(found, added_up=lines == total)


def _is_money(number: Reading) -> bool:
    place = number.place
    assert place
    before, after = (
        place.row.plain[max(place.start - 5, 0) : place.start],
        place.row.plain[place.end - 1 : place.end + 5],
    )
    marked = re.search(r"(?:[¥$€£币]|rmb|usd|eur|cny|小写\)?)[ :]{0,2}$", before) or re.search(
        "[元万]|usd|eur", after
    )
    return bool(marked) or number.value.as_tuple().exponent == -2


def read_declaration(page: Finder) -> Findings:
    found, read = Findings(), page.read
    readers = _items(page) | {"code": _commodity_codes, "currency": read.currencies, "origin": read.texts}
    del readers["tax"]
    anchor = "code" if page.hits("line.code", loose=True) else "amount"
    found.lines = read_lines(page, readers, anchor, ("total", "other"))
    for line in found.lines:
        line.update({"origin": _country(line["origin"])} if "origin" in line else {})
    parties = Parties(page, ())
    names = {key: parties.name(key) for key in ("consignor", "consignee")}
    ours = "consignee" if "进口" in read.plain[:200] else "consignor"
    names[ours] = names[ours] or parties.name("trader")
    countries = (_below_code(page, key) for key in ("country", "route_country"))
    country = next((one for one in countries if one), None)
    lines = sum_of(found.lines)
    printed = choose([one for one in page.sums("total") if one.rank < LOOSE])
    currencies = [line["currency"] for line in found.lines if "currency" in line]
    found.put(
        **names,
        number=page.best("number", read.identifiers),
        date=page.best("date", read.dates),
        country=country and _country(country),
        contract_number=page.best("contract_number", read.identifiers),
        currency=choose(currencies) or find_currency(page, printed),
        total=printed,
    )
    if printed and lines is not None:
        found.check("lines", lines == printed.value, "total")
    elif lines is not None:  # nothing on the page can show that a line was missed
        place = next(line["amount"].place for line in found.lines if "amount" in line)
        found.put(total=Reading(lines, place, source="derived"))
    if len({one.value for one in currencies}) > 1:
        found.doubt("rival", "total")
    check_lines(found, added_up=bool(printed) and lines == found.amount("total"))
    return found


def _commodity_codes(place: Place) -> Iterator[Reading]:
    for match in re.finditer(r"\d{4}[\d.]{2,10}", place.plain):
        yield Reading(match[0], place.part(*match.span()))


def _below_code(page: Finder, key: str) -> Reading | None:
    """The form prints a code in brackets beside its label, and the name below."""
    for hit in page.hits(key):
        for place in (hit.rest, page.under(hit)):
            text = next(page.read.texts(place), None) if place else None
            if text and not re.fullmatch(r"[(（]?[A-Z\d]{3}[)）]?", text.value):
                return text
    return None


def _country(reading: Reading) -> Reading:
    return replace(
        reading, value=re.sub(r"\s*[(（][A-Z\d]{2,3}[)）]?\s*", "", reading.value) or reading.value
    )
