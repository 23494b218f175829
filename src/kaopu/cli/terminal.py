"""A chat in a terminal. What is typed at a form is the user's own approval, as a button's click would be."""

from __future__ import annotations

import locale
import re
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from anyio.from_thread import BlockingPortal
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from kaopu.context.trust import visible
from kaopu.core.errors import InputError, NotFound
from kaopu.core.outcomes import Confirm, Failed, Outcome, Question, Unsettled
from kaopu.core.phrases import Language, Phrases, language_of
from kaopu.core.stream import Calling, Delta, Retracted
from kaopu.core.values import loads
from kaopu.runtime.chat import Chat
from kaopu.runtime.showing import laid_out

say = Phrases("kaopu.cli")
T = TypeVar("T")

# These count only straight after a form is shown. Later, a "yes" may be about something else.
_AT_A_FORM = {
    **dict.fromkeys(("y", "yes", "approve", "confirm", "是", "确认", "確認"), "/approve"),
    **dict.fromkeys(("n", "no", "reject", "cancel", "否", "取消"), "/reject"),
}
# The style of each source. A value that the user did not give deserves a second look.
_SOURCES = {
    **dict.fromkeys(("said", "earlier", "instructed", "looked_up", "default", "edited"), "dim"),
    **dict.fromkeys(("document", "remembered"), "yellow"),
    "inferred": "bold red",
}
_EDIT = re.compile(r"(?:^|\s)(\w+)\s*=\s*")


class Terminal:
    def __init__(self, portal: BlockingPortal, chat: Chat, pick: Callable[[str], Chat] | None = None) -> None:
        """`pick` gives the chat that a message is for, unless the present one is waiting for an answer."""
        self._portal, self._chat, self._pick = portal, chat, pick
        self._out = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._language: Language = (
            "zh" if (locale.getlocale()[0] or "").lower().startswith(("zh", "chin")) else "en"
        )
        self._last: Outcome | None = None
        self._forms: list[Confirm] = []
        self._streamed = ""
        self._spinner = self._out.status("")  # it draws nothing into a pipe

    def greet(self, description: str, *, built_in: bool) -> None:
        self._note("greeting", agent=self._chat.agent, chat=self._chat.id)
        if built_in:
            self._note("try_teller")
            self._note("try_recitation")
        elif description:
            self._out.print(description, style="dim")
        self._look_for_forms()
        if self._forms:
            self._show(self._forms[-1])

    def run(self) -> bool:
        """Read until the input ends. True if it was piped, and some turn failed."""
        failed = False
        for line in self._lines():
            if line in ("/quit", "/exit"):
                break
            try:
                self._take(line)
            except (InputError, NotFound) as error:
                self._out.print(visible(str(error)), style="red")
                failed = True
            except KeyboardInterrupt:
                self._out.print()
                self._command("/cancel", "")
            failed |= isinstance(self._last, Failed) and self._last.reason != "cancelled"
        return failed and not sys.stdin.isatty()

    def _lines(self) -> Iterator[str]:
        if not sys.stdin.isatty():
            sys.stdin.reconfigure(errors="strict")  # type: ignore[union-attr]
            try:
                for piped in sys.stdin:
                    if line := piped.removeprefix("\ufeff").strip():
                        self._out.print(f"› {visible(line[:200])}", style="bold")
                        yield line
            except UnicodeDecodeError as error:
                raise InputError(f"The piped text is not {error.encoding}. Save it as that.") from None
            return
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` editing and history)
        with suppress(EOFError, KeyboardInterrupt):
            while True:
                if line := input("› ").strip():
                    yield line
        self._out.print()

    def _take(self, line: str) -> None:
        if isinstance(form := self._last, Confirm):
            edit = _EDIT.match(line)
            line = f"/amend {line}" if edit and edit[1] in form.fields else _AT_A_FORM.get(line.lower(), line)
        command, _, rest = line.partition(" ")
        if command in ("/approve", "/reject", "/amend", "/cancel", "/help"):
            self._command(command, rest)
        else:
            if self._pick and not self._forms and not isinstance(self._last, Question):
                self._chat = self._pick(line)
            self._language = language_of(line, self._language)
            self._show(self._wait_for(partial(self._stream, line)))

    def _command(self, command: str, rest: str) -> None:
        form = self._last if isinstance(self._last, Confirm) else self._forms[-1] if self._forms else None
        act: Callable[[], Awaitable[Outcome | None]]
        if command == "/help":
            self._note("help")
            return
        if command == "/cancel":
            act = self._chat.cancel
        elif not form:
            raise InputError(say("no_form", self._language))
        elif command == "/amend":
            act = partial(self._chat.amend, form.id, _edits(rest, form))
        else:
            act = partial(self._chat.approve if command == "/approve" else self._chat.reject, form.id)
        if outcome := self._wait_for(act):
            self._show(outcome)

    def _wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        self._streamed = ""
        with self._spinner:
            return self._portal.call(work)

    async def _stream(self, line: str) -> Outcome:
        async for item in self._chat.stream(line):
            if isinstance(item, Delta):
                self._spinner.stop()
                self._streamed += item.text
                self._out.print(visible(item.text), end="")
            elif isinstance(item, Retracted | Calling):
                self._end_line()
                if isinstance(item, Retracted):
                    self._note("retracted")
                elif self._out.is_terminal:
                    self._out.print(f"· {visible(item.name)}", style="dim")
                self._spinner.start()
            else:
                outcome = item
        return outcome

    def _show(self, outcome: Outcome) -> None:
        self._last, streamed = outcome, self._end_line()
        text = visible(outcome.text.removeprefix(streamed).strip("\n"))
        if isinstance(outcome, Confirm):
            panel = Panel(self._form(outcome, streamed), expand=False, border_style="cyan")
            self._out.print(panel, soft_wrap=False)
            if inferred := [name for name, field in outcome.fields.items() if field.source == "inferred"]:
                self._out.print(say("inferred", self._language, fields=", ".join(inferred)), style="yellow")
            self._note("at_a_form", field=next(iter(outcome.fields), "name"))
        elif text:
            self._out.print(text, style={Failed: "red", Unsettled: "yellow"}.get(type(outcome)))
        if isinstance(outcome, Question) and not all(option in outcome.text for option in outcome.options):
            self._out.print("\n".join(f"  - {visible(option)}" for option in outcome.options))
        if isinstance(outcome, Failed) and outcome.detail:
            self._out.print(visible(outcome.detail), style="dim")
        if self._forms or isinstance(outcome, Confirm):
            self._look_for_forms()
        if self._forms and not isinstance(outcome, Confirm):
            self._note("still_open", form=" ".join(visible(self._forms[-1].text).split())[:70])

    def _form(self, form: Confirm, streamed: str) -> Text:
        wording, rows = laid_out(form)
        text = Text(visible("\n".join(wording).removeprefix(streamed).strip("\n")))
        for name, row in rows.items():
            source = form.fields[name].source  # an app's check may name one of its own
            words = say(f"source_{source}", self._language) if source in _SOURCES else visible(source)
            text.append(f"\n{visible(row)}  " if text else f"{visible(row)}  ")
            text.append(f"[{words}]", _SOURCES.get(source, "dim"))
        return text

    def _look_for_forms(self) -> None:
        self._forms = [wait for wait in self._portal.call(self._chat.waiting) if isinstance(wait, Confirm)]

    def _end_line(self) -> str:
        streamed, self._streamed = self._streamed, ""
        if streamed:
            self._out.print()
        return streamed

    def _note(self, phrase: str, **values: Any) -> None:
        self._out.print(say(phrase, self._language, **values), style="dim")


def _edits(text: str, form: Confirm) -> dict[str, Any]:
    """`amount=500 memo=rent for May`. A field that holds text takes text; any other takes JSON."""
    _, *pieces = _EDIT.split(text)
    edits: dict[str, Any] = {}
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        edits[name] = value.strip()
        if name in form.fields and not isinstance(form.fields[name].value, str | None):
            with suppress(InputError):
                edits[name] = loads(value)
    return edits
