"""BERT's forward pass in NumPy, so that a model published only as safetensors needs no PyTorch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaopu.core.errors import ConfigError, require

from .lexical import Floats

_SHAPE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}


class Bert:
    """Gives each token's vector or, for a classifier such as a cross-encoder, each text's logits."""

    def __init__(self, weights: Path, config: Mapping[str, Any]) -> None:
        for setting, supported in _SHAPE.items():
            if config.get(setting, supported) != supported:
                raise ConfigError(f"A model whose {setting} is {config[setting]!r} needs an ONNX export.")
        tensors = require("safetensors.numpy", "embeddings").load_file(weights)
        self._weights: dict[str, Floats] = {
            name.removeprefix("bert."): tensor.astype(np.float32, copy=False)
            for name, tensor in tensors.items()
        }
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config.get("layer_norm_eps", 1e-12)

    def __call__(self, inputs: Mapping[str, NDArray[np.int64]]) -> Floats:
        ids = inputs["input_ids"]
        x = self._weights["embeddings.word_embeddings.weight"][ids]
        x += self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        x += self._weights["embeddings.token_type_embeddings.weight"][inputs["token_type_ids"]]
        x = self._norm("embeddings", x.reshape(ids.size, -1))
        padding = (inputs["attention_mask"][:, None, None, :] - 1).astype(np.float32) * 1e9
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", x, padding)
            x += self._linear(f"{layer}.attention.output.dense", attended)
            x = self._norm(f"{layer}.attention.output", x)
            x += self._linear(f"{layer}.output.dense", _gelu(self._linear(f"{layer}.intermediate.dense", x)))
            x = self._norm(f"{layer}.output", x)
        x = x.reshape(*ids.shape, -1)
        if "classifier.weight" in self._weights:
            return self._linear("classifier", np.tanh(self._linear("pooler.dense", x[:, 0])))
        return x

    def _linear(self, name: str, x: Floats) -> Floats:
        y: Floats = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, name: str, x: Floats) -> Floats:
        x -= x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + self._epsilon)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _attend(self, name: str, x: Floats, padding: Floats) -> Floats:
        by_head = (len(padding), padding.shape[-1], self._heads, -1)
        query, key, value = (
            self._linear(f"{name}.{part}", x).reshape(by_head).transpose(0, 2, 1, 3)
            for part in ("query", "key", "value")
        )
        shares = (query / math.sqrt(query.shape[-1])) @ key.transpose(0, 1, 3, 2)
        shares += padding
        shares -= shares.max(axis=-1, keepdims=True)
        np.exp(shares, out=shares)
        mixed: Floats = (shares @ value) / shares.sum(axis=-1, keepdims=True)
        return mixed.transpose(0, 2, 1, 3).reshape(x.shape)


def _gelu(x: Floats) -> Floats:
    """The tanh form, since NumPy has no erf. In place, since this is the largest array."""
    y = np.square(x)
    y *= 0.044715 * math.sqrt(2 / math.pi)
    y += math.sqrt(2 / math.pi)
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
