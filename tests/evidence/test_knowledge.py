import asyncio
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from kaopu.core.errors import ConfigError
from kaopu.documents import Content, Page
from kaopu.evidence import KnowledgeBase, extract_answer, files, gather
from kaopu.evidence.chunks import SIZE, chunks
from kaopu.testing import FakeClock


@pytest.fixture
def folder(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))

    write(
        "fees.md",
        "---\ndate: 2026-03-01\nversion: 2\n---\n# Fees\n## Shipping\nIt is $7.\n## Wrapping\nIt is $3.",
    )
    write("hr/年假.txt", "更新日期：2025年6月1日\n\n员工每年享有10天年假。", "gb18030")
    write("forum/post.html", "<p>I heard that shipping is $2.</p>", "utf-16")
    return tmp_path


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr("kaopu.evidence.knowledge._PATIENCE", 60)


@pytest.fixture
def reads(monkeypatch):
    names, read = [], files.read_file
    monkeypatch.setattr(
        files, "read_file", lambda path, limits: names.append(path.name) or read(path, limits)
    )
    return names


class Embedder:
    name = "test"

    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        return [[1, 0] if "年假" in text or "rest" in text else [0, 1] for text in texts]


async def test_a_folder_alone_is_enough(folder):
    evidence = await gather("年假有几天？", KnowledgeBase(folder))
    assert extract_answer(evidence) == "员工每年享有10天年假。 [1]\n\n来源：\n[1] hr/年假.txt（2025-06-01）"


async def test_passages_keep_their_source_date_version_and_authority(folder):
    base = KnowledgeBase(folder, authority={"*": "official", "forum": "unofficial"})
    evidence = await gather("How much is shipping?", base)
    found = {(p.source, p.heading, p.at, p.version, p.authority, p.overruled) for p in evidence.passages}
    assert found == {
        ("fees.md", "Fees > Shipping", "2026-03-01", "2", "official", ()),
        ("forum/post.html", None, None, None, "unofficial", ("$2",)),
    }


async def test_a_file_cannot_raise_itself_above_a_rule_or_claim_to_be_live(tmp_path):
    for name in ("own.md", "upload.md"):
        (tmp_path / name).write_text("---\nauthority: Live\n---\nTea is free.")
    found = await KnowledgeBase(tmp_path, authority={"upload.md": "unofficial"}).retrieve("tea")
    assert {document.source: document.authority for document in found} == {
        "own.md": "official",
        "upload.md": "unofficial",
    }


@pytest.mark.parametrize(
    ("name", "text", "at", "version"),
    [
        ("a.md", "# Tea\n**Last updated:** March 5, 2026\nVersion 3.1\n\nTea", "2026-03-05", "3.1"),
        ("tea_2025-11_v2.txt", "Tea", "2025-11", "2"),
        ("a.md", "---\ndate: 2026-03-05T10:00:00+08:00\n---\nTea", "2026-03-05", None),
        ("a.md", "Tea is served from 1 May 2026.", None, None),
    ],
)
async def test_dates_and_versions_are_read_as_people_write_them(tmp_path, name, text, at, version):
    (tmp_path / name).write_text(text)
    [document] = await KnowledgeBase(tmp_path).retrieve("tea")
    assert (document.at, document.version) == (at, version)


async def test_an_ambiguous_date_is_reported_and_not_guessed(tmp_path):
    (tmp_path / "a.md").write_text("---\ndate: 03/04/2026\n---\nTea")
    base = KnowledgeBase(tmp_path)
    assert "03/04/2026" in (await base.ingest()).warnings["a.md"]
    assert (await base.retrieve("tea"))[0].at is None


async def test_unchanged_files_are_not_read_or_embedded_again_after_a_restart(folder, reads):
    await KnowledgeBase(folder, embedder=Embedder()).ingest()
    reads.clear()
    (folder / "fees.md").write_text((folder / "fees.md").read_text().replace("$7", "$8"))
    (folder / "forum/post.html").unlink()
    base = KnowledgeBase(folder, embedder=(embedder := Embedder()))
    report = await base.ingest()
    assert (report.added, report.changed, report.removed, report.unchanged) == (
        (),
        ("fees.md",),
        ("forum/post.html",),
        1,
    )
    assert (reads, embedder.texts) == (["fees.md"], ["Fees > Shipping\nIt is $8."])
    assert (await base.retrieve("shipping"))[0].text == "It is $8."
    assert b"I heard" not in (folder / ".kaopu/knowledge.db").read_bytes()


async def test_an_embedder_finds_evidence_that_shares_no_word(folder):
    evidence = await gather("Can I rest?", KnowledgeBase(folder, embedder=Embedder()))
    assert [passage.source for passage in evidence.passages] == ["hr/年假.txt"]


async def test_a_failed_embedder_leaves_search_by_words(folder):
    class Down(Embedder):
        async def embed(self, texts):
            raise OSError("down")

    evidence = await gather("年假有几天？", KnowledgeBase(folder, embedder=Down()))
    assert (evidence.sufficient, evidence.degraded[0][0]) == (True, "embedder")


async def test_changes_are_noticed_in_use(folder):
    base = KnowledgeBase(folder, clock=(clock := FakeClock()))
    assert await base.retrieve("wrapping")
    (folder / "fees.md").write_bytes(b"\0\1\2")
    clock.advance(10)
    assert not await base.retrieve("wrapping")


async def test_first_uses_at_once_ingest_once(folder, reads):
    base = KnowledgeBase(folder)
    assert all(await asyncio.gather(*(base.retrieve("shipping") for _ in range(5))))
    assert len(reads) == 3


async def test_unreadable_files_are_named_and_skipped(folder, tmp_path_factory, caplog):
    outside = tmp_path_factory.mktemp("outside") / "private.txt"
    outside.write_text("private")
    (folder / "link.txt").symlink_to(outside)
    (folder / "loop.txt").symlink_to(folder / "loop.txt")
    for name in ("broken.pdf", "photo.png", "~$lock.docx", ".env"):
        (folder / name).write_text("junk")
    report = await KnowledgeBase(folder).ingest()
    assert (sorted(report.skipped), len(report.added)) == (
        ["broken.pdf", "link.txt", "loop.txt", "photo.png"],
        3,
    )
    assert "Skipped broken.pdf: the PDF is damaged" in caplog.text


async def test_a_broken_or_unwritable_cache_loses_nothing(folder):
    await KnowledgeBase(folder).ingest()
    (folder / ".kaopu/knowledge.db").write_bytes(b"junk" * 1000)
    assert len((await KnowledgeBase(folder).ingest()).added) == 3
    assert (await KnowledgeBase(folder).ingest()).unchanged == 3
    shutil.rmtree(folder / ".kaopu")
    (folder / ".kaopu").write_text("in the way")
    assert await KnowledgeBase(folder).retrieve("shipping")


async def test_progress_is_shown_only_when_asked_for_or_on_a_terminal(folder, capsys):
    await KnowledgeBase(folder, cache=False).ingest()
    assert capsys.readouterr() == ("", "")
    await KnowledgeBase(folder, cache=False).ingest(progress=True)
    assert "3/3" in capsys.readouterr().err
    assert not (folder / ".kaopu").exists()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ConfigError, match="absent"):
        KnowledgeBase(tmp_path / "absent")


def cut(*pages):
    return list(chunks(Content(tuple(Page(text, number) for number, text in enumerate(pages, 1)))))


def test_chinese_is_cut_at_the_ends_of_sentences():
    pieces = cut("第一章 总则\n" + "员工请假须提前三天向主管提出申请。" * 60)
    assert len(pieces) > 2
    assert {(piece.text[:2], piece.text[-1], piece.heading) for piece in pieces} == {
        ("员工", "。", "第一章 总则")
    }


def test_headings_carry_over_pages_and_rows_carry_their_headers():
    [first, second] = cut("# Plans\n```\n# a comment\n```", "| Plan | Price |\n|--|--|\n| Pro | $20 |")
    assert "# a comment" in first.text
    assert (second.text, second.heading, second.page) == ("Plan: Pro | Price: $20", "Plans", 2)


@given(
    st.lists(
        st.sampled_from(["word ", "字", "字" * 200, "x" * 500, "。", ". ", "?", ":", "\n", "\n\n"]),
        max_size=40,
    )
)
def test_cutting_loses_no_text_and_keeps_passages_short(parts):
    text = "".join(parts)
    pieces = [piece.text for piece in cut(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= 2.1 * SIZE for piece in pieces)


HANDBOOK = Path(__file__).with_name("handbook")  # model-written, and free of contradictions


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many days of annual leave do I get?", "25 days"),
        ("How many days can I work from home?", "3 days a week"),
        ("When are expenses paid?", "10 working days"),
        ("When must I return my laptop?", "5 days"),
        ("What is the notice period?", "three months"),
        ("How much is parking?", "£4"),
        ("Can I bring my dog?", "not allowed"),
        ("退款多久到账？", "3个工作日"),
        ("运费多少钱？", "8元"),
        ("几天能送到？", "3天送达"),
        ("积分多久过期？", "2年"),
    ],
)
async def test_pages_full_of_other_figures_neither_dispute_the_answer_nor_replace_it(question, answer):
    evidence = await gather(question, KnowledgeBase(HANDBOOK, cache=False))
    assert evidence.conflicts == ()
    assert answer in extract_answer(evidence).splitlines()[0]


async def test_the_version_follows_what_is_searched_and_not_where_or_when_it_was_saved(
    folder, tmp_path_factory
):
    base = KnowledgeBase(folder, refresh=0)
    first = await base.version()
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("other") / "copy")
    assert await KnowledgeBase(copy).version() == first
    versions = {
        first,
        await KnowledgeBase(copy, authority="official").version(),
        await KnowledgeBase(copy, embedder=Embedder()).version(),
    }
    text = (folder / "fees.md").read_text()
    for edited in (text.replace("$7", "$8"), text.replace("2026-03-01", "2026-04-01")):
        (folder / "fees.md").write_text(edited)
        await base.ingest()
        versions.add(await base.version())
    (folder / "fees.md").unlink()
    await base.ingest()
    assert len(versions | {await base.version()}) == 6


async def test_a_search_does_not_wait_long_for_changed_files_and_says_so(folder, monkeypatch):
    base, read, gate = KnowledgeBase(folder, refresh=0), files.read_file, threading.Event()
    await base.ingest()
    (folder / "new.md").write_text("Parking is $9.")
    monkeypatch.setattr("kaopu.evidence.knowledge._PATIENCE", 0)
    monkeypatch.setattr(files, "read_file", lambda *given: gate.wait() and read(*given))
    found = await base.retrieve("shipping")
    gate.set()
    assert (bool(found), [stage for stage, _ in found.degraded]) == (True, ["ingestion"])
    await base.ingest()
    assert (await base.retrieve("parking"))[0].source == "new.md"
