"""Starting the server and the generator."""

from __future__ import annotations

import asyncio
import importlib.util
import json
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kaopu.acceptance.load import findings
from kaopu.acceptance.load.plan import Plan
from kaopu.acceptance.report import Report
from kaopu.acceptance.sandbox import build, maker_of
from kaopu.core.errors import ConfigError, KaopuError
from kaopu.runtime.runtime import Runtime

# Locust comes first: it must patch the standard library before anything imports ssl.
_GENERATOR = "import locust; from kaopu.acceptance.load.generator import main; main()"


async def run_load(
    plan: Plan, url: str | None = None, *, key: str = "", allow_real_effects: bool = False
) -> Report:
    """Load the server at `url`, whose API key is `key`; or with no `url`, the plan's sandbox, served here."""
    if not importlib.util.find_spec("locust"):  # not `require`: importing it would patch this process
        raise ConfigError("This needs the load extra: pip install 'kaopu[load]'")
    rows = plan.rows()
    if url is None:
        return await _on_sandbox(plan, rows)
    parts, steps = urlsplit(url), (*plan.flow, *plan.after)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise ConfigError("Give the server as in http://127.0.0.1:8000, and its key in KAOPU_API_KEY.")
    if not allow_real_effects and any(not step.get for step in steps):
        raise ConfigError(
            f"This plan's requests may have effects, and nothing shows that {url} is a sandbox. "
            "Leave out --url to use the plan's own, or pass --allow-real-effects."
        )
    if not plan.agent and any(step.say for step in steps):
        raise ConfigError("The plan has `say`, so give it the `agent`'s name on that server.")
    measured = await _generate(plan, rows, url.rstrip("/"), key)
    shared = await asyncio.to_thread(_is_here, parts.hostname)
    tables = {"load": findings.load(plan, measured, url, shared=shared)}
    return Report(plan.name, tables | {"business": findings.business(plan, measured, url)})


async def _on_sandbox(plan: Plan, rows: list[dict[str, str]]) -> Report:
    from kaopu.server import Keys, create_app

    if not plan.sandbox:
        raise ConfigError("Name the server with --url, or give the plan a `sandbox`.")
    with tempfile.TemporaryDirectory(prefix="kaopu-load-", ignore_cleanup_errors=True) as name:
        sandbox, keys = await build(maker_of(plan.sandbox, plan.folder), Path(name)), Keys.load(name)
        plan = plan.model_copy(update={"agent": sandbox.agent.name})
        options = {"deps": sandbox.deps, **sandbox.options, "store": f"sqlite:///{name}/gate-journal.db"}
        async with Runtime(sandbox.agent, **options) as runtime:
            async with _serving(create_app(runtime, authenticate=keys)) as url:
                measured = await _generate(plan, rows, url, keys.api_key)
            facts = await sandbox.facts(runtime)
    where = f"the sandbox {plan.sandbox}"
    tables = {"load": findings.load(plan, measured, where, shared=True)}
    return Report(plan.name, tables | {"business": findings.business(plan, measured, where, sandbox, facts)})


@asynccontextmanager
async def _serving(app: Any) -> AsyncIterator[str]:
    import uvicorn

    from kaopu.server.serving import listen

    listener = listen("127.0.0.1", 0)  # it queues connections until the server takes them
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, access_log=False))
    serving = asyncio.create_task(server._serve([listener]))  # `serve` would take Ctrl-C from the command
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        await serving


async def _generate(plan: Plan, rows: list[dict[str, str]], url: str, key: str) -> dict[str, Any]:
    job = json.dumps(
        {"plan": plan.model_dump(mode="json", exclude_none=True), "rows": rows, "url": url, "key": key}
    )
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _GENERATOR, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, errors = await process.communicate(job.encode())
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise KaopuError(f"The load generator stopped:\n{errors.decode(errors='replace')[-2000:]}")
    measured: dict[str, Any] = json.loads(output)
    return measured


def _is_here(host: str) -> bool:
    """Only this machine's own addresses can be bound."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind(address)
    except OSError:
        return False
    return True
