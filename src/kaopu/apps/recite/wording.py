"""What pupils and parents read."""

from __future__ import annotations

import re

from kaopu.core.phrases import Language, Phrases

_phrases = Phrases("kaopu.apps.recite")
_TITLE_IN_A_TITLE = re.compile("(《[^《》]{0,200})《([^《》]{0,200})》(?=[^《》]{0,200}》)")


def phrase(name: str, language: Language, /, **values: object) -> str:
    """A title inside another takes single brackets, as in 《〈论语〉十二章》."""
    return _TITLE_IN_A_TITLE.sub(r"\1〈\2〉", _phrases(name, language, **values))
