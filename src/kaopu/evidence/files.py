"""The files of a knowledge base's folder, each read into passages with its date, version and authority."""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from kaopu.core.errors import ConfigError, InputError
from kaopu.core.evidence import Authority
from kaopu.documents import SUFFIXES, Content, Limits, Unreadable, read_file
from kaopu.evidence.chunks import Chunk, chunks
from kaopu.evidence.dates import iso_date
from kaopu.evidence.document import read_authority

MAX_FILES = 100_000
_FORMAT = 1  # raise it when files would be read or cut differently, and all are read again

_DATED = re.compile(
    r"(?:^|[|(（，,;；] ?)[\s*_>-]{0,4}(?:effective(?: date| from| as of)?"
    r"|(?:last )?(?:updated|revised|modified)(?: on)?|published|date"
    r"|(?:生效|更新|修订|发布|实施)(?:日期|时间|于))[*_:： ]{0,5}((?:\d|[a-z]{3,9}\.? \d|[二一])[^\n]{3,24})",
    re.IGNORECASE | re.MULTILINE,
)
_VERSIONED = re.compile(
    r"(?:^|[|(（，,;；] ?)[*_]{0,2}(?:version|版本号?)[*_:： ]{1,5}v?(\d[\d.]{0,12}(?<!\.))",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_DATE = re.compile(
    r"(?<!\d)(20\d\d)(?:[-_.年]?(0[1-9]|1[0-2])(?:[-_.月]?(0[1-9]|[12]\d|3[01]))?)?(?!\d)"
)
_NAME_VERSION = re.compile(r"(?<![a-z])v(\d{1,4}(?:\.\d{1,4}){0,3})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class File:
    """What was read, when the file had this `stamp`. With no chunks, `problem` says why it was skipped."""

    stamp: str
    chunks: list[Chunk] = field(default_factory=list)
    title: str | None = None
    at: str | None = None
    version: str | None = None
    authority: str | None = None
    problem: str | None = None

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def load(cls, data: bytes) -> File | None:
        try:
            fields = json.loads(data)
            return cls(**fields | {"chunks": [Chunk(**chunk) for chunk in fields["chunks"]]})
        except (ValueError, TypeError, KeyError):
            return None


def scan(folder: Path, limits: Limits) -> tuple[dict[str, str], dict[str, str]]:
    """By name within the folder: a stamp that changes when the file does, and what cannot be looked at."""
    if not folder.is_dir():
        raise ConfigError(f"The knowledge base's folder {folder} does not exist, or is not a folder.")
    stamps: dict[str, str] = {}
    skipped: dict[str, str] = {}

    def refused(error: OSError) -> None:
        skipped[_name(Path(error.filename), folder)] = f"it cannot be opened ({error.strerror})."

    for parent, folders, names in os.walk(folder, onerror=refused):
        folders[:] = sorted(name for name in folders if not _hidden(name))
        for path in (Path(parent, name) for name in sorted(names + folders) if not _hidden(name)):
            try:
                if _name(path, folder) != path.relative_to(folder).as_posix():
                    skipped[_name(path, folder)] = "its name is not valid UTF-8. Rename it."
                elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder):
                    skipped[_name(path, folder)] = "it is a link to outside the folder. Copy it in."
                elif not path.is_dir():
                    stat = path.stat()
                    stamps[_name(path, folder)] = (
                        f"{_FORMAT} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {limits}"
                    )
            except OSError as error:
                refused(error)
        if len(stamps) > MAX_FILES:
            raise ConfigError(f"{folder} holds over {MAX_FILES:,} files. Name a folder of documents alone.")
    return stamps, skipped


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db")


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="replace").decode()


def read(path: Path, stamp: str, limits: Limits) -> File:
    if path.suffix.lower() not in SUFFIXES:
        return File(stamp, problem=f"{path.suffix} files are not read.")
    try:
        content = read_file(path, limits)
    except Unreadable as error:
        return File(stamp, problem=error.reason)
    except ConfigError as error:
        return File("", problem=str(error))  # with no stamp, it is tried again once the extra is there
    version = _VERSIONED.search(content.pages[0].text, 0, 600) or _NAME_VERSION.search(path.stem)
    file = File(
        stamp,
        list(chunks(content)),
        content.title,
        version=content.version or (version[1] if version else None),
    )

    written = _written_date(content, path)
    file = replace(file, at=written and iso_date(written))
    if written and not file.at:
        file = replace(
            file, problem=f"its date {written!r} is not one certain date. Write it like 2026-03-01."
        )
    if named := content.properties.get("authority") or content.properties.get("权威"):
        try:
            # Only a tool's result is live, whatever a file says of itself.
            return replace(
                file, authority=min(read_authority(named), Authority.OFFICIAL, key=lambda a: a.rank)
            )
        except InputError as error:
            return replace(file, problem=f"its authority was ignored: {error}")
    return file


def _written_date(content: Content, path: Path) -> str | None:
    """The date that the author gave. That of a PDF or Word file itself is only when it was last saved."""
    saved = path.suffix.lower() in (".pdf", ".docx")
    if content.date and not saved:
        return content.date
    if label := _DATED.search(content.pages[0].text[:600] + "\n" + content.pages[-1].text[-120:]):
        return label[1]
    named = _NAME_DATE.search(path.stem)
    return "-".join(filter(None, named.groups())) if named else content.date
