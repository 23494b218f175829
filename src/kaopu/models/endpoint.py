"""Which address a model is asked at, and which key may go there."""

from __future__ import annotations

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from kaopu.core.errors import ConfigError
from kaopu.core.secrets import guard, redact
from kaopu.models.providers import PROVIDERS, Provider

# People paste the whole URL of a request as often as its base.
_REQUEST_PATHS = ("/chat/completions", "/responses", "/messages")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """`address` is `url` without credentials or query, fit to show."""

    url: SplitResult = field(repr=False)
    key: str | None = field(repr=False)
    address: str
    #: Whether this is the provider's own hosted service.
    official: bool
    loopback: bool
    #: What to do when the key is missing or refused.
    key_advice: str


def locate(provider: Provider, base_url: str | None, api_key: str | None) -> Endpoint:
    """Settle the address and key from the arguments, the environment and the provider's defaults."""
    from_environment = os.environ.get(provider.url_variable, "").strip()
    url = _parse(base_url or from_environment or provider.url, provider)
    official = _hosts(provider, url)
    if provider.domains:
        # The variables for key and address are a pair. An address given in code is no part of it.
        paired = bool(from_environment) and _parse(from_environment, provider)[:2] == url[:2]
        trusted = official or paired
    else:
        trusted = not any(_hosts(other, url) for other in PROVIDERS.values())
    if api_key is None and trusted:
        api_key = os.environ.get(provider.key_variable)
    key = (api_key or "").strip() or None
    guard(key)
    guard(url.password)
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigError(f"The key in api_key= or {provider.key_variable} holds characters that no key has.")
    return Endpoint(
        url,
        key,
        address=f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}",
        official=official,
        loopback=_is_loopback(url.hostname or ""),
        key_advice=f"Set {provider.key_variable}, or pass api_key=."
        if trusted
        else f"Pass api_key=: {provider.key_variable} is not sent to another service's address.",
    )


def _parse(text: str, provider: Provider) -> SplitResult:
    text = text.strip()
    self_hosted = not provider.domains
    bare = self_hosted and "://" not in text  # as in OLLAMA_HOST=0.0.0.0
    try:
        url = urlsplit(f"http://{text}" if bare else text)
        if url.port is None and bare:
            url = url._replace(netloc=f"{url.netloc}:{urlsplit(provider.url).port}")
        if url.scheme not in ("http", "https") or not url.hostname or " " in text or not text.isprintable():
            raise ValueError
    except ValueError:
        raise ConfigError(
            f"{redact(text)!r} is not an address. Give base_url= or {provider.url_variable} "
            f"one like {provider.url}"
        ) from None
    path = url.path.rstrip("/")
    for ending in _REQUEST_PATHS:
        path = path.removesuffix(ending)
    if provider.format == "anthropic":
        path = path.removesuffix("/v1")
    elif not path and (self_hosted or _hosts(provider, url)):
        path = urlsplit(provider.url).path
    return url._replace(path=path, fragment="")


def _hosts(provider: Provider, url: SplitResult) -> bool:
    return any(f".{url.hostname}".endswith(f".{domain}") for domain in provider.domains)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
