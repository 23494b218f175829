from kaopu.core.events import UserSaid
from kaopu.core.messages import Image
from kaopu.core.weight import Recent, weigh


def test_an_event_weighs_what_its_texts_and_images_take():
    said = UserSaid("say:1", "字" * 500_000, "trace", (Image("x" * 1_000_000),))
    assert 2_000_000 < weigh({"events": [said]}) < 2_010_000


def test_the_oldest_go_first_by_count_or_by_bytes_and_the_last_always_stays():
    recent = Recent(count=3, size=100)

    def put(*pairs):
        for key, size in pairs:
            recent.put(key, key, size)
        return "".join(key for key, _ in recent.items())

    assert put(("a", 1), ("b", 1), ("c", 1), ("a", 1), ("d", 1)) == "cad"
    assert put(("e", 99)) == "de"
    assert put(("f", 500)) == "f"
    assert put(("g", 50), ("h", 50)) == "gh"
