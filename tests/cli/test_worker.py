import asyncio
import json
import re
import sys

import pytest

from tests.server.shop import Client, clerk, until


@pytest.mark.postgres
async def test_a_worker_reports_its_health_and_its_own_runs_and_serves_nothing_else(
    migrated, start, tmp_path
):
    command = ["-m", "kaopu", "worker", "tests.server.shop", "--metrics-port=0", f"--store={migrated}"]
    worker = await asyncio.create_subprocess_exec(
        sys.executable, *command, f"--data={tmp_path}", stdout=asyncio.subprocess.PIPE
    )
    try:
        url = re.search(r"(http\S+)/metrics", (await worker.stdout.readuntil(b"the key")).decode())[1]
        server = await start(clerk(), store=migrated)
        await until(lambda: server.has_workers)
        assert (await server.chat(user="ann").send("pay 5")).kind == "confirm"
        key = json.loads((tmp_path / "keys.json").read_text())["api_key"]
        async with Client(url) as nobody, Client(url, key) as backend:
            statuses = [(await nobody.get(path)).status_code for path in ("/healthz", "/readyz", "/metrics")]
            assert statuses == [200, 200, 401]
            assert (await backend.say("hi", user_id="ann")).status_code == 404

            async def counted():
                return (
                    'kaopu_outcomes_total{agent="shop",kind="confirm"} 1'
                    in (await backend.get("/metrics")).text
                )

            await until(counted)
    finally:
        worker.terminate()
        status = await worker.wait()
    assert status == 0
