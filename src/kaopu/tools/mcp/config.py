"""The usual `mcpServers` JSON, in the dialects in which editors and desktop apps save it."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from kaopu.core.errors import ConfigError
from kaopu.core.secrets import guard
from kaopu.tools.parameters import explain

Source = str | os.PathLike[str] | Mapping[str, Any]

MAX_BYTES = 5_000_000
# Comments, then trailing commas, outside strings. A JSON5 parser would silently read "C:\data" as "C:data".
_EDITORS_ALLOW = [
    re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{extra}', re.DOTALL)
    for extra in (r"//[^\r\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*+[\]}])")
]
_VARIABLE = re.compile(r"\$\{(?:env:)?([^${}]{1,1000}?)(?::-([^${}]{0,1000}))?\}")
_SECRET_NAME = re.compile(r"(key|token|secret|password|credentials?|authorization|cookie|_pat)$", re.I)


def _expand(value: Any) -> Any:
    def lookup(match: re.Match[str]) -> str:
        name, default = match.groups()
        found = os.environ.get(name) if default is None else os.environ.get(name) or default
        if found is None:
            raise ValueError(f"${{{name}}} is not set in the environment")
        guard(_secret(name, found))
        return found

    if isinstance(value, bool | int | float):  # people write "PORT": 8080
        return json.dumps(value)
    return _VARIABLE.sub(lookup, os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _secret(name: str, value: str) -> str | None:
    return value.removeprefix("Bearer ").removeprefix("Basic ") if _SECRET_NAME.search(name) else None


def _kind(name: Any) -> str:
    return re.sub("streamable[-_]?", "", str(name).lower())


Text = Annotated[str, BeforeValidator(_expand)]
Place = Annotated[Text, AfterValidator(lambda place: os.path.expanduser(place.strip()))]  # noqa: PTH111


class Entry(BaseModel):
    """How to reach one server. Other programs' keys are ignored, `autoApprove` among them."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    type: Annotated[Literal["", "stdio", "http", "sse"], BeforeValidator(_kind)] = Field(
        "", validation_alias=AliasChoices("type", "transport", "transportType")
    )
    command: Place = ""
    args: tuple[Text, ...] = Field((), repr=False)
    env: dict[str, Text] = Field({}, repr=False)
    cwd: Place = ""
    url: Place = Field(
        "", repr=False, validation_alias=AliasChoices("url", "serverUrl", "httpUrl", "baseUrl")
    )
    headers: dict[str, Text] = Field({}, repr=False)
    include: tuple[str, ...] | None = Field(None, validation_alias="includeTools")
    exclude: tuple[str, ...] = Field((), validation_alias=AliasChoices("disabledTools", "excludeTools"))
    env_file: str = Field("", validation_alias="envFile")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either a "command" or a "url"')
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError('the "url" must begin with http:// or https://')
        if self.env_file:
            raise ValueError('"envFile" is not read. Name each variable under "env", as "${NAME}"')
        for secret in self.secrets():
            guard(secret)
        return self

    def secrets(self) -> list[str]:
        """The credentials that this server is given."""
        flags = [(flag, value) for flag, value in pairwise(self.args) if flag.startswith("-")]
        flags += [argument.partition("=")[::2] for argument in self.args]
        query = parse_qsl(urlsplit(self.url).query)
        given = (*self.env.items(), *self.headers.items(), *query, *flags)
        return [secret for name, value in given if (secret := _secret(name, value))]

    def offers(self, tool: str) -> bool:
        return tool not in self.exclude and (self.include is None or tool in self.include)


class _Switch(BaseModel):
    disabled: bool = False
    enabled: bool = Field(True, validation_alias=AliasChoices("enabled", "isActive"))


def read_config(source: Source) -> dict[str, Entry | None]:
    """Each server by name; None for one that is switched off. Its secrets are guarded from now on."""
    where = "The MCP configuration" if isinstance(source, Mapping) else os.fspath(source)
    servers = source if isinstance(source, Mapping) else _parse(Path(source).expanduser())
    for wrapper in ("mcp", "mcpServers", "servers"):
        if isinstance(servers, Mapping) and not _is_entry(servers.get(wrapper)):
            servers = servers.get(wrapper, servers)
    if not isinstance(servers, Mapping):
        raise ConfigError(f'{where} must look like {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    entries: dict[str, Entry | None] = {}
    for name, raw in servers.items():
        if not isinstance(raw, Mapping):
            raise ConfigError(f'{where}: {name!r} is not a server. List servers under "mcpServers".')
        given = {key: value for key, value in raw.items() if value is not None}
        try:
            switch = _Switch.model_validate(given)
            entries[name] = Entry.model_validate(given) if switch.enabled and not switch.disabled else None
        except ValidationError as error:
            cause = explain(error).replace("Value error, ", "").removeprefix("value: ")
            raise ConfigError(f"{where}, server {name!r}: {cause}.") from None
    return entries


def _is_entry(value: object) -> bool:
    return isinstance(value, Mapping) and any(isinstance(value.get(key), str) for key in ("command", "url"))


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            text = data.decode(json.detect_encoding(data))
            for pattern in _EDITORS_ALLOW:
                text = pattern.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
            return json.loads(text, object_pairs_hook=_unique)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise ConfigError(f"{path} is not in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from None
    raise ConfigError(f"{path} is over 5 MB. Put the servers in a file of their own.")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return dict(pairs)
