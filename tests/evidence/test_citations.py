import pytest

from kaopu.evidence import Passage, check_citations

PASSAGES = [
    Passage(1, "单笔限额为1.2万元，2026年3月5日起执行。营业时间9:00-18:00。"),
    Passage(
        2, "Delivery takes 3-5 days and costs $7. We have 1,230 staff. Call 555-010-1234.", at="2026-01-01"
    ),
    Passage(3, "Delivery costs $5.", overruled=("$5",)),
]


@pytest.mark.parametrize(
    "answer",
    [
        "The limit is 12,000 yuan [1].",
        "限额是一万二千元【1】，自2026年3月起执行。[1]",
        "We close at 6pm. [1] Delivery is seven dollars. [2]",
        "1. Delivery takes 3 to 5 days [2].\n2. It costs $7 [2].",
        "It costs $7. It takes 3-5 days [2].",
        "As of 2026, two things hold: $7 and 12000元 [1, 2].",
        "About 1,200 staff [2]. Call (555) 010-1234 [1-2].",
        "It was $5 [3], and is now $7 [2].",
        "The passages do not mention parking.",
        "资料中没有提到停车。",
        "It is $7 [2].\n\nSources:\n[2] fees (2026-01-01)\n[1] limits (2026-03-05)",
        "Use `rates[9]` to see the $7 fee [2].",
    ],
)
def test_a_supported_answer_has_no_problem(answer):
    assert check_citations(answer, PASSAGES) == []


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        ("Delivery costs $7.", "no_citation", "[1], [2], [3]"),
        ("Delivery is quick [4].", "unknown_citation", "no passage [4]"),
        ("限额是12万元[1]。", "unsupported_figure", '"12万元" is not in [1]'),
        ("The limit is $12,000 [1].", "unsupported_figure", "$12,000"),
        ("Delivery costs $7 [1].", "unsupported_figure", "It is in [2]"),
        ("It costs $7. [1] It is quick. [2]", "unsupported_figure", "It is in [2]"),
        ("Delivery takes 3-10 days [2].", "unsupported_figure", "3-10 days"),
        ("Delivery takes 7 days [2].", "unsupported_figure", "7 days"),
        ("It began on 6 March 2026 [1].", "unsupported_figure", "6 March 2026"),
        ("We close at 7pm [1].", "unsupported_figure", "7pm"),
        ("Call 555-010-1235 [2].", "unsupported_figure", "555-010-1235"),
        ("It is quick [2].\n\nIt costs $9.", "unsupported_figure", "$9"),
        ("Delivery costs $5 [3].", "overruled_figure", "overruled"),
    ],
)
def test_a_problem_says_how_to_correct_it(answer, kind, words):
    [problem] = check_citations(answer, PASSAGES)
    assert (problem.kind, words in problem.message) == (kind, True)


def test_the_questions_own_figures_may_be_repeated():
    assert check_citations("不行，2万元超过了1.2万元的限额[1]。", PASSAGES, "能转两万吗？") == []


def test_with_no_passages_none_need_be_cited():
    assert check_citations("I do not know.", []) == []


def test_an_overruled_figure_is_caught_even_with_no_citation():
    assert [p.kind for p in check_citations("It costs $5.", PASSAGES)] == ["no_citation", "overruled_figure"]


def test_a_figure_known_from_elsewhere_may_be_repeated_but_not_if_it_was_overruled():
    known = ["Order 4417 was charged $5."]
    assert check_citations("Order 4417 takes 3-5 days [2].", PASSAGES, known=known) == []
    assert check_citations("It costs $5 [3].", PASSAGES, known=known)[0].kind == "overruled_figure"
