"""A folder of documents, kept searchable as it changes."""

from __future__ import annotations

import asyncio
import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import ConfigError
from kaopu.core.evidence import Authority
from kaopu.core.logs import get_logger
from kaopu.core.values import digest
from kaopu.documents import Limits
from kaopu.evidence import files
from kaopu.evidence.document import Document, Retrieved, read_authority
from kaopu.evidence.files import File
from kaopu.evidence.question import other_words
from kaopu.evidence.shelf import Shelf

if TYPE_CHECKING:
    from rich.progress import Progress

    from kaopu.search import Embedder

_BATCH = 50  # files between saves, so that an ingestion cut short resumes where it was
_CLEAR_MARGIN = 0.7  # how far above the folder's mean cosine, towards 1, a passage has relevance 1
_PATIENCE = 3.0  # seconds for which searches wait on changed files, before going on with what is read
_log = get_logger("kaopu.evidence")


@dataclass(frozen=True, slots=True)
class Ingested:
    """What one pass over the folder did, by file name.

    `skipped` gives the reason for each file that is not searchable, and `warnings` what was ignored in
    one that is, such as a date that can be read two ways.
    """

    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    unchanged: int = 0
    skipped: Mapping[str, str] = field(default_factory=dict)
    warnings: Mapping[str, str] = field(default_factory=dict)
    degraded: tuple[tuple[str, str], ...] = ()


class KnowledgeBase:
    """A `Retriever` over the Markdown, text, HTML, PDF and DOCX files in `folder` and below.

    It ingests on first use, and looks for changes when used after `refresh` seconds (None: only in
    `ingest`). What it has read is kept in `cache`, by default the folder's `.kaopu` (False: nowhere).

    `authority` is that of files which state none, or rules such as `{"policies": "official",
    "forum/*.html": "unofficial"}`. The longest rule that fits a file wins, even over the file's own word.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        authority: Authority | str | Mapping[str, Authority | str] = Authority.UNKNOWN,
        embedder: str | Embedder | None = None,
        cache: str | os.PathLike[str] | Literal[False] | None = None,
        refresh: float | None = 10,
        limits: Limits | None = None,
        clock: Clock | None = None,
    ) -> None:
        from kaopu.search import Index

        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise ConfigError(
                f"The knowledge base's folder {self.folder} does not exist, or is not a folder."
            )
        rules = authority if isinstance(authority, Mapping) else {}
        self._rules = {
            rule.strip("/"): read_authority(rules[rule]) for rule in sorted(rules, key=len, reverse=True)
        }
        self._default = Authority.UNKNOWN if isinstance(authority, Mapping) else read_authority(authority)
        self._shelf = Shelf(None if cache is False else Path(cache or self.folder / ".kaopu"))
        owner = str(self.folder) if cache else ""  # several folders may share a cache that is named
        self._shelved = f"files {owner}"
        self._index = Index(
            {"text": 1, "heading": 1.5, "title": 0.5}, embedder=embedder, cache=self._shelf, owner=owner
        )
        self._embedder = getattr(embedder, "name", embedder)
        self._refresh, self._limits, self._clock = refresh, limits or Limits(), clock or SystemClock()
        self._files: dict[str, File] = {}
        self._passages: dict[str, dict[str, Document]] = {}
        self._scanned: float | None = None
        self._reported: dict[str, str] = {}
        self._digests: dict[str, str] = {}
        self._version: str | None = None
        self._lock = asyncio.Lock()
        self._pass: asyncio.Task[Exception | None] | None = None
        self._patient_until = 0.0

    async def ingest(self, *, progress: bool | None = None) -> Ingested:
        """Bring the index up to date. `progress` shows a bar, by default only on a terminal."""
        async with self._lock:
            return await self._ingest(progress)

    async def retrieve(self, query: str, k: int = 5) -> Retrieved:
        """The best `k` passages. If the embedder fails, they are found by their words alone."""
        fresh = await self._freshen()
        synonyms = "" if self._embedder else await asyncio.to_thread(other_words, query)
        scores = await self._index.score({synonyms: 0.3, query: 1})
        hits, found = scores.top(k), []
        for hit in hits:
            document = self._passages[hit.id.partition(" ")[2]][hit.id]
            if scores.semantic is not None:
                # Models differ in the cosine that unrelated texts get, so count from the others' mean.
                cosines, own = scores.semantic[scores.allowed], scores.semantic[self._index.row(hit.id)]
                base = (cosines.sum() - own) / len(cosines)
                margin = float((own - base) / max(1 - base, 0.01))
                document = replace(document, relevance=min(max(margin / _CLEAR_MARGIN, 0), 1))
            found.append(document)
        degraded: list[tuple[str, str]] = [(failure.stage, failure.reason) for failure in hits.degraded]
        if not fresh:
            degraded.append(("ingestion", "Files that have changed are still being read."))
        return Retrieved(found, degraded)

    async def version(self) -> str | None:
        """The same wherever the same passages are searched the same way. None while they are changing."""
        return self._version if await self._freshen() else None

    async def _freshen(self) -> bool:
        """Whether the index is up to date. A search waits for the first pass, but only briefly for a later one."""
        if self._scanned is not None and (
            self._refresh is None or self._clock.now() - self._scanned < self._refresh
        ):
            return self._version is not None
        if not self._pass or self._pass.done():
            self._pass = asyncio.create_task(self._catch_up())  # it outlives a search that is cancelled
            self._patient_until = time.monotonic() + _PATIENCE
        running = self._pass
        patience = None if self._scanned is None else max(self._patient_until - time.monotonic(), 0)
        await asyncio.wait([running], timeout=patience)
        if running.done() and (error := running.result()):
            raise error
        return running.done()

    async def _catch_up(self) -> Exception | None:
        """Gives what went wrong, since no search may be waiting to catch it."""
        try:
            await self.ingest(progress=None if self._scanned is None else False)
        except Exception as error:
            return error
        return None

    async def _ingest(self, progress: bool | None) -> Ingested:
        stamps, skipped = await asyncio.to_thread(files.scan, self.folder, self._limits)
        if self._scanned is None:
            for name, data in (await self._shelf.get(self._shelved)).items():
                if file := await asyncio.to_thread(File.load, data):
                    await self._replace(name, file)
        before = {name for name, file in self._files.items() if file.chunks}
        gone = sorted(self._files.keys() - stamps.keys())
        for name in gone:
            await self._replace(name, None)
        await self._shelf.erase(self._shelved, gone)

        stale = [
            name
            for name, stamp in stamps.items()
            if name not in self._files or self._files[name].stamp != stamp
        ]
        degraded = await self._read({name: stamps[name] for name in stale}, progress)
        self._scanned = self._clock.now()
        self._version = self._version or digest([self._embedder, sorted(self._digests.items())])

        after = {name for name, file in self._files.items() if file.chunks}
        problems = {name: file.problem for name, file in self._files.items() if file.problem}
        skipped |= {name: problem for name, problem in problems.items() if name not in after}
        warnings = {name: problem for name, problem in problems.items() if name in after}
        for name, problem in sorted((skipped | warnings).items() - self._reported.items()):
            _log.warning("%s %s: %s", "Skipped" if name in skipped else "Read", name, problem)
        self._reported = skipped | warnings
        return Ingested(
            added=tuple(sorted(after - before)),
            changed=tuple(sorted(after & before & {*stale})),
            removed=tuple(sorted(before - after)),
            unchanged=len(after - {*stale}),
            skipped=skipped,
            warnings=warnings,
            degraded=degraded,
        )

    async def _read(self, stamps: Mapping[str, str], progress: bool | None) -> tuple[tuple[str, str], ...]:
        unsaved: dict[str, bytes] = {}
        with _bar(progress if any(stamps) else False) as bar:
            task = bar.add_task("Reading", total=len(stamps))
            for done, (name, stamp) in enumerate(stamps.items(), 1):
                file = await asyncio.to_thread(files.read, self.folder / name, stamp, self._limits)
                await self._replace(name, file)
                unsaved[name] = await asyncio.to_thread(file.dump)
                if done % _BATCH == 0 or done == len(stamps):
                    await self._shelf.put(self._shelved, unsaved)
                    unsaved = {}
                bar.advance(task)
            if self._embedder:
                bar.add_task("Embedding", total=None)
            return tuple((failure.stage, failure.reason) for failure in await self._index.prepare())

    async def _replace(self, name: str, file: File | None) -> None:
        """A passage's id comes from its text, so one that an edit left alone keeps its vector."""
        if (file and file.chunks) or self._passages.get(name):
            self._version = None
        passages = self._passages.setdefault(name, {})
        old = set(passages)
        rule = next(
            (rule for rule in self._rules if fnmatchcase(name, rule) or fnmatchcase(name, f"{rule}/*")), None
        )
        for chunk in file.chunks if file else ():
            assert file
            authority = (file.authority or self._default) if rule is None else self._rules[rule]
            title = file.title or Path(name).stem
            fields = {"title": title, "heading": chunk.heading or "", "text": chunk.text}
            id = f"{hashlib.blake2b(repr(fields).encode(), digest_size=8).hexdigest()} {name}"
            old.discard(id)
            passages[id] = Document(
                chunk.text,
                name,
                authority,
                file.at,
                version=file.version,
                title=title,
                heading=chunk.heading,
                page=chunk.page,
            )
            if id not in self._index:
                self._index.add(id, fields, embed=f"{chunk.heading or title}\n{chunk.text}")
                await asyncio.sleep(0)  # the index belongs to the loop's thread, so take turns with others
        for id in old:
            await self._index.forget(id)
            del passages[id]
        if file:
            self._files[name], self._digests[name] = file, digest(repr(passages))
        else:
            del self._files[name], self._passages[name], self._digests[name]


@contextmanager
def _bar(show: bool | None) -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    shown = console.is_terminal if show is None else show
    bar = Progress(
        *columns, console=console, transient=console.is_terminal, redirect_stdout=False, disable=not shown
    )
    if shown:
        with bar:
            yield bar
    else:
        yield bar
