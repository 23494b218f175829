import pytest

from benchmarks.scale_chaos import chaos
from tests.scale.servers import Postgres, Redis, for_tests


@pytest.mark.postgres
@pytest.mark.timeout(300)
async def test_through_every_fault_each_visit_pays_once_and_no_accepted_message_is_lost():
    for_tests(Postgres)
    for_tests(Redis)
    result = await chaos(users=4, rounds=1, calm=1)
    assert result["problems"] == []
    assert result["visits"] > 4
