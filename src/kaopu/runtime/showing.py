"""A confirmation form as plain text, for whoever is asked to approve it outside a browser."""

from __future__ import annotations

from kaopu.core.outcomes import Confirm
from kaopu.core.wording import form_text


def with_values(form: Confirm) -> str:
    """The form's wording, and then a row for each value that an approval would send.

    The rows come from the form's fields, because its wording may leave a value out or name another request's.
    """
    rows = form_text(form.effect, form.arguments, "en").split("\n")[1:]
    return "\n".join([*(line for line in form.text.split("\n") if line not in rows), *rows])
