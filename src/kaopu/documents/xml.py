"""XML that loads nothing from outside, and archives that unpack within a limit."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kaopu.core.errors import require
from kaopu.documents.content import MB, Limits, Unreadable
from kaopu.documents.text import decode

_DECLARATION = re.compile(r"\s*<\?xml[^>]*>")


def parse_xml(data: bytes) -> Any:
    """The root element. Raises `Unreadable`, also for a document that declares entities."""
    etree = require("lxml.etree", "documents")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
    # An editor that saves in another encoding leaves the declaration as it was, so the bytes decide.
    text = decode(data)
    declared = _DECLARATION.match(text)
    try:
        root = etree.fromstring(text[declared.end() if declared else 0 :].strip().encode(), parser)
    except (SyntaxError, ValueError) as error:
        raise Unreadable("damaged", f"the XML is damaged ({str(error)[:120]}). Download it again.") from error
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and (dtd.entities() or dtd.system_url):
        raise Unreadable(
            "unknown", "the XML declares entities, which are not loaded. Export it without them."
        )
    return root


@contextmanager
def open_archive(data: bytes, limits: Limits) -> Iterator[zipfile.ZipFile]:
    """Raises `Unreadable`, also for damage that the block comes upon."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile stops at the size that a member declares, so a false one cannot get past this.
            if sum(member.file_size for member in archive.infolist()) > limits.unpacked:
                raise Unreadable("too_large", f"it unpacks to over {limits.unpacked / MB:g} MB. Split it.")
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise Unreadable("encrypted", "it is encrypted. Save a copy without the password.")
            yield archive
    except Unreadable:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        OSError,
        LookupError,
        ValueError,
    ) as error:
        raise Unreadable("damaged", "the file is damaged. Download or export it again.") from error
