import pytest

from kaopu.apps.recite import curriculum
from kaopu.apps.recite.advice import Advice, objection
from kaopu.apps.recite.feedback import marked


@pytest.mark.parametrize(
    ("tip", "discarded"),
    [
        ("要背成“疑是地上雪”哦", True),
        ("别忘了疑是地上雪", True),
        ("应该读作地上雪", True),
        ("床前明月光，疑是地上霜，低头思故乡，连起来读", True),
        ("不要背成地上雪", False),
        ("不应该读成地上雪", False),
        ("你把霜背成了雪", False),
        ("别忘了举头望明月，它在疑是地上霜后面", False),
    ],
)
def test_a_tip_that_urges_the_wrong_wording_is_discarded(tip, discarded):
    said = "床前明月光，疑是地上雪。低头思故乡"
    result = marked("spoken", curriculum()["primary-17"], said, [], pass_mark=0.85, language="zh")
    assert bool(objection(Advice(encouragement="加油", memory_tips=[tip]), result)) == discarded
