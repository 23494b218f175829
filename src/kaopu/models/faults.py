"""What a provider's error means, and how long it asks us to wait."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kaopu.core.errors import Fault, Kind
from kaopu.core.secrets import redact
from kaopu.models.providers import Provider

# The first match wins. Wording comes before status: one 400 or 429 stands for many things.
_WORDING = (
    (
        r"insufficient_quota|arrearage|billing_(error|hard|not)|credit balance|insufficient.balance",
        Kind.BILLING,
    ),
    (r"specified (workspace )?api usage limits|freetieronly", Kind.BILLING),
    (r"request too large for .{0,200}per min", Kind.OVERFLOW),  # waiting never admits it
    (r"rate.?limit|throttl|limit_requests", Kind.RATE_LIMIT),
    (
        r"context_length_exceeded|exceed_context_size|maximum context length|range of input length",
        Kind.OVERFLOW,
    ),
    (
        r"(prompt|input) is too long|exceed.{0,40}context (window|length|size|limit)",
        Kind.OVERFLOW,
    ),
    (r"context (window|length|size).{0,40}exceed|maximum model length", Kind.OVERFLOW),
    (r"content.?(filter|policy)|data_?inspection_?failed|content exists risk|invalid_prompt", Kind.FILTERED),
    (r"overloaded|server (is )?busy|loading model", Kind.OVERLOAD),
    (r"invalid_?api_?key|authentication_error|permission_error", Kind.PERMISSION),
    (r"(failed to parse|error parsing) tool call", Kind.BAD_FORMAT),
)
_STATUS = {
    401: Kind.PERMISSION,
    402: Kind.BILLING,
    403: Kind.PERMISSION,
    408: Kind.TIMEOUT,
    409: Kind.OVERLOAD,
    413: Kind.OVERFLOW,
    429: Kind.RATE_LIMIT,
    503: Kind.OVERLOAD,
    504: Kind.TIMEOUT,
    529: Kind.OVERLOAD,
}
# Why a reply ended, where it did not end normally.
_ENDINGS = {
    "length": (Kind.BAD_FORMAT, "was cut off at its token limit"),
    "max_tokens": (Kind.BAD_FORMAT, "was cut off at its token limit"),
    "max_output_tokens": (Kind.BAD_FORMAT, "was cut off at its token limit"),
    "model_context_window_exceeded": (Kind.OVERFLOW, "was cut off by the context window"),
    "content_filter": (Kind.FILTERED, "was filtered"),
    "sensitive": (Kind.FILTERED, "was filtered"),
    "refusal": (Kind.FILTERED, "was a refusal"),
    "insufficient_system_resource": (Kind.OVERLOAD, "was cut off because the provider is short of capacity"),
    "schema_enforcement_failed": (Kind.BAD_FORMAT, "did not match its schema"),
    "": (Kind.BAD_FORMAT, "ended with no finish reason, so it may be incomplete"),
}
_NORMAL_ENDINGS = frozenset({"stop", "tool_calls", "end_turn", "tool_use", "stop_sequence", "completed"})
_LONGEST_MESSAGE = 600


@dataclass(eq=False)
class Rejection(Exception):
    """An error that the server sent, as a status or (with `status` 200) in place of a reply."""

    status: int
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def words(self) -> str:
        """The error's code and message, leaving out fields that may echo the prompt."""
        error = self.body[0] if isinstance(self.body, list) and self.body else self.body
        if isinstance(error, dict):
            error = error.get("error") or error.get("detail") or error
        if isinstance(error, dict):
            parts = (error.get(name) for name in ("code", "type", "param", "message"))
            error = ": ".join(dict.fromkeys(str(part) for part in parts if part))
        elif isinstance(error, list):  # FastAPI's validation errors
            error = json.dumps([(e.get("loc"), e.get("msg")) for e in error if isinstance(e, dict)])
        return " ".join(redact(str(error)[:20_000]).split())[:_LONGEST_MESSAGE]

    def fault(self, provider: Provider) -> Fault:
        words, status = self.words, self.status
        if status == 200:
            code = re.match(r"[45]\d\d\b", words)
            status = int(code[0]) if code else 400 if "invalid_request" in words else 500
        by_status = _STATUS.get(status, Kind.DOWN if status >= 500 else Kind.ERROR)
        rules = (*provider.errors, *_WORDING)
        kind = next((kind for pattern, kind in rules if re.search(pattern, words, re.I)), by_status)
        said = "sent an error" if self.status == 200 else f"answered {self.status}"
        return Fault(kind, f"{said}: {words}" if words else said, retry_after=self._wait(words))

    def _wait(self, words: str) -> float | None:
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if (number := _number(self.headers.get(name, ""))) is not None:
                return number * unit
        if (until := _moment(self.headers.get("retry-after", ""))) is not None:
            # Against the server's own clock where it gives one, since ours may differ.
            return max(0.0, until - (_moment(self.headers.get("date", "")) or time.time()))
        if said := re.search(r"try again in (?:(\d{1,4})m)?(\d{1,6}(?:\.\d+)?) ?(ms|s)", words):
            return 60 * int(said[1] or 0) + float(said[2]) / (1000 if said[3] == "ms" else 1)
        return None


def check_ending(reason: str, *, window_full: bool) -> None:
    """Raise unless `reason` says that the reply is whole."""
    if reason in _NORMAL_ENDINGS:
        return
    if window_full and reason in ("length", "max_tokens", "max_output_tokens"):
        reason = "model_context_window_exceeded"
    kind, what = _ENDINGS.get(reason, (Kind.BAD_FORMAT, f"ended with the unknown reason {reason[:80]!r}"))
    raise Fault(kind, f"gave a reply that {what}.")


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return max(0.0, number) if math.isfinite(number) else None


def _moment(text: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
