import asyncio
import sys
from pathlib import Path

import pytest

from kaopu.server import Limits
from tests.server.shop import KEYS

OPERATORS = "^/api/(console|reviews)"


@pytest.mark.parametrize("caller", ["backend", "operator"])
async def test_generated_requests_find_no_server_error(open_shop, tmp_path, caller):
    shop = await open_shop(limits=Limits(burst=10**6))
    await shop.ann.say("hello", chat_id="c", message_id="m")
    form = (await shop.ann.say("pay 5", chat_id="c")).json()["form"]["id"]
    # Real ids, so that requests get past the 404.
    known = {"agent": "shop", "path.chat_id": "c", "form_id": form, "input": "say:m"}
    known |= {"query.user_id": "ann", "body.user_id": "ann"}
    settings = "".join(f'"{name}" = "{value}"\n' for name, value in known.items())
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{settings}")
    key, paths = (KEYS.api_key, "exclude") if caller == "backend" else (KEYS.operator_key, "include")
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{shop.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {key}", f"--{paths}-path-regex", OPERATORS),
        *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"),
        *(
            "--max-examples",
            "10",
            "--seed",
            "1",
            "--generation-database",
            "none",
            "--suppress-health-check",
            "all",
        ),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report[-5000:]
    assert "generated" in report
