"""A recording into words. The recogniser is never told the text, or it would hear the text whatever was said.

A recording is held in memory while it is transcribed, and is written nowhere.
"""

from __future__ import annotations

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Protocol

from kaopu import ConfigError, Fault, InputError, Kind, Language
from kaopu.apps.recite.grading.reading import Word
from kaopu.apps.recite.recordings import MAX_SECONDS, sound_of, too_long
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import require
from kaopu.core.secrets import guard, redact

_NO_SPEECH = 0.6  # the probability above which a segment was imagined
_SIGNATURES = {b"RIFF": "wav", b"OggS": "ogg", b"fLaC": "flac", b"\x1aE\xdf\xa3": "webm", b"ftyp": "m4a"}


@dataclass(frozen=True)
class Heard:
    """`text` is empty for silence."""

    text: str = ""
    words: list[Word] = field(default_factory=list)


class Recogniser(Protocol):
    async def transcribe(self, audio: bytes, language: Language) -> Heard:
        """Raises `InputError` for a recording that is unreadable or too long, and `Fault` if it is down."""


def recogniser(name: str) -> Recogniser:
    """From "local:small", "local:/a/folder" or "openai:whisper-1"."""
    kind, _, model = (part.strip() for part in name.partition(":"))
    if kind not in ("local", "openai") or not model:
        raise ConfigError(f'Name the recogniser as "local:small" or "openai:whisper-1", not {name!r}.')
    return Whisper(model) if kind == "local" else Endpoint(model)


class Whisper:
    """faster-whisper on this machine, one recording at a time."""

    def __init__(self, model: str) -> None:
        self._name, self._library = model, require("faster_whisper", "speech")
        self._thread = ThreadPoolExecutor(1, "kaopu-speech")

    async def transcribe(self, audio: bytes, language: Language) -> Heard:
        if (sound := await sound_of(audio, language)) is None:
            return Heard()
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._hear, sound, language)

    @cached_property
    def _model(self) -> Any:
        try:
            return self._library.WhisperModel(self._name, compute_type="int8")
        except Exception as error:
            raise Fault(Kind.DOWN, f"The speech model {self._name} cannot be loaded: {error}") from error

    def _hear(self, sound: Any, language: Language) -> Heard:
        segments, _ = self._model.transcribe(
            sound, language=language, vad_filter=True, word_timestamps=True, condition_on_previous_text=False
        )
        kept = list(segments)
        words = [
            Word(w.word, round(float(w.start), 2), round(float(w.end), 2)) for s in kept for w in s.words
        ]
        return Heard(" ".join(segment.text.strip() for segment in kept), words)


class Endpoint:
    """An OpenAI-compatible `/audio/transcriptions`. The address and key default to OpenAI's usual variables."""

    def __init__(self, model: str, *, base_url: str | None = None, api_key: str | None = None) -> None:
        self._model = model
        self._url = base_url or os.environ.get("KAOPU_SPEECH_URL")
        # OpenAI's key is not for another service's address.
        fallback = "none" if self._url else os.environ.get("OPENAI_API_KEY") or "none"
        self._key = api_key or os.environ.get("KAOPU_SPEECH_KEY") or fallback
        guard(self._key)

    async def transcribe(self, audio: bytes, language: Language) -> Heard:
        import openai

        if find_spec("av") and await sound_of(audio, language) is None:
            return Heard()
        suffix = next((name for mark, name in _SIGNATURES.items() if mark in audio[:8]), "mp3")
        timed: dict[str, Any] = {
            "response_format": "verbose_json",
            "timestamp_granularities": ["word", "segment"],
        }
        try:
            async with openai.AsyncOpenAI(base_url=self._url, api_key=self._key, timeout=120) as client:
                reply = await client.audio.transcriptions.create(
                    file=(f"recording.{suffix}", audio),
                    model=self._model,
                    language=language,
                    **(timed if "whisper" in self._model.lower() else {}),
                )
        except openai.BadRequestError:
            raise InputError(phrase("audio_unreadable", language)) from None
        except openai.OpenAIError as error:
            raise Fault(Kind.DOWN, redact(f"The recogniser failed: {error}")) from error
        found = reply.model_dump(warnings=False)
        if float(found.get("duration") or 0) > MAX_SECONDS + 1:
            raise too_long(language)
        if (segments := found.get("segments")) and all(
            (s.get("no_speech_prob") or 0) > _NO_SPEECH for s in segments
        ):
            return Heard()
        return Heard(
            (found["text"] or "").strip(),
            [Word(w["word"], w["start"], w["end"]) for w in found.get("words") or ()],
        )
