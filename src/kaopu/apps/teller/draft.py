"""A transfer that is still being filled in: what it lacks, and what each answer adds.

Nothing is kept between questions. The runtime records the answers, and they are replayed over the request.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from kaopu import Question
from kaopu.apps.teller.bank import Payee
from kaopu.apps.teller.sentences import Request, read_reply, read_request
from kaopu.apps.teller.wording import describe, phrase, refusal
from kaopu.apps.teller.words import (
    amount_said,
    cancels,
    is_amount,
    means_last_payee,
    payees_called,
    place_chosen,
    unique_name,
)
from kaopu.core.phrases import Language
from kaopu.forms import Amount, AmountError

MOST_MISSES = 3


@dataclass(frozen=True)
class Draft:
    request: Request
    payees: Sequence[Payee]
    last_paid: Payee | None
    language: Language
    misses: int = 0  # answers in a row that were not understood

    @property
    def candidates(self) -> list[Payee]:
        words = self.request.payee or ""
        if means_last_payee(words):
            return [payee for payee in self.payees if self.last_paid and payee.id == self.last_paid.id]
        return payees_called(words, self.payees)

    @property
    def payee(self) -> Payee | None:
        return self.candidates[0] if len(self.candidates) == 1 else None

    @property
    def amount(self) -> Amount | None:
        try:
            return amount_said(self.request.amount or "")
        except AmountError:
            return None

    def question(self) -> Question:
        """Who comes before how much."""
        options = [] if self.payee else [describe(payee, self.language) for payee in self._options]
        text = self._ask_amount(self.payee) if self.payee else self._ask_payee()
        return Question(phrase("ask_again", self.language, question=text) if self.misses else text, options)

    def answered(self, answer: str) -> Draft:
        """The draft after an answer to `question`. Raises `Refused` when there is no use in asking on."""
        if cancels(answer):
            raise refusal("cancelled", self.language)
        if request := self._understand(answer):
            return replace(self, request=request, misses=0)
        if self.misses + 1 == MOST_MISSES:
            raise refusal("unclear", self.language)
        return replace(self, misses=self.misses + 1)

    @property
    def _options(self) -> Sequence[Payee]:
        return self.candidates or self.payees

    def _ask_payee(self) -> str:
        name = self.request.payee
        if not name or means_last_payee(name):
            return phrase("ask_payee", self.language)
        wording = "ask_namesake" if self.candidates else "ask_stranger"
        return phrase(wording, self.language, name=name[:40], count=len(self.candidates))

    def _ask_amount(self, payee: Payee) -> str:
        if words := self.request.amount:
            try:
                amount_said(words)
            except AmountError as error:
                return phrase(f"ask_{error.reason}", self.language, words=words[:40], name=payee.name)
        return phrase("ask_amount", self.language, name=payee.name)

    def _understand(self, answer: str) -> Request | None:
        reply = read_reply(answer)
        if not self.payee:
            labels = [describe(payee, self.language) for payee in self._options]
            place = labels.index(answer) if answer in labels else place_chosen(reply, len(labels))
            named = payees_called(reply, self._options) if place is None else [self._options[place]]
            if len(named) == 1:
                return replace(self.request, payee=unique_name(named[0], self.payees))
            if payees_called(reply, self.payees) or means_last_payee(reply):
                return replace(self.request, payee=reply)
        elif is_amount(reply):
            return replace(self.request, amount=reply)
        if again := read_request(answer, self.payees):
            said = {name: value for name, value in asdict(again).items() if value is not None}
            return replace(self.request, **said) if said else None
        return None
