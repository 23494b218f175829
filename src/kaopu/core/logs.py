"""Loggers that mask credentials, whichever handler the program gives them."""

from __future__ import annotations

import logging

from kaopu.core.secrets import redact


def get_logger(name: str = "kaopu") -> logging.Logger:
    """A logger's filters do not see its children's records, so each of ours must come from here."""
    logger = logging.getLogger(name)
    logger.addFilter(_mask)
    return logger


def _mask(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if (masked := redact(message)) != message:
        record.msg, record.args = masked, None
    if record.exc_info:
        trace = logging.Formatter().formatException(record.exc_info)
        # Some handlers print the exception itself, so one that holds a credential is kept only as text.
        if (masked := redact(trace)) != trace:
            record.exc_info, record.exc_text = None, masked
    return True
