"""Keeps credentials out of the journal and the logs."""

from __future__ import annotations

import re
from collections.abc import Mapping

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
        "-----": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
    }.items()
}
_URL_PASSWORD = re.compile(r"(://[^\s/:@\"\\]{0,100}:)[^\s/@\"\\]{1,200}@")
_SECRET_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|SECRET(_KEY)?|TOKEN|PASSWORD)$", re.IGNORECASE)
_SHORTEST = 8

_known: frozenset[str] = frozenset()


def guard(secret: str | None) -> None:
    """Mask this value wherever it turns up from now on. A short or plain word is too common to mask."""
    global _known
    if secret and len(secret) >= _SHORTEST and not (secret.isalpha() and len(secret) < 2 * _SHORTEST):
        _known |= {secret}


def guard_environment(environment: Mapping[str, str]) -> None:
    """Guard the values of variables such as `OPENAI_API_KEY` and `BANK_PASSWORD`."""
    for name, value in environment.items():
        if _SECRET_NAME.search(name):
            guard(value)


def redact(text: str) -> str:
    """`text` with guarded values, and anything shaped like a credential, masked."""
    for secret in _known:
        text = text.replace(secret, MASK)
    for literal, shape in _SHAPES.items():
        if literal in text:
            text = shape.sub(MASK, text)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "@" in text else text
