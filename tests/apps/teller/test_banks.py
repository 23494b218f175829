import httpx2
import pytest

from benchmarks.teller_soak import soak
from kaopu.apps.teller import SandboxBank
from kaopu.apps.teller.conformance import BankConformance
from kaopu.apps.teller.remote import HttpBank, bank_service
from tests.server.shop import listening


class TestSandbox(BankConformance):
    pass


class TestSandboxOverHttp(BankConformance):
    @pytest.fixture
    async def url(self, bank_file):
        async with listening(bank_service(bank_file, "key")) as url:
            yield url

    @pytest.fixture
    def bank_file(self, tmp_path):
        return SandboxBank(tmp_path / "bank.db")

    @pytest.fixture
    async def bank(self, url):
        bank = HttpBank(url, "key")
        yield bank
        await bank.aclose()

    async def test_a_lost_reply_raises_and_the_payment_can_be_found(self, bank):
        order, reference = await self._order(bank)
        await bank.call("arrange", mishaps=["lose_reply"])
        with pytest.raises(httpx2.HTTPStatusError, match="504"):
            await bank.pay("demo", order, reference)
        assert (await bank.find("demo", reference)).status == "paid"

    async def test_it_answers_only_to_its_key(self, url):
        stranger = HttpBank(url, "other")
        with pytest.raises(httpx2.HTTPStatusError, match="401"):
            await stranger.accounts("demo")
        await stranger.aclose()


async def test_the_conformance_test_catches_a_bank_that_forgets_references(tmp_path):
    class Forgetful(SandboxBank):
        calls = 0

        async def pay(self, user, order, reference):
            self.calls += 1
            return await super().pay(user, order, f"{reference}{self.calls}")

    with pytest.raises(AssertionError):
        await BankConformance().test_one_reference_pays_once_even_at_the_same_moment(
            Forgetful(tmp_path / "b.db")
        )


@pytest.mark.timeout(300)
async def test_no_cent_is_lost_to_lost_replies_double_clicks_or_a_killed_server(tmp_path):
    report = await soak(tmp_path, transfers=40, kills=1)
    assert set(report["faults"].values()) == {0}, report
    assert report["paid by the bank"] == report["effects"]["SUCCESS"] >= 20
