import asyncio
import io
import os
import time

import psutil
import pytest
from PIL import Image

from benchmarks.exhaustion import empty_paragraphs
from kaopu.documents import Limits, Unreadable, confined, extract_upload, read_bytes
from tests.documents.test_ocr import page


async def test_a_result_or_an_error_comes_back_whatever_the_reader_prints():
    assert (await confined(read_bytes, b"# Fees", "a.md")).text == "# Fees"
    assert await confined(os.write, 1, b"noise") == 5
    with pytest.raises(Unreadable, match=r"a\.txt: it holds no text") as refusal:
        await confined(read_bytes, b"", "a.txt")
    assert refusal.value.cause == "empty"


async def test_an_error_that_cannot_be_pickled_still_says_what_it_was():
    with pytest.raises(RuntimeError, match="Fault: no engine"):
        await confined(exec, "from kaopu import Fault; raise Fault('down', 'no engine')")


async def test_a_file_that_takes_too_much_memory_is_refused():
    with pytest.raises(Unreadable, match="over 256 MB of memory") as refusal:
        await confined(read_bytes, empty_paragraphs(), "a.docx")
    assert refusal.value.cause == "too_large"


async def test_a_reader_that_hangs_or_crashes_costs_only_its_file():
    with pytest.raises(Unreadable, match=r"over 0\.2 seconds"):
        await confined(time.sleep, 1000, seconds=0.2)
    with pytest.raises(Unreadable, match="crashed"):
        await confined(os._exit, 139)
    assert await confined(len, b"next") == 4


async def test_giving_up_ends_the_process(tmp_path):
    mark = tmp_path / "pid"
    code = f"import os, time; os.symlink(str(os.getpid()), {str(mark)!r}); time.sleep(1000)"
    reading = asyncio.create_task(confined(exec, code, seconds=1000))
    while not await asyncio.to_thread(mark.is_symlink):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    reading.cancel()
    while psutil.pid_exists(int(mark.readlink().name)):  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def test_a_photo_is_read_by_the_real_engine_and_comes_back_with_its_picture():
    page().save(photo := io.BytesIO(), "JPEG")
    read, pictures = await extract_upload(photo.getvalue(), Limits())
    assert str(read.fields["total"].value) == "660.00"
    assert Image.open(io.BytesIO(pictures[1])).format == "JPEG"
