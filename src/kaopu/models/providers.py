"""How the providers differ, as one table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from kaopu.core.errors import Kind


@dataclass(frozen=True, slots=True)
class Provider:
    """One provider's address, credentials and departures from its wire format."""

    url: str
    key_variable: str
    url_variable: str
    #: Where the provider's own service lives. Empty for a server that users host themselves.
    domains: tuple[str, ...] = ()
    format: Literal["chat", "responses", "anthropic"] = "chat"
    #: Its id in genai-prices, which also knows the windows.
    catalogue: str | None = None
    #: The window of a model that neither the catalogue, `windows` (by name prefix) nor the server knows.
    window: int = 32_768
    windows: tuple[tuple[str, int], ...] = ()
    #: The path that tells a server's window and abilities.
    status_path: str | None = None
    max_tokens_field: str = "max_tokens"
    #: Whether it takes a JSON Schema for the reply. JSON mode is the next best.
    schema: bool = True
    #: Whether it applies the schema as a bare grammar, unseen by the model and ruling out calls.
    grammar: bool = True
    #: Whether a step with tools is sent as a schema for the server to enforce, and not as its own kind of call.
    constrains: bool = False
    always_streams: bool = False
    #: Whether its chat templates may reject two user messages in a row.
    alternates: bool = True
    #: A field that each assistant turn with calls must have, even one that it did not make.
    reasoning_field: str | None = None
    #: Whether it drops old messages to fit its window, without saying so.
    truncates: bool = False
    #: Patterns in its errors that mean something else at other providers.
    errors: tuple[tuple[str, Kind], ...] = ()


_OPENAI = Provider(
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    domains=("api.openai.com",),
    catalogue="openai",
    window=128_000,
    max_tokens_field="max_completion_tokens",
    grammar=False,
    alternates=False,
)

PROVIDERS: dict[str, Provider] = {
    "openai": _OPENAI,
    "openai-responses": replace(_OPENAI, format="responses", max_tokens_field="max_output_tokens"),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        domains=("api.anthropic.com",),
        format="anthropic",
        catalogue="anthropic",
        window=200_000,
        grammar=False,
        always_streams=True,  # long replies need it, and only a stream gives arguments as written
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "DEEPSEEK_BASE_URL",
        domains=("api.deepseek.com",),
        catalogue="deepseek",
        window=128_000,
        schema=False,
        reasoning_field="reasoning_content",
    ),
    "dashscope": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "DASHSCOPE_BASE_URL",
        domains=("dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com"),
        window=30_000,
        windows=tuple(
            (prefix, 128_000)
            for prefix in ("qwen-plus", "qwen-turbo", "qwen-flash", "qwen3-max", "qwen3-coder")
        ),
        schema=False,
        always_streams=True,  # some thinking models take no other call
        errors=((r"insufficient_quota", Kind.RATE_LIMIT),),  # its per-minute token limit
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434/v1",
        "OLLAMA_API_KEY",
        "OLLAMA_HOST",
        window=4096,
        status_path="/api/ps",
        truncates=True,
        constrains=True,
    ),
    "vllm": Provider(
        "http://127.0.0.1:8000/v1", "VLLM_API_KEY", "VLLM_BASE_URL", status_path="/v1/models", constrains=True
    ),
    "llamacpp": Provider(
        "http://127.0.0.1:8080/v1",
        "LLAMA_API_KEY",
        "LLAMACPP_BASE_URL",
        status_path="/props",
        constrains=True,
    ),
}

#: `openai:` at another address, where any server may be listening.
COMPATIBLE = replace(_OPENAI, max_tokens_field="max_tokens", grammar=True, alternates=True)
