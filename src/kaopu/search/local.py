"""Models that run in this process, from a folder or the Hugging Face hub: ONNX, or BERT as safetensors."""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaopu.core.errors import ConfigError, require

from .bert import Bert
from .lexical import Floats

EXTRA = "embeddings"
MAX_TOKENS = 256  # of a text, unless the model names its own limit
BATCH_TOKENS = 1024  # larger batches fall out of the processor's cache and are slower

# In order of preference.
_WEIGHTS = (
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "model_optimized.onnx",
)
_SETTINGS = ("config.json", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")

# One thread: a model already uses every core, and must not crowd the pool in which tools run.
_THREAD = ThreadPoolExecutor(1, thread_name_prefix="kaopu-search")


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _download(name: str) -> Path:
    """The folder of a hub model. Once it is on disk, the hub is not asked again."""
    hub = require("huggingface_hub", EXTRA)
    for weights in _WEIGHTS:
        if isinstance(path := hub.try_to_load_from_cache(name, weights), str):
            folder = Path(path.removesuffix(str(Path(weights))))
            if (folder / "tokenizer.json").is_file() and (folder / "config.json").is_file():
                return folder
    files = hub.list_repo_files(name)
    chosen = next((weights for weights in _WEIGHTS if weights in files), None)
    if chosen is None:
        raise ConfigError(f"{name} has neither ONNX nor safetensors weights.")
    # The weights come last, so that their being on disk shows that the rest is.
    paths = [
        hub.hf_hub_download(name, file) for file in (*_SETTINGS, f"{chosen}_data", chosen) if file in files
    ]
    return Path(paths[-1].removesuffix(str(Path(chosen))))


def _onnx(path: Path) -> Callable[[Mapping[str, NDArray[np.int64]]], Floats]:
    onnxruntime = require("onnxruntime", EXTRA)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave idle cores to the loop
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    names = [needed.name for needed in session.get_inputs()]
    return lambda inputs: session.run(None, {name: inputs[name] for name in names})[0]


class _Model:
    def __init__(self, folder: Path) -> None:
        def settings(name: str) -> dict[str, Any]:
            return dict(json.loads((folder / name).read_bytes())) if (folder / name).is_file() else {}

        config, weights = settings("config.json"), _weights_in(folder)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ConfigError(f"{folder} needs a tokenizer.json, and a model.onnx or a model.safetensors.")
        limit = settings("sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
        self._tokenizer = require("tokenizers", EXTRA).Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(limit, config.get("max_position_embeddings", limit)))
        self._first_token = settings("1_Pooling/config.json").get("pooling_mode_cls_token", False)
        self._forward = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights, config)

    def run(self, inputs: Sequence[tuple[str, ...]]) -> Floats:
        """One vector, or one row of logits, for each text or pair."""
        encoded = [self._tokenizer.encode(*texts) for texts in inputs]
        order = sorted(range(len(encoded)), key=lambda at: -len(encoded[at]))  # like lengths need no padding
        results: dict[int, Floats] = {}
        while order:
            width = len(encoded[order[0]])
            size = max(BATCH_TOKENS // width, 1)
            batch, order = order[:size], order[size:]
            ids, types, mask = np.zeros((3, len(batch), width), np.int64)
            for row, at in enumerate(batch):
                end = len(encoded[at])
                ids[row, :end], types[row, :end], mask[row, :end] = encoded[at].ids, encoded[at].type_ids, 1
            output = self._forward({"input_ids": ids, "token_type_ids": types, "attention_mask": mask})
            if output.ndim == 3:
                mean = (output * mask[..., None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
                output = output[:, 0] if self._first_token else mean
            results.update(zip(batch, output, strict=True))
        return np.array([results[at] for at in range(len(encoded))], np.float32)


@lru_cache(maxsize=4)
def _load(source: str | Path, identity: str) -> _Model:
    return _Model(source if isinstance(source, Path) else _download(source))


class _Local:
    def __init__(self, model: str) -> None:
        if find_spec("tokenizers") is None:
            require("tokenizers", EXTRA)
        folder = Path(model).expanduser()
        self._source: str | Path
        if folder.is_dir():
            weights = _weights_in(folder)
            if weights is None:
                raise ConfigError(f"{folder} holds no model.onnx and no model.safetensors.")
            self._source, self.name = folder.resolve(), f"local:{_fingerprint(weights)}"
        elif _HUB_NAME.fullmatch(model):
            self._source, self.name = model, f"local:{model}"
        else:
            raise ConfigError(f"{model!r} is neither a folder nor a name on the Hugging Face hub.")

    async def _run(self, inputs: Sequence[tuple[str, ...]]) -> Floats:
        return await asyncio.get_running_loop().run_in_executor(
            _THREAD, lambda: _load(self._source, self.name).run(inputs)
        )


def _fingerprint(weights: Path) -> str:
    """Names a folder's model by samples of its weights: moving it keeps the cache, retraining it does not."""
    size = weights.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=8)
    with weights.open("rb") as file:
        for offset in range(0, size, size // 64 + 1):
            file.seek(offset)
            digest.update(file.read(256))
    return f"folder-{digest.hexdigest()}"


class LocalEmbedder(_Local):
    """A sentence embedding model."""

    async def embed(self, texts: Sequence[str]) -> Floats:
        # In slices, so that someone's query can run between them.
        inputs = [(text,) for text in texts]
        return np.concatenate([await self._run(inputs[at : at + 64]) for at in range(0, len(texts), 64)])


class LocalReranker(_Local):
    """A cross-encoder with one logit."""

    async def relevance(self, query: str, texts: Sequence[str]) -> Floats:
        logits = await self._run([(query, text) for text in texts])
        if logits.shape[1] != 1:
            raise ConfigError("this is not a cross-encoder with one output")
        # Softened: a plain sigmoid rounds all that is not a clear answer to 0, and loses its order.
        relevance: Floats = 1 / (1 + np.exp(-logits[:, 0] / 4))
        return relevance
