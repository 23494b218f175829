"""A Chat Completions endpoint on loopback that does as little as it can. It prints its port."""

import asyncio
import json
import re
import sys
from contextlib import suppress

from benchmarks.runtime import task

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def completion(request):
    message = {"role": "assistant", "content": task.FINISHED}
    if ticket := task.next_ticket(request):
        function = {"name": "fetch", "arguments": json.dumps({"ticket": ticket})}
        message |= {"content": None, "tool_calls": [{"id": ticket, "type": "function", "function": function}]}
    return {
        "id": f"reply-{ticket}",
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if ticket else "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


async def answer(reader, writer):
    with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
        while True:
            length = int(LENGTH.search(await reader.readuntil(b"\r\n\r\n"))[1])
            body = json.dumps(completion((await reader.readexactly(length)).decode())).encode()
            head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            writer.write(head % len(body) + body)
    writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # it ends with the benchmark


if __name__ == "__main__":
    asyncio.run(main())
