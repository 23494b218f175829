"""Keeps credentials out of logs, traces and errors.

Data is never masked: messages, arguments and results are stored and passed on whole. Masking would corrupt
them, and would tell a user who gets their words back which of those is a password.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

MASK = "[secret]"

# Shapes that are nothing but credentials, each under a literal that it must hold, which is quick to look for.
_SHAPES = {
    literal: re.compile(pattern)
    for literal, pattern in {
        "sk-": r"sk-(?<![A-Za-z0-9]sk-)(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z0-9]{20})[A-Za-z0-9_-]{20,}",
        "AKIA": r"AKIA[A-Z0-9]{16}",
        "gh": r"gh[pousr]_[A-Za-z0-9]{30,}",
        "xox": r"xox[abps]-[A-Za-z0-9-]{20,}",
        "Bearer ": r"Bearer (?=[\w.~+/-]{0,200}\d)[A-Za-z0-9._~+/-]{16,}=*",
        "password=": r"(?<=password=)[^\s&\"'\\]{1,200}",
        "-----": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
    }.items()
}
_URL_PASSWORD = re.compile(r"(://[^\s/:@\"\\]{0,100}:)[^\s/@\"\\]{1,200}@")
_SECRET_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|SECRET(_KEY)?|TOKEN|PASSWORD)$", re.IGNORECASE)
_SHORTEST = 8
_UNGUESSABLE = 16

_known: frozenset[str] = frozenset()


def guard(secret: str | None) -> None:
    """Mask this credential from now on. A short or plain word is too common to mask."""
    global _known
    if secret and len(secret) >= _SHORTEST and not (secret.isalpha() and len(secret) < 2 * _SHORTEST):
        _known |= {secret}


def guard_environment(environment: Mapping[str, str]) -> None:
    """Guard the values of variables such as `OPENAI_API_KEY` and `PGPASSWORD`."""
    for name, value in environment.items():
        if _SECRET_NAME.search(name):
            guard(value)


def redact(text: str) -> str:
    """For what only operators read: `text` with no guarded value, and nothing shaped like a credential."""
    return redact_shapes(_without(_known, text))


def redact_error(text: str, own: Collection[str] = ()) -> str:
    """For an error that a model reads, and so may tell its user.

    An error often repeats the user's words, so masking a short value would confirm a guess at it. A short one
    is masked only if it is among `own`, the credentials that were given to whatever failed.
    """
    hidden = (secret for secret in _known if len(secret) >= _UNGUESSABLE or secret in own)
    return redact_shapes(_without(hidden, text))


def redact_shapes(text: str) -> str:
    """`text` with nothing shaped like a credential. The result says nothing of which values are guarded."""
    for literal, shape in _SHAPES.items():
        if literal in text:
            text = shape.sub(MASK, text)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "@" in text else text


def _without(secrets: Iterable[str], text: str) -> str:
    # The longest goes first, since one may be a part of another.
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text
