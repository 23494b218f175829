"""Synthetic invoices in seven locales, with their date orders and decimal marks. All are made up."""

# ruff: noqa: E501 - the documents' own lines

import datetime as dt
from decimal import Decimal
from types import SimpleNamespace

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from stdnum import iban

from benchmarks.documents_drawing import Drawn, Paper

CENT = Decimal("0.01")

_KEYS = [
    "title",
    "number",
    "date",
    "due_date",
    "buyer",
    "item",
    "quantity",
    "price",
    "amount",
    "net",
    "tax",
    "total",
    "paid",
    "due",
]
# The words, then the currency, the IBAN's country and length, the legal form, and a town.
LOCALES = {
    "en_US": ("INVOICE|Invoice #|Invoice Date|Due Date|Bill To|Description|Qty|Unit Price|Amount|Subtotal|Sales Tax|Total|Deposit received|Balance Due", "USD", "", 0, "Inc.", "Dayton, OH 45402"),
    "en_GB": ("Tax Invoice|Invoice No.|Date|Payment due|Invoice to|Item|Quantity|Price|Total|Net total|VAT|Total GBP|Less amount paid|Amount due", "GBP", "GB", 14, "Ltd", "Leeds LS1 4AP"),
    "de_DE": ("Rechnung|Rechnungs-Nr.|Rechnungsdatum|Fällig am|Rechnungsempfänger|Bezeichnung|Menge|Einzelpreis|Gesamt|Summe netto|zzgl. MwSt.|Gesamtbetrag|Anzahlung|Noch zu zahlen", "EUR", "DE", 18, "GmbH", "34117 Kassel"),
    "fr_FR": ("FACTURE|Facture n°|Date de facture|Échéance|Facturé à|Désignation|Qté|Prix unitaire HT|Montant HT|Total HT|TVA|Total TTC|Acompte versé|Net à payer", "EUR", "FR", 23, "SARL", "44000 Nantes"),
    "es_ES": ("FACTURA|Nº de factura|Fecha|Vencimiento|Cliente|Concepto|Cantidad|Precio|Importe|Base imponible|IVA|Total factura|Anticipo|Total a pagar", "EUR", "ES", 20, "S.L.", "50001 Zaragoza"),
    "it_IT": ("FATTURA|Fattura n.|Data|Scadenza|Destinatario|Descrizione|Quantità|Prezzo|Importo|Imponibile|IVA|Totale documento|Acconto|Netto a pagare", "EUR", "IT", 23, "S.r.l.", "35121 Padova"),
    "nl_NL": ("Factuur|Factuurnummer|Factuurdatum|Vervaldatum|Klant|Omschrijving|Aantal|Prijs|Bedrag|Subtotaal|BTW|Totaal|Reeds betaald|Te betalen", "EUR", "NL", 14, "B.V.", "8011 Zwolle"),
}  # fmt: skip


def _bill(chance, locale=None):
    locale = locale or chance.choice(list(LOCALES))
    words, currency, country, length, form, town = LOCALES[locale]
    bill = SimpleNamespace(say=dict(zip(_KEYS, words.split("|"), strict=True)), currency=currency, town=town)
    bill.seller, bill.buyer = (
        f"{name} {form}"
        for name in chance.sample(["Altamar", "Brenox", "Corvina Tech", "Delmont", "Ostrava Print"], 2)
    )
    bill.number = chance.choice(["INV-{}", "2025/{}", "{}", "F{}-A"]).format(chance.randint(1000, 99999))
    bill.date = dt.date(2024, 1, 1) + dt.timedelta(chance.randrange(700))
    style, signed = chance.choice(["short", "medium", "long"]), chance.random() < 0.6
    bill.days = [format_date(bill.date + dt.timedelta(days), style, locale) for days in (0, 30)]
    bill.figure = lambda value: format_decimal(value, "#,##0.00", locale).replace("\u202f", " ")
    bill.money = lambda value: (
        format_currency(value, currency, locale=locale).replace("\u202f", " ")
        if signed
        else f"{bill.figure(value)} {currency}"
    )
    names = chance.sample(
        ["Toner XL 410", "Router AC1200", "Hosting", "Monitor 27", "Design", "Scanner S2"],
        chance.randint(1, 4),
    )
    bill.lines = [
        (name, n := chance.randint(1, 25), price := chance.randint(300, 90_000) * CENT, n * price)
        for name in names
    ]
    bill.rate, bill.net = chance.choice([7, 19, 20, 21]), sum(line[3] for line in bill.lines)
    bill.tax = (bill.net * bill.rate / 100).quantize(CENT)
    bill.total = bill.net + bill.tax
    bill.paid = (bill.total / 4).quantize(Decimal(1)) if chance.random() < 0.4 else 0
    bill.sums = [
        (bill.say["net"], bill.net),
        (f"{bill.say['tax']} {bill.rate}%", bill.tax),
        (bill.say["total"], bill.total),
    ]
    bill.sums += [(bill.say["paid"], -bill.paid), (bill.say["due"], bill.total - bill.paid)] * bool(bill.paid)
    bill.account = str(chance.randrange(10**9, 10**10))
    bill.bank = f"Routing number: 021000021    Account number: {bill.account}"
    if country:
        start = {"GB": "NWBK", "NL": "INGB", "IT": "X"}.get(country, "")
        basic = start + "".join(chance.choices("0123456789", k=length + 4 * (country == "GB") - len(start)))
        bill.account = country + iban.calc_check_digits(f"{country}00{basic}") + basic
        bill.bank = f"IBAN: {iban.format(bill.account)}    BIC: TEST{country}2X"
    return bill


def _drawn(paper, bill):
    truth = {
        name: getattr(bill, name)
        for name in ("number", "date", "seller", "buyer", "currency", "total", "tax", "account")
    }
    return Drawn(
        "invoice", paper.pdf(), truth | {"due": bill.total - bill.paid}, [line[3] for line in bill.lines]
    )


def _table(paper, y, bill, columns=(50, -340, -440, -545), order=(0, 1, 2, 3)):
    heads = [bill.say[key] for key in ("item", "quantity", "price", "amount")]
    rows = [
        heads,
        *(
            [name, count, bill.figure(price), bill.figure(amount)]
            for name, count, price, amount in bill.lines
        ),
    ]
    for at, row in enumerate(rows):
        paper.row(y + 20 * at, columns, [row[index] for index in order], 10)
    paper.box(45, y - 13, 550, y + 6)
    return y + 20 * len(rows) + 10


def letterhead(chance, locale=None):
    """The seller's name with no label, and details in a column at the right."""
    paper, bill = Paper(595, 560, "Helvetica"), _bill(chance, locale)
    paper.text(50, 55, bill.seller, 15)
    paper.text(50, 72, bill.town)
    paper.text(545, 58, bill.say["title"], 20, "right")
    paper.lines(50, 125, [bill.say["buyer"] + ":", bill.buyer, bill.town], 10)
    for at, (key, value) in enumerate(
        zip(("number", "date", "due_date"), (bill.number, *bill.days), strict=True)
    ):
        paper.row(125 + 15 * at, [330, -545], [bill.say[key] + ":", value], 10)
    y = _table(paper, 215, bill)
    for at, (label, value) in enumerate(bill.sums):
        paper.row(y + 18 * at, [-440, -545], [label, bill.money(value)], 10)
    paper.text(50, 520, bill.bank)
    return _drawn(paper, bill)


def banner(chance, locale=None):
    """Labels in a band with their values below, and the quantity first."""
    paper, bill = Paper(595, 560, "Times-Roman"), _bill(chance, locale)
    paper.text(50, 55, bill.say["title"], 22)
    paper.lines(545, 50, [bill.seller, bill.town], 11, align="right")
    paper.row(110, [50, 220, 330, 450], [bill.say[key] for key in ("buyer", "number", "date", "due_date")], 9)
    paper.row(126, [50, 220, 330, 450], [bill.buyer, bill.number, *bill.days], 10)
    y = _table(paper, 190, bill, (50, 120, -440, -545), (1, 0, 2, 3))
    for at, (label, value) in enumerate(bill.sums):
        paper.row(y + 18 * at, [340, -545], [label + ":", bill.money(value)], 10)
    paper.text(50, y + 120, bill.bank, 10)
    return _drawn(paper, bill)


def letter(chance, locale=None):
    """A business letter: an address with no label, the number in the subject, and the sums side by side."""
    paper, bill = Paper(595, 600, "Helvetica"), _bill(chance, locale)
    paper.text(50, 70, f"{bill.seller} · {bill.town}", 7.5)
    paper.lines(50, 95, [bill.buyer, bill.town], 10.5)
    paper.text(545, 150, f"{bill.say['date']}: {bill.days[0]}", 10, "right")
    paper.text(50, 190, f"{bill.say['number']} {bill.number}", 13)
    y = _table(paper, 230, bill) + 25
    columns = [-(545 - 103 * at) for at in reversed(range(len(bill.sums)))]
    paper.row(y, columns, [label for label, _ in bill.sums], 9)
    paper.row(y + 16, columns, [bill.money(value) for _, value in bill.sums], 10)
    paper.text(50, y + 60, f"{bill.say['due_date']}: {bill.days[1]}", 10)
    paper.lines(297, 555, [bill.seller, bill.bank], 8, 12, "centre")
    return _drawn(paper, bill)


LAYOUTS = [letterhead, banner]
LATER = [letter]
