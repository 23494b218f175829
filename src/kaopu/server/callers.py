"""Who is calling, and the built-in credentials that say so."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import secrets
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import jwt
from starlette.requests import Request

from kaopu.core.errors import ConfigError
from kaopu.core.secrets import guard
from kaopu.core.values import check_name, digest

Kind = Literal["backend", "user", "operator"]

OPERATOR_PATHS = ("/api/console", "/api/reviews")
VARIABLES = {"api_key": "KAOPU_API_KEY", "operator_key": "KAOPU_OPERATOR_KEY", "secret": "KAOPU_TOKEN_SECRET"}


@dataclass(frozen=True, slots=True)
class Signed:
    """What a genuine token says of itself."""

    id: str
    made_at: float
    expires_at: float


@dataclass(frozen=True, slots=True)
class Caller:
    """A back end acts for whichever user it names, a user for themselves, and an operator for nobody.

    `name` is the user's id, or the name under which an operator's decisions are recorded. `token` is set
    by `Keys`, and lets the server refuse a token that has been revoked.
    """

    kind: Kind
    name: str = ""
    token: Signed | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.kind not in ("backend", "user", "operator"):
            raise ConfigError(f"A caller is a backend, a user or an operator, not {self.kind!r}.")
        if self.kind != "backend":
            check_name(self.name, f"{self.kind}'s name")


Authenticate = Callable[[Request], Caller | Awaitable[Caller | None] | None]


def route_path(request: Request) -> str:
    """The path below the place where the app is mounted."""
    path, root = request.scope["path"], request.scope.get("root_path", "")
    return str(path[len(root) :] if path.startswith(f"{root}/") else path)


class Keys:
    """The back end's key, the operators' key, and signed tokens that each stand for one user or operator.

    Tokens are signed with `secret` and the key of their kind, so changing a key revokes them all.
    """

    def __init__(self, api_key: str, operator_key: str | None = None, secret: str | None = None) -> None:
        self.api_key, self.operator_key = api_key, operator_key or _random()
        if not api_key or api_key == self.operator_key:
            raise ConfigError("The API key must not be empty, and the operators' key must differ from it.")
        secret = secret or _random()
        for value in (self.api_key, self.operator_key, secret):
            guard(value)
        self._signing = {
            kind: hmac.digest(secret.encode(), key.encode(), "sha256")
            for kind, key in (("user", self.api_key), ("operator", self.operator_key))
        }
        # Browsers share cookies between ports, and two servers must not sign each other out.
        self._mark = hashlib.sha256(self._signing["user"]).hexdigest()[:6]

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """From the environment, or else from `keys.json` in the folder, which is generated on first use."""
        given = {name: os.environ.get(variable, "").strip() for name, variable in VARIABLES.items()}
        saved = {} if all(given.values()) else _saved(Path(folder) / "keys.json")
        return cls(**{name: value or saved[name] for name, value in given.items()})

    def token(self, caller: Caller, expires_at: float) -> str:
        # The time is not the standard `iat`, which a server whose clock is a little behind would refuse.
        claims = {"sub": caller.name, "exp": int(expires_at), "at": time.time(), "jti": secrets.token_hex(8)}
        return jwt.encode(claims, self._signing[caller.kind], "HS256")

    def holder(self, token: str) -> Caller | None:
        """Whose token this is, if it is genuine and has not expired. Only the store knows if it was revoked."""
        kind: Kind
        for kind in ("user", "operator"):
            with suppress(jwt.InvalidTokenError):
                claims = jwt.decode(token, self._signing[kind], ["HS256"])
                made_at = claims.get("at", 0)  # a token from 0.1.0 has no time
                signed = Signed(digest([kind, claims]), made_at, claims["exp"])
                return Caller(kind, claims["sub"], token=signed)
        return None

    def cookie(self, kind: Kind) -> str:
        return f"kaopu_{kind}_{self._mark}"

    def __call__(self, request: Request) -> Caller | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            key = given.strip().encode("latin-1")
            if hmac.compare_digest(key, self.api_key.encode()):
                return Caller("backend")
            if hmac.compare_digest(key, self.operator_key.encode()):
                return Caller("operator", "operator")
            return self.holder(given.strip())
        # One browser may be signed in as both. The route says which it means.
        kind: Kind = "operator" if route_path(request).startswith(OPERATOR_PATHS) else "user"
        return self.holder(request.cookies.get(self.cookie(kind), ""))


def _random() -> str:
    return secrets.token_hex(24)


def _saved(path: Path) -> dict[str, str]:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Linked into place whole, so that servers which start together agree on one set.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                json.dump({name: _random() for name in VARIABLES}, draft, indent=2)
                draft.flush()
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        saved = json.loads(path.read_bytes())
        return {name: saved[name].strip() for name in VARIABLES}
    except OSError as error:
        raise ConfigError(f"The keys in {path} cannot be used: {error.strerror}. Check the folder.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ConfigError(f"{path} is damaged. Delete it, and new keys will be made.") from None
