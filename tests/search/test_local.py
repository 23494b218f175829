"""Real models. One that is not in the hub's local cache is skipped, so that tests download nothing."""

from pathlib import Path

import numpy as np
import pytest

from kaopu.search import Index, load_embedder, load_reranker

hub = pytest.importorskip("huggingface_hub")

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def folder_of(name):
    path = hub.try_to_load_from_cache(name, "tokenizer.json")
    if not isinstance(path, str):
        pytest.skip(f"{name} has not been downloaded")
    return Path(path).parent


@pytest.mark.parametrize("by_folder", [False, True])
@pytest.mark.parametrize(("name", "query"), [(ENGLISH, "is it going to rain"), (MULTILINGUAL, "会下雨吗")])
async def test_a_model_finds_by_meaning(name, query, by_folder):
    folder = folder_of(name)
    index = Index(embedder=f"local:{folder if by_folder else name}")
    for text in ("refund an order", "weather forecast", "play music " * 400):
        index.add(text, text)
    hits = await index.search(query)
    assert (hits[0].id, hits.degraded) == ("weather forecast", ())


async def test_bert_in_numpy_agrees_with_the_same_model_in_onnx():
    texts = ["a", "Refund the lamp that arrived broken last week, please.", "明天天气"]
    onnx, plain = [
        await load_embedder(f"local:{folder_of(name)}").embed(texts)
        for name in (ENGLISH, "sentence-transformers/all-MiniLM-L6-v2")
    ]
    assert np.abs(onnx - plain).max() < 1e-3


async def test_a_cross_encoder_tells_an_answer_from_a_text_on_the_same_subject():
    reranker = load_reranker(f"local:{folder_of('cross-encoder/ms-marco-MiniLM-L6-v2')}")
    texts = ["Hangzhou is known for its lake.", "Hangzhou has a population of 12 million people."]
    other, answer = await reranker.relevance("How many people live in Hangzhou?", texts)
    assert other < 0.5 < answer


async def test_a_damaged_model_degrades_with_the_cause(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"half a download")
    index = Index(embedder=f"local:{tmp_path}")
    index.add("a", "rain")
    hits = await index.search("rain")
    assert hits[0].id == "a"
    assert "tokenizer.json" in hits.degraded[0].reason
