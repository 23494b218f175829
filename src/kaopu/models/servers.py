"""What a self-hosted server says of itself, and the requests that it would mangle without a word."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from kaopu.core.messages import Message, Request, ToolSpec
from kaopu.models.formats.base import count, dump

# Near the true figure for English, and for Chinese (three bytes a character) in recent vocabularies.
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Served:
    """How a model is being served. `window` is `None` where the server does not say."""

    window: int | None = None
    takes_tools: bool = True


def read_status(status: Any, model: str) -> Served:
    """Read llama.cpp's `/props`, Ollama's `/api/ps` or vLLM's `/v1/models`."""
    try:
        if settings := status.get("default_generation_settings"):
            abilities = status.get("chat_template_caps") or {}
            takes_tools = abilities.get("supports_tools", "tool" in (status.get("chat_template") or "tool"))
            return Served(count(settings.get("n_ctx")) or None, bool(takes_tools))
        for entry in status.get("models") or status.get("data") or ():
            if (entry.get("name") or entry["id"]).lower() in (model.lower(), f"{model.lower()}:latest"):
                return Served(count(entry.get("context_length") or entry.get("max_model_len")) or None)
    except (AttributeError, KeyError, TypeError):
        pass  # something else answers at that path, such as a gateway
    return Served()


def rough_tokens(request: Request) -> int:
    """An estimate of the prompt's size that needs no vocabulary."""
    parts: list[Message | ToolSpec] = [*request.messages, *request.tools]
    for part in parts:
        if "wire:bytes" not in part.memo:
            if isinstance(part, Message):
                said = [part.content, *(call.name + call.arguments for call in part.calls)]
                part.memo["wire:bytes"] = len(dump(said))
            else:
                part.memo["wire:bytes"] = len(dump([part.name, part.description, part.parameters]))
    return int(sum(part.memo["wire:bytes"] for part in parts)) // _BYTES_PER_TOKEN
