"""Exceptions. Misuse raises a `KaopuError`; a failure that has a policy is a `Fault`."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from enum import StrEnum
from types import ModuleType
from typing import TYPE_CHECKING, Any

from kaopu.core.secrets import redact_error

if TYPE_CHECKING:
    from kaopu.core.messages import Usage


class KaopuError(Exception):
    """Base of all that kaopu raises. The message says what to do next."""


class ConfigError(KaopuError, ValueError):
    """An agent, tool, model or store is set up wrongly."""


class InputError(KaopuError, ValueError):
    """A caller's input was refused, and nothing was recorded."""


class NotFound(KaopuError, LookupError):
    """No such chat, form, question or effect."""


class NotOwner(KaopuError, PermissionError):
    """The chat belongs to another user."""


class StoreError(KaopuError):
    """The database cannot be used. What it had recorded is intact."""


class Kind(StrEnum):
    """Why an attempt failed. `kaopu.models.fallback.POLICIES` says what follows from each."""

    TIMEOUT = "timeout"
    RATE_LIMIT = "rate_limit"
    BILLING = "billing"
    OVERLOAD = "overload"
    OVERFLOW = "overflow"
    BAD_FORMAT = "bad_format"
    FILTERED = "filtered"
    BAD_ARGUMENTS = "bad_arguments"
    PERMISSION = "permission"
    DOWN = "down"
    NO_EVIDENCE = "no_evidence"
    ERROR = "error"


class Fault(KaopuError):
    """A model or tool call failed for a known kind of reason. `retry_after` is in seconds.

    `usage` is that of a reply that came, and so is paid for, but could not be used.
    """

    def __init__(
        self, kind: Kind | str, message: str, *, retry_after: float | None = None, usage: Usage | None = None
    ) -> None:
        super().__init__(message)
        self.kind = Kind(kind)
        self.message = message
        self.retry_after = retry_after
        self.usage = usage


class Refused(KaopuError):
    """A rule, or the receiver, definitely declined. `message` is shown to the user, with credentials masked."""

    def __init__(self, code: str, message: str) -> None:
        message = redact_error(str(message))
        super().__init__(message)
        self.code = code
        self.message = message


class NeedsReview(KaopuError):
    """Raised by an effect's `check`: an operator must decide. Only operators see the reason.

    `arguments` are those that the check settled, as it would otherwise have returned them.
    """

    def __init__(
        self, code: str = "review", message: str = "", *, arguments: Mapping[str, Any] | None = None
    ) -> None:
        message = redact_error(str(message))
        super().__init__(f"{code}: {message}" if message else code or "review")
        self.code = code
        self.message = message
        self.arguments = arguments


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ConfigError(f"This needs the {extra} extra: pip install 'kaopu[{extra}]'") from error
