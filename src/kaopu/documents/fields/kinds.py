"""What kind of document it is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kaopu.documents.sheet import Row

# A title counts most, then each other sign once.
_INVOICE = "invoice|rechnung|factur[ae]|fattura|factuur|fak?tura"
_TITLES = {
    "declaration": r"报关单$|备案清单$|(?:customs|import|export)declaration(?:form)?$",
    "contract": r"(?:合同|协议|合约)书?$|(?:contract|agreement|vertrag|contrat)$",
    "invoice": r"发票(?:证明联|\(.{2,12}\))?$|请求书|账单$|[请付缴]款(?:通知)?[单书]$"
    rf"|^[a-z]{{0,10}}(?:{_INVOICE})",
}
_SIGNS = {
    "declaration": "海关编号|预录入编号|申报日期|监管方式|境内[收发]货人|贸易国|商品编号|declarant|hscode|customs",
    "contract": "甲方|乙方|合同编号|本合同|本协议|违约|签订|thisagreement|thiscontract|theparties|party[ab]",
    "invoice": f"发票号码|开票日期|价税合计|纳税人识别号|开票人|{_INVOICE}|subtotal|total|amountdue|balancedue"
    "|billto|iban|creditnote|gutschrift|avoir|mwst|umsatzsteuer|netto|brutto|tva|btw",
}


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
