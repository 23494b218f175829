"""Settles a disagreement by rule, or says which side is the likelier, and words it for the user."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kaopu.core.evidence import Authority, Conflict, Reason, Side, Statement
from kaopu.core.phrases import Language, Phrases
from kaopu.evidence.claims import Answers, Claim

phrase = Phrases(__package__)

_SETTLING: tuple[Reason, ...] = ("live", "newer", "official")


@dataclass(frozen=True)
class _Voice:
    """The claims that give one value, the most trusted and then the newest first."""

    claims: list[Claim]
    sources: int


def resolve(groups: Sequence[Sequence[Claim]], language: Language, today: str) -> Conflict:
    voices = [_Voice(sorted(group, key=_standing, reverse=True), _independent(group)) for group in groups]
    voices.sort(key=lambda voice: (*_standing(voice.claims[0]), voice.sources), reverse=True)
    reason: Reason | None = None
    resolved = False
    for voice in voices:
        reasons = [_beats(voice, other, today) for other in voices if other is not voice]
        if all(reasons):
            # What is told is the weakest link: one rival that no rule settles leaves it all open.
            reason = next((r for r in reasons if r not in _SETTLING), reasons[0])
            resolved = reason in _SETTLING
            voices.sort(key=lambda other: other is not voice)
            break
    sides = tuple(Side(v.claims[0].text, tuple(map(_statement, v.claims)), v.sources) for v in voices)
    text = phrase(
        "resolved" if resolved else "likelier" if reason else "open",
        language,
        sides=phrase("semicolon", language).join(_says(side, language) for side in sides),
        value=sides[0].value,
        reason=phrase(reason, language) if reason else "",
    )
    return Conflict(sides, resolved, reason, text)


def _standing(claim: Claim) -> tuple[int, str]:
    return claim.answers.document.trust.rank, claim.time or ""


def _beats(ours: _Voice, theirs: _Voice, today: str) -> Reason | None:
    """Why `ours` is the more credible, if it is. Each side is represented by its best claim."""
    a, b = ours.claims[0], theirs.claims[0]
    trust, rival = a.answers.document.trust, b.answers.document.trust
    if Authority.LIVE in (trust, rival) and trust != rival:
        return "live" if trust == Authority.LIVE else None
    changes = a.answers.asked.changes
    coming, rival_coming = ((claim.time or "")[:10] > today for claim in (a, b))
    if trust != rival:
        stale = changes and any(_newer(claim, a) for claim in theirs.claims)
        if trust.rank < rival.rank:
            return None
        if changes and coming and not rival_coming:
            return None
        # A forum post does not unsettle the official word, however new it is; an unmarked document may.
        return "more_official" if stale and trust.rank - rival.rank == 1 else "official"
    if changes and coming != rival_coming:
        return "in_force" if rival_coming else None
    if _newer(a, b) and changes:
        return "newer"
    if _newer(b, a) and changes:
        return None
    if ours.sources != theirs.sources:
        return "more_sources" if ours.sources > theirs.sources else None
    return "more_recent" if _newer(a, b) else None


def _newer(a: Claim, b: Claim) -> bool:
    """2026 is neither before nor after May 2026. Versions count only between editions of one document."""
    if a.time and b.time and not (a.time.startswith(b.time) or b.time.startswith(a.time)):
        return a.time > b.time
    one, other = a.answers.document, b.answers.document
    if not (one.version and other.version):
        return False
    names = [
        {re.sub(r"[\W\d_]", "", name.lower()) for name in (d.title, d.source) if name} for d in (one, other)
    ]
    versions = [[int(part) for part in re.findall(r"\d{1,9}", str(d.version))] for d in (one, other)]
    return bool(names[0] & names[1] or not any(names)) and all(versions) and versions[0] > versions[1]


def _independent(claims: Sequence[Claim]) -> int:
    distinct: list[Answers] = []
    for claim in claims:
        if not any(_copies(claim.answers, other) for other in distinct):
            distinct.append(claim.answers)
    return len(distinct)


def _copies(a: Answers, b: Answers) -> bool:
    """From one file or site, or saying nearly the same word for word."""
    origins = {_origin(answers.document.source) for answers in (a, b)}
    return (len(origins) == 1 and origins != {None}) or a.reading.copies(b.reading)


def _origin(source: str | None) -> str | None:
    site = re.match(r"https?://(?:www\.)?([^/?#]+)", source or "")
    return site[1].lower() if site else source


def _statement(claim: Claim) -> Statement:
    document = claim.answers.document
    return Statement(
        claim.answers.number,
        claim.text,
        claim.quote,
        document.source,
        document.trust,
        claim.time,
        document.version,
    )


def _says(side: Side, language: Language) -> str:
    best = side.statements[0]
    source = best.source or phrase("unnamed", language, number=best.document + 1)
    details = [
        best.authority != Authority.UNKNOWN and phrase(f"authority_{best.authority}", language),
        best.at and best.at[:10],
        best.version and phrase("version", language, version=best.version),
        side.sources > 1 and phrase("others", language, count=side.sources - 1),
    ]
    return phrase("says", language, source=described(source, details, language), value=side.value)


def described(source: str, details: Sequence[object], language: Language) -> str:
    """A source's name with those of its details that it has."""
    known = phrase("comma", language).join(str(detail) for detail in details if detail)
    return phrase("details", language, source=source, details=known) if known else source
