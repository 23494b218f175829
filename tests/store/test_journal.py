import pytest
from hypothesis import given, strategies as st

from kaopu import StoreError
from kaopu.core import events as ev
from kaopu.store import Database
from kaopu.store.codec import decode, encode
from kaopu.store.journal import Address, Commit, Journal

CHAT = Address("c", "u", "a")
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["长" * 3000, "x" * 2000, 0.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["$blobs", "a", "0"]), inner),
    max_leaves=8,
)


@given(values)
def test_any_result_comes_back_as_it_was_and_a_long_string_is_kept_once(result):
    event, blobs = ev.CallReturned("c1", result), {}
    row = encode(event, blobs)
    assert repr(decode(event.type, ev.FORMAT, row, blobs.get)) == repr(event)
    assert len(blobs) <= 2
    assert "x" * 2000 not in row


@pytest.mark.parametrize(("kind", "version"), [("time_travelled", 1), ("turn_started", ev.FORMAT + 1)])
def test_an_event_from_a_newer_release_is_refused(kind, version):
    with pytest.raises(StoreError, match="newer release"):
        decode(kind, version, "{}", {}.get)


@pytest.fixture
async def journal(store):
    await (database := Database(store)).open()
    yield Journal(database)
    await database.close()


def decision(driver, stream, head, at, lease):
    return Commit(CHAT, stream, head, at, driver, [ev.TurnStarted(1)], lease=lease)


async def test_a_decision_needs_an_unmoved_head_and_the_lease(journal):
    stream = await journal.commit(decision("a", None, 0, 0, ("a", 6)))
    assert not await journal.commit(decision("b", stream, 1, 5, ("b", 11)))
    assert await journal.commit(Commit(CHAT, stream, 1, 7, "b", lease=("b", 13)))
    assert not await journal.commit(
        decision("a", stream, 1, 1, None)
    )  # woken, and believing that it holds it
    await journal.record(CHAT, stream, [ev.CallReturned("c1")], 8)
    assert not await journal.commit(decision("b", stream, 1, 9, (None, None)))
    assert await journal.commit(decision("b", stream, 2, 9, (None, None)))


async def test_an_input_appends_once_and_makes_an_idle_chat_due(journal):
    for _ in range(2):
        await journal.record(CHAT, None, [ev.UserSaid("m", "hi", "t")], 5)
    assert len((await journal.read(CHAT))[1]) == 1
    assert await journal.due(["a"], 5, 10) == [CHAT]
    assert await journal.due(["another agent"], 5, 10) == []
