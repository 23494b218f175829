"""Embedders, caches and rerankers, and what search does when they fail."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kaopu.core.errors import ConfigError, Fault
from kaopu.core.messages import Reply
from kaopu.search import FileCache, Index, MemoryCache, OpenAIEmbedder, load_embedder, load_reranker

TOPICS = [("rain", "umbrella"), ("refund", "money"), ("song", "music")]


def vector(text):
    return [float(any(word in text for word in topic)) for topic in TOPICS] + [0.1]


class Topics:
    def __init__(self, name="topics"):
        self.name, self.seen, self.before = name, [], None

    async def embed(self, texts):
        self.seen += texts
        if self.before:
            await self.before()
        return [vector(text) for text in texts]


class Clock:
    time = 0

    def now(self):
        return self.time


async def down():
    raise OSError("no route")


def filled(embedder, **options):
    index = Index(embedder=embedder, **options)
    for text in ("rain", "refund", "song"):
        index.add(text, text)
    return index


async def test_meaning_finds_what_words_do_not_and_follows_changes():
    embedder = Topics()
    index = filled(embedder)
    assert (await index.search("umbrella"))[0].id == "rain"
    index.add("rain", "music")
    index.add("refund", "refund")
    index.remove("song")
    assert [hit.id for hit in await index.search("a song")] == ["rain"]
    assert embedder.seen == ["rain", "refund", "song", "umbrella", "music", "a song"]


async def test_searches_at_once_embed_each_item_once():
    embedder = Topics()
    embedder.before = lambda: asyncio.sleep(0)
    index = filled(embedder)
    await asyncio.gather(*(index.search("umbrella") for _ in range(5)))
    assert embedder.seen.count("rain") == 1


async def test_a_failed_embedder_degrades_to_words_and_recovers():
    embedder = Topics()
    embedder.before = down
    index = filled(embedder)
    hits = await index.search("refund umbrella")
    assert [hit.id for hit in hits] == ["refund"]
    assert [(d.stage, d.reason) for d in hits.degraded] == [("embedder", "topics: OSError: no route")]
    embedder.before = None
    hits = await index.search("umbrella")
    assert (hits[0].id, hits.degraded) == ("rain", ())


async def test_after_a_slow_failure_the_embedder_rests():
    async def hang():
        clock.time += 10
        raise TimeoutError

    clock, embedder = Clock(), Topics()
    embedder.before = hang
    index = filled(load_embedder(embedder, clock=clock))
    await index.search("rain")
    embedder.before, embedder.seen = None, []
    assert (await index.search("rain")).degraded
    assert embedder.seen == []
    clock.time += 31
    assert not (await index.search("rain")).degraded


@pytest.mark.parametrize("reply", [[], [[1.0]], [[float("nan")]] * 3, [[1.0], [1.0, 2.0], [1.0]], None])
async def test_nonsense_from_an_embedder_is_a_failure(reply):
    class Broken:
        name = "broken"

        async def embed(self, texts):
            return reply

    hits = await filled(Broken()).search("rain")
    assert (hits[0].id, hits.degraded[0].stage) == ("rain", "embedder")


@pytest.fixture(params=["memory", "file"])
def cache(request, tmp_path):
    return MemoryCache() if request.param == "memory" else FileCache(tmp_path / "向量" / "vectors.db")


async def embedded_again(cache, owner, name="topics"):
    embedder = Topics(name)
    assert await filled(embedder, cache=cache, owner=owner).prepare() == ()
    return embedder.seen


async def test_vectors_are_cached_by_owner_model_and_content(cache):
    assert len(await embedded_again(cache, "ann")) == 3
    assert await embedded_again(cache, "ann") == []
    assert len(await embedded_again(cache, "bob")) == 3
    assert len(await embedded_again(cache, "ann", "another model")) == 3
    assert (await filled(Topics(), cache=cache, owner="ann").search("umbrella"))[0].id == "rain"


async def test_forgetting_and_erasing_reach_the_cache_of_that_owner_only(cache):
    await embedded_again(cache, "ann")
    await embedded_again(cache, "bob")
    index = filled(Topics(), cache=cache, owner="ann")
    await index.forget("song")
    assert await embedded_again(cache, "ann") == ["song"]
    await index.erase()
    assert len(index) == 0
    assert len(await embedded_again(cache, "ann")) == 3
    assert await embedded_again(cache, "bob") == []


async def test_erasing_during_embedding_leaves_no_vector(cache):
    started, release, embedder = asyncio.Event(), asyncio.Event(), Topics()

    async def wait():
        started.set()
        await release.wait()

    embedder.before = wait
    index = filled(embedder, cache=cache, owner="ann")
    search = asyncio.create_task(index.search("rain"))
    await started.wait()
    erase = asyncio.create_task(index.erase())
    await asyncio.sleep(0)
    release.set()
    await erase
    assert await search == []
    assert len(await embedded_again(cache, "ann")) == 3


async def test_a_broken_cache_is_reported_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("not a database, " * 100)
    hits = await filled(Topics(), cache=FileCache(path)).search("umbrella")
    assert (hits[0].id, [d.stage for d in hits.degraded]) == ("rain", ["cache"])
    assert path.read_text() == "not a database, " * 100


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body["model"]))
            data = [{"index": at, "embedding": vector(text)} for at, text in enumerate(body["input"])]
            reply = json.dumps({"data": data[::-1]}).encode()
            self.send_response(server.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_an_openai_compatible_endpoint_is_asked_once_and_may_recover(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    index = filled(load_embedder("openai:small", clock=Clock()))
    endpoint.status = 500
    assert (await index.search("umbrella")).degraded
    assert endpoint.requests == [("/v1/embeddings", "Bearer secret", "small")]
    endpoint.status = 200
    assert (await index.search("umbrella"))[0].id == "rain"


async def test_openais_key_is_not_sent_to_an_endpoint_named_in_code(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    await filled(OpenAIEmbedder("small", base_url=endpoint.url, batch=2)).prepare()
    assert [key for _, key, _ in endpoint.requests] == ["Bearer none"] * 2


@pytest.mark.parametrize("spec", ["bert", "local:", "hub:bert", "local:/no/such/folder", "openai:small", 3])
def test_a_wrong_embedder_is_refused_at_once(spec, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(ConfigError):
        load_embedder(spec)


class Grader:
    name, window = "grader", 8000

    def __init__(self, reply):
        self.reply = reply

    async def complete(self, request, on_text=None):
        self.task = json.loads(request.messages[-1].content)
        if isinstance(self.reply, Exception):
            raise self.reply
        return Reply(self.reply)


async def reranked(model):
    hits = await filled(None).search("rain refund")
    return await load_reranker(model).rerank("rain refund", hits, lambda id: f'"{id}"')


async def test_a_chat_model_reranks():
    model = Grader('```json\n{"grades": [1, 9]}\n```')
    hits = await reranked(model)
    assert [(hit.id, hit.signals["rerank"]) for hit in hits] == [("refund", 0.9), ("rain", 0.1)]
    assert model.task == {"request": "rain refund", "candidates": {"1": '"rain"', "2": '"refund"'}}


@pytest.mark.parametrize("reply", ["the second", "[9]", "[1, 99]", "[1,,2]", Fault("overload", "busy")])
async def test_a_failed_rerank_keeps_the_order_of_recall(reply):
    hits = await reranked(Grader(reply))
    assert ([hit.id for hit in hits], hits.degraded[0].stage) == (["rain", "refund"], "reranker")
