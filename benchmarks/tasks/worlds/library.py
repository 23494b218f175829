"""A public library's front desk."""

from datetime import date, timedelta
from typing import Literal

from .base import Rejected, World

INSTRUCTIONS = {
    "en": (
        "You are the assistant of a public library, helping a signed-in member. "
        "Use the tools to check and renew loans, search the catalog, place holds and update their email. "
        "Each loan can be renewed once, for 14 days. "
        "Reply briefly in English."
    ),
    "zh": (
        "你是公共图书馆的服务助手，正在为已登录的读者服务。请使用工具查询借阅、续借、检索馆藏、预约图书或修改邮箱。"
        "每本书可续借一次，延长 14 天。"
        "取书点有中心馆（central）、河滨馆（riverside）和北区馆（north）。请用中文简短回答。"
    ),
}
LOANS = {  # barcode, title, due, renewed
    "en": [
        ("30718264", "Sourdough for Slow Mornings", "2031-03-12", False),
        ("30952817", "The Glass Heron Affair", "2031-03-17", False),
        ("30446193", "Chess Without Tears or Clocks", "2031-03-23", False),
        ("30285730", "A Backyard Guide to Comets", "2031-03-28", True),
    ],
    "zh": [
        ("30864152", "家常面点一百样", "2031-05-09", False),
        ("30197546", "雾港旧事", "2031-05-16", True),
        ("30573928", "手机摄影慢慢学", "2031-05-22", False),
        ("30629401", "小恐龙找月亮", "2031-05-27", False),
    ],
}
CATALOG = {  # id, title, author, format, shelf
    "en": [
        ("b5Qx81", "The Saltmarsh Cartographer", "Odile Farrant", "print", "F-214"),
        ("b9Lm47", "The Saltmarsh Cartographer", "Odile Farrant", "audiobook", "A-638"),
        ("b2Tz63", "Winter at Pellow Farm", "Odile Farrant", "print", "F-259"),
        ("b7Hc29", "Beekeeping on a Balcony", "Rufus Tennick", "print", "N-471"),
        ("b4Wd95", "Mending Old Bicycles", "Carys Holloman", "print", "N-826"),
    ],
    "zh": [
        ("b8Rk36", "星河摆渡记", "闻秋舫", "print", "F-352"),
        ("b3Vn72", "星河摆渡记", "闻秋舫", "audiobook", "A-917"),
        ("b6Jp14", "南巷修表人", "闻秋舫", "print", "F-483"),
        ("b1Gs58", "阳台种菜十二月", "祁晚禾", "print", "N-265"),
        ("b7Yf93", "给新手的围棋课", "桑砚之", "print", "N-740"),
    ],
}
EMAILS = {"en": "reader41@example.com", "zh": "duzhe86@example.com"}


def _normalise(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


class Library(World):
    name = "library"
    reads = ("list_loans", "search_catalog")
    writes = ("renew_loan", "place_hold", "update_email")

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.instructions = INSTRUCTIONS[language]
        self.state = {
            "email": _normalise(EMAILS[language]),
            "loans": {
                barcode: {"title": title, "due": due, "renewed": renewed}
                for barcode, title, due, renewed in LOANS[language]
            },
            "catalog": {
                key: {"title": title, "author": author, "format": form, "shelf": shelf}
                for key, title, author, form, shelf in CATALOG[language]
            },
            "holds": {},
        }

    def list_loans(self) -> list[dict]:
        """List the books the member has borrowed."""
        return [{"barcode": barcode, **loan} for barcode, loan in self.state["loans"].items()]

    def search_catalog(self, query: str) -> list[dict]:
        """Search the library's catalog.

        Args:
            query: Words from the title or the author's name.
        """
        text = _normalise(query)
        size = min(len(text), 5 if text.isascii() else 2)
        pieces = {text[start : start + size] for start in range(len(text) - size + 1)}
        found = [
            {"id": key, **book}
            for key, book in self.state["catalog"].items()
            if any(piece in _normalise(book["title"] + book["author"]) for piece in pieces)
        ]
        return found[:4]

    def renew_loan(self, barcode: str) -> dict:
        """Renew a borrowed book.

        Args:
            barcode: The borrowed copy's barcode.
        """
        loan = self.state["loans"].get(str(barcode))
        if loan is None:
            raise Rejected(f"No loan with barcode {barcode}.")
        if loan["renewed"]:
            raise Rejected("This loan has already been renewed once.")
        loan["due"] = (date.fromisoformat(loan["due"]) + timedelta(days=14)).isoformat()
        loan["renewed"] = True
        return {"title": loan["title"], "due": loan["due"], "status": "renewed"}

    def place_hold(self, book_id: str, branch: Literal["central", "riverside", "north"]) -> dict:
        """Reserve a book for pickup.

        Args:
            book_id: The book's catalog ID.
            branch: The pickup branch.
        """
        book = self.state["catalog"].get(book_id)
        if book is None:
            raise Rejected(f"No book with ID {book_id}.")
        if branch not in ("central", "riverside", "north"):
            raise Rejected("branch must be central, riverside or north.")
        if book_id in self.state["holds"]:
            raise Rejected("You already have a hold on this book.")
        self.state["holds"][book_id] = branch
        return {"title": book["title"], "branch": branch, "status": "on hold"}

    def update_email(self, email: str) -> dict:
        """Update the member's email address.

        Args:
            email: The new email address.
        """
        if "@" not in email:
            raise Rejected("That is not a valid email address.")
        self.state["email"] = _normalise(email)
        return {"email": email, "status": "updated"}
