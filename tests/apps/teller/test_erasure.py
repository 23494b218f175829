from contextlib import suppress

from kaopu import NotFound, Unsettled
from kaopu.apps.teller.records import transfers
from tests.apps.teller.kit import pay
from tests.runtime.kit import until


async def test_a_payment_that_is_pending_at_an_erasure_is_booked_under_the_pseudonym(runtime, bank, tmp_path):
    def left(*words):
        disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        return [word for word in words if word.encode() in disk]

    await runtime.chat(user="demo").send("给妈妈转500，备注手术费")
    bank.arrange("delay")
    assert isinstance(await pay(runtime, "给张三转900"), Unsettled)
    assert not await runtime.erase(user="demo")
    assert not left("手术费")
    await bank.settle()
    with suppress(NotFound):
        await runtime.reconcile()

    async def gone():
        return not left("demo")

    await until(gone)
    (booked,) = await runtime.database.read(lambda db: db.execute(transfers.select()).all())
    assert (booked.owner[:7], bool(booked.paid_at)) == ("erased-", True)
