"""Logs as one JSON object a line, masked."""

from __future__ import annotations

import json
import logging
from datetime import UTC, datetime

from opentelemetry import trace

from kaopu.runtime.masking import mask


class JsonFormatter(logging.Formatter):
    """For any handler. It masks account numbers and secrets, in tracebacks too, and adds the current trace."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": mask(record.getMessage()),
        }
        for name, value in getattr(record, "fields", {}).items():
            line[name] = value if isinstance(value, int | float) else mask(str(value))
        if exception := self.formatException(record.exc_info) if record.exc_info else record.exc_text:
            line["exception"] = mask(exception)
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
        return json.dumps(line, ensure_ascii=False)


def log_as_json(level: str) -> None:
    """Send the whole process's logs to standard error. Other libraries are heard from `warning` up."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("kaopu").setLevel(level.upper())
