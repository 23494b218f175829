"""Which user may use which tool. It narrows what a model is offered, and is enforced again at each call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from kaopu.tools import Context
from kaopu.tools.function import Function

Permissions = Mapping[str, Collection[str]] | Callable[..., Any]
EVERYTHING = "*"


class Grants:
    """From a mapping of users (`"*"` for the rest), or a function of `ctx`, to what each may use.

    A grant is the name of a tool or a skill, `"domain:NAME"` for a domain's skills, or `"*"`.
    """

    def __init__(self, permissions: Permissions) -> None:
        self._table = permissions if isinstance(permissions, Mapping) else {}
        self._function = Function(permissions, (), "permissions") if callable(permissions) else None

    async def of(self, ctx: Context[Any]) -> frozenset[str] | None:
        """What this user is granted; None for everything."""
        if self._function:
            granted = await self._function.quick(ctx, {})
        else:
            granted = self._table.get(ctx.user, self._table.get(EVERYTHING))
        names = frozenset([granted] if isinstance(granted, str) else granted or ())
        return None if EVERYTHING in names else names
