"""Reading a stranger's file in a process of its own, which is killed if it takes too much memory or time.

No check of a file's size can bound what a parser makes of it. This bounds it, and survives a parser's crash.
It is no sandbox: the process has the rights of the one that starts it.
"""

from __future__ import annotations

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import psutil

from kaopu.documents.content import MB, Unreadable

T = TypeVar("T")

AT_ONCE = 2
_WATCH = 0.01  # seconds between looks at a process

_supervisors = ThreadPoolExecutor(AT_ONCE, "kaopu-reader")


async def confined(read: Callable[..., T], *arguments: Any, memory: int = 256 * MB, seconds: float = 60) -> T:
    """What `read(*arguments)` gives or raises in a new process. Two run at a time, and the rest wait in order.

    `read` must be importable, and its arguments and result fit for pickle. Past `memory` bytes or `seconds`,
    this raises `Unreadable` with the cause "too_large", and if the process crashes, with "damaged".
    """
    unwanted = threading.Event()
    try:
        result = await asyncio.get_running_loop().run_in_executor(
            _supervisors, _supervise, (read, arguments), memory, seconds, unwanted
        )
    finally:
        unwanted.set()
    return cast("T", result)


def _supervise(job: object, memory: int, seconds: float, unwanted: threading.Event) -> Any:
    request, deadline = pickle.dumps(job), time.monotonic() + seconds
    command = [sys.executable, "-P", "-c", f"import {__name__} as it; it._work({seconds!r})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    excess = ""
    # In a session of its own, it is not interrupted by the Ctrl-C that asks a server to finish its requests.
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        ) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        talk = thread.submit(process.communicate, request)
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(process.pid)
            while not (excess or talk.done() or unwanted.wait(_WATCH)):
                if watched.memory_info().rss > memory:
                    excess = f"{memory / MB:g} MB of memory"
                elif time.monotonic() > deadline:
                    excess = f"{seconds:g} seconds"
        process.kill()
        reply, _ = talk.result()
    if excess:
        raise Unreadable("too_large", f"reading it takes over {excess}. Split it.")
    if process.returncode:
        raise Unreadable("damaged", "it crashed the program that reads it. Save or export it again.")
    result, error = pickle.loads(reply)
    if error:
        raise error
    return result


def _work(seconds: float) -> None:
    """The new process: a job comes on standard input, and its result or error leaves on standard output."""
    if sys.platform != "win32":
        os.nice(10)  # requests go first
        signal.alarm(int(seconds) + 5)  # ends it even if its supervisor has been killed
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into the reply
    try:
        read, arguments = pickle.load(sys.stdin.buffer)
        reply = pickle.dumps((read(*arguments), None))
    except Exception as error:
        error.add_note(traceback.format_exc())
        try:
            pickle.loads(reply := pickle.dumps((None, error)))
        except Exception:
            reply = pickle.dumps((None, RuntimeError(error.__notes__[-1])))
    with replies:
        replies.write(reply)
    os._exit(0)  # freeing what was parsed would only take time
