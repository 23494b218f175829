import io
import math
import os
import struct
import wave
from pathlib import Path

import pytest
from fastapi import FastAPI, Request, Response

from kaopu.apps.recite import grade
from kaopu.apps.recite.speech import Endpoint, Heard, recogniser
from tests.server.shop import listening

pytest.importorskip("av")


def recording(seconds, loudness=8000):
    saved = io.BytesIO()
    with wave.open(saved, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(
            struct.pack("<8000h", *(int(loudness * math.sin(n / 3)) for n in range(8000))) * seconds
        )
    return saved.getvalue()


@pytest.mark.sqlite
async def test_a_recording_goes_to_the_endpoint_with_no_prompt_and_is_not_kept(open_coach, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai-alone")
    service, requests = FastAPI(), []

    @service.post("/audio/transcriptions")
    async def transcribe(request: Request):
        requests.append((request.headers["authorization"], await request.body()))
        if len(requests) > 1:
            return Response(status_code=401)
        return {"text": " 床前明月光", "duration": 2, "words": [{"word": "床前明月光", "start": 0, "end": 2}]}

    async with listening(service) as url:
        coach = await open_coach(speech=Endpoint("whisper-1", base_url=url))

        def send(audio):
            return coach.backend.post(
                "/speech?user_id=ann", content=audio, headers={"Idempotency-Key": str(hash(audio))}
            )

        assert (await send(recording(2))).json()["text"] == "床前明月光"
        assert (await send(recording(2, loudness=0))).json() == {"text": "", "words": []}
        assert "10 分钟" in (await send(recording(602))).json()["detail"]
        assert "读不了" in (await send(b"not a recording")).json()["detail"]
        ((key, body),) = requests
        assert (b"prompt" in body, "openai" in key) == (False, False)
        assert (await send(recording(3))).json()["code"] == "recogniser_down"
    assert not any(
        recording(1)[44:400] in path.read_bytes() for path in coach.runtime.database.path.parent.iterdir()
    )


async def test_without_a_recogniser_the_child_is_told_to_type(coach):
    assert (await coach.backend.read("/speech")) == {"available": False}
    assert "打字" in (await coach.backend.post("/speech?user_id=ann", content=recording(1))).json()["detail"]


WHISPER = os.environ.get("KAOPU_TEST_SPEECH")
VOICE = Path("/usr/share/gcin-voice/ogg")


def spoken(line):
    """A line in the recorded syllables of Debian's gcin-voice."""
    import numpy as np
    from pypinyin import Style, lazy_pinyin

    from kaopu.apps.recite.recordings import RATE, _decode as samples

    tones = str.maketrans({"ˊ": "2", "ˇ": "3", "ˋ": "4", "˙": "1"})
    files = [VOICE / syllable.translate(tones) / "3.ogg" for syllable in lazy_pinyin(line, Style.BOPOMOFO)]
    sound = np.concatenate(
        [samples(f.read_bytes(), "zh") if f.exists() else np.zeros(RATE // 2) for f in files]
    )
    with wave.open(saved := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 32000).astype("<i2").tobytes())
    return saved.getvalue()


@pytest.mark.skipif(
    not (WHISPER and VOICE.is_dir()),
    reason="needs KAOPU_TEST_SPEECH and gcin-voice",
)
async def test_real_audio_through_the_real_recogniser():
    whisper, poem = (
        recogniser(WHISPER),
        "床前明月光，疑是地上霜。举头望明月，低头思故乡。",
    )
    whole, half = [await whisper.transcribe(spoken(said), "zh") for said in (poem, poem[:12])]
    print(whole.text, grade(poem, whole.text).accuracy, half.text, grade(poem, half.text).accuracy)
    assert (grade(poem, whole.text).passed, grade(poem, half.text).passed) == (True, False)
    assert whole.words[-1].end > whole.words[0].start
    assert await whisper.transcribe(recording(3), "zh") == Heard()
