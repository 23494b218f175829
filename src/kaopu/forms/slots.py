"""What a form's author declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kaopu.core.phrases import Language
from kaopu.forms.words import plain

Wording = str | Mapping[str, str] | Callable[[Language], str]
Values = Mapping[str, Any]


def word(wording: Wording, language: Language) -> str:
    if isinstance(wording, Mapping):
        return wording.get(language) or next(iter(wording.values()))
    return wording if isinstance(wording, str) else wording(language)


@dataclass(frozen=True)
class Option:
    """A value to choose. The user says one of its `names`, its place in the list, or the `tail` of its number.

    Words that match the pattern `hint` ("the same as last time") choose it too, and mark it inferred.
    """

    value: Any
    label: Wording = ""
    names: Sequence[str] = ()
    tail: str = ""
    hint: str = ""

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Each name with its spaces and without. Dictation may also part a Chinese one: 张 三."""
        found = set()
        for name in set(self.names or ([] if self.tail else [str(self.value).replace("_", " ")])):
            parts = plain(name).lower().split()
            joined = "".join(parts)
            found |= {
                " ".join(parts),
                joined,
                " ".join(joined) if len(joined) <= 3 and not joined.isascii() else "",
            }
        return frozenset(found - {""})


@dataclass(frozen=True, kw_only=True, eq=False)
class Slot:
    """How to talk about a field of the model, given in its `Annotated` type. Every part is optional.

    The functions take the form's `data` and the values so far: those of earlier slots, and for `default` and
    `infer`, any later one that was given.

    Args:
        label: What the field is called.
        names: Other words for it, as in "change the *sum*".
        ask: The question for it.
        why: The answer to "why do you need that?".
        invalid: What to say of a value that the model's validation refuses.
        options: The values to choose among. A `Literal`, an enum or a `bool` has its own.
        default: Gives a low-risk value, marked `default`, or None to fall back on the model's.
        infer: Gives a value worked out from other facts, marked `inferred`, or None.
        offer: Ask for it even though it has a default, which "skip" then takes.
        when: Whether the slot applies at all. One that does not is None.
        depends_on: Slots whose change clears this one.
        recorded: Whether a model's value, which the user did not say, is in their records. It also takes
            the value. Without it, such a number is asked for, and any other value is marked `inferred`.
        currency: For a `Decimal`, the slot that takes the currency said with it.
        pattern: Finds the value in a sentence: the first group that matched, or else the whole match.
        cue: What must come just before the value in a sentence, unless it is being asked for.
        stranger: Finds a name that is among no options, so that it can be asked about.
        unless: A pattern, as the form's, for a value that means something else where it stands: "50 off".
            Such a message is not read, even as the answer to this slot's question.
        about: A pattern for a remark on this slot: "that is too dear". One that is not read withdraws the value.
        referred: A pattern, as the form's, for a value in an opening remark that a pronoun then stands for.
        fits: Whether a value, which it also takes, goes with the earlier ones. If not, it is `invalid`.
    """

    label: Wording = ""
    names: Sequence[str] = ()
    ask: Wording = ""
    why: Wording = ""
    invalid: Wording = ""
    options: Sequence[Option] | Callable[[Any, Values], Sequence[Option]] | None = None
    default: Callable[[Any, Values], Any] | None = None
    infer: Callable[[Any, Values], Any] | None = None
    offer: bool = False
    when: Callable[[Any, Values], bool] | None = None
    depends_on: Sequence[str] = ()
    recorded: Callable[[Any, Values, Any], bool] | None = None
    currency: str = ""
    pattern: str = ""
    cue: str = ""
    stranger: str = ""
    unless: str = ""
    about: str = ""
    referred: str = ""
    fits: Callable[[Any, Values, Any], bool] | None = None
