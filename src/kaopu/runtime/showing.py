"""A confirmation form as plain text, for whoever is asked to approve it outside a browser."""

from __future__ import annotations

from kaopu.core.outcomes import Confirm
from kaopu.core.wording import form_text


def with_values(form: Confirm) -> str:
    """The form's wording, and then a row for each value that an approval would send."""
    wording, rows = laid_out(form)
    return "\n".join([*wording, *rows.values()])


def laid_out(form: Confirm) -> tuple[list[str], dict[str, str]]:
    """The lines of the form's wording that repeat no row, and the row of each field that has a value.

    The rows come from the form's fields, because its wording may leave a value out or name another request's.
    """
    rows = {
        name: row
        for name, value in form.arguments.items()
        for row in form_text(form.effect, {name: value}, "en").split("\n")[1:]
    }
    return [line for line in form.text.split("\n") if line not in rows.values()], rows
