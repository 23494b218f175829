"""Paying from a document. It proposes a form's values; its text reaches neither the chat nor a model."""

from kaopu.apps.teller.bills.forms import bind, lines, mark_sent, resume, route

__all__ = ["bind", "lines", "mark_sent", "resume", "route"]
