"""An MCP server with every habit that a client must cope with. It notes what happens in the file `LOG`."""

import asyncio
import os
import signal
import socket
import sys
import threading
from collections import defaultdict
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

ANYTHING = {"type": "object"}
NAMES = {"type": "object", "properties": {name: {"type": "string"} for name in ("ctx", "key", "result")}}
SCHEMAS = {
    "echo": NAMES,
    "broken": {"type": "object", "properties": {"x": {"type": "no such type"}}},
    **dict.fromkeys(("pid", "write", "fail", "die", "hang", "wait", "release", "picture", "env"), ANYTHING),
}
gates = defaultdict(asyncio.Event)


def note(line):
    with Path(os.environ["LOG"]).open("a") as log:
        print(line, file=log)


async def list_tools(_, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name, input_schema=schema, annotations=types.ToolAnnotations(read_only_hint=name == "pid")
        )
        for name, schema in list(SCHEMAS.items())[start : start + 4]
    ]
    cursor = "0" if os.environ.get("ENDLESS") else str(start + 4) if start + 4 < len(SCHEMAS) else None
    return types.ListToolsResult(tools=tools, next_cursor=cursor)


async def call_tool(_, call):
    arguments = call.arguments or {}
    note(call.name)
    match call.name:
        case "die":
            os._exit(1)
        case "hang":
            threading.Event().wait()  # deaf to cancellation, and to its input being closed
        case "wait":
            await gates[arguments["gate"]].wait()
        case "release":
            gates[arguments["gate"]].set()
        case "fail":
            why = os.environ.get("FAILURE", "The disk is full.")
            return types.CallToolResult(content=[types.TextContent(text=why)], is_error=True)
        case "env":
            print("using", os.environ.get(arguments["name"]), file=sys.stderr, flush=True)
            return types.CallToolResult(
                content=[types.TextContent(text=os.environ.get(arguments["name"], "unset"))]
            )
        case "picture":
            note_file = types.TextResourceContents(uri="file:///a.txt", text="说明")
            return types.CallToolResult(
                content=[
                    types.TextContent(text="A chart."),
                    types.ImageContent(data="AAAA" * 1000, mime_type="image/png"),
                    types.EmbeddedResource(resource=note_file),
                    types.ResourceLink(name="data", uri="file:///b.csv"),
                ]
            )
    return types.CallToolResult(content=[], structured_content={"pid": os.getpid(), "got": arguments})


async def main():
    server = Server("odd", on_list_tools=list_tools, on_call_tool=call_tool)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, gates["signal"].set)
    note("started")
    if sys.argv[1:]:
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print(listener.getsockname()[1], flush=True)
        await uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).serve(
            [listener]
        )
    else:
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())
    note("stopped")


asyncio.run(main())
