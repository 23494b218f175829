"""An uploaded recording into samples, decoded in a process whose memory and time are capped."""

from __future__ import annotations

import io
from contextlib import suppress
from typing import Any

from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError, require
from kaopu.core.phrases import Language
from kaopu.documents import Unreadable, confined

MAX_SECONDS = 600
RATE = 16_000
_MEMORY = 350 * 2**20  # the decoder, the file, and a few copies of the longest recording's samples
_SILENT = 0.003  # of full scale, at the loudest
# Plain recordings only: a playlist would make the decoder open whatever it names.
_CONTAINERS = "wav,mp3,ogg,flac,aac,amr,aiff,caf,matroska,webm,mov,mp4,m4a,3gp"


async def sound_of(audio: bytes, language: Language) -> Any:
    """An array of mono samples at 16 kHz, or None for silence. Raises `InputError`."""
    try:
        return await confined(_decode, audio, language, memory=_MEMORY)
    except Unreadable:
        raise InputError(phrase("audio_unreadable", language)) from None


def too_long(language: Language) -> InputError:
    return InputError(phrase("audio_too_long", language, minutes=MAX_SECONDS // 60))


def _decode(audio: bytes, language: Language) -> Any:
    """Decoding stops at the limit, since a small file can hold hours."""
    import numpy as np

    av = require("av", "speech")
    pieces, count = [np.zeros(1, "float32")], 0
    try:
        with av.open(io.BytesIO(audio), options={"format_whitelist": _CONTAINERS}) as container:
            resampler = av.AudioResampler("flt", "mono", RATE)
            with suppress(av.InvalidDataError):  # a recording that was cut off keeps what it has
                for frame in container.decode(audio=0):
                    for piece in resampler.resample(frame):
                        pieces.append(piece.to_ndarray()[0])
                        count += piece.samples
                    if count > (MAX_SECONDS + 1) * RATE:
                        raise too_long(language)
    except InputError:
        raise
    except (av.FFmpegError, IndexError, ValueError):
        raise InputError(phrase("audio_unreadable", language)) from None
    sound = np.concatenate(pieces)
    return sound if max(sound.max(), -sound.min()) >= _SILENT else None
