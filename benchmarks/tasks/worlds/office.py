"""An office's desk for IT tickets and meeting rooms."""

from typing import Literal, get_args

from .base import Rejected, World

Day = Literal["monday", "tuesday", "wednesday", "thursday", "friday"]

INSTRUCTIONS = {
    "en": (
        "You are the office help desk assistant, helping a signed-in employee. "
        "Use the tools to manage their IT tickets and to book meeting rooms by weekday. "
        "Never book a room for a private event. "
        "Reply briefly in English."
    ),
    "zh": (
        "你是公司的行政和 IT 服务台助手，正在为已登录的员工服务。"
        "请使用工具处理员工的 IT 工单，或按星期预订会议室。不得为私人活动预订会议室。请用中文简短回答。"
    ),
}
TICKETS = {  # number, subject, assignee
    "en": [
        (58317, "VPN keeps disconnecting", "Imogen"),
        (20946, "Printer jams", "Tobias"),
        (73582, "Laptop battery drains fast", "Priya"),
        (41609, "Monitor flickers", "Anselm"),
    ],
    "zh": [
        (64028, "邮箱无法登录", "孙磊"),
        (37915, "鼠标失灵", "高敏"),
        (82463, "共享盘没有权限", "曹阳"),
        (15794, "无线网络很慢", "罗静"),
    ],
}
ROOMS = {  # code, name, seats, equipment
    "en": [
        ("RM-K72", "Birch", 4, "whiteboard"),
        ("RM-D39", "Juniper", 16, "projector"),
        ("RM-T58", "Willow", 8, "video conferencing"),
    ],
    "zh": [
        ("RM-P46", "听松", 6, "白板"),
        ("RM-B83", "望江", 28, "投影仪"),
        ("RM-X27", "映月", 12, "视频会议"),
    ],
}


class Office(World):
    name = "office"
    reads = ("list_tickets", "list_rooms")
    writes = ("close_ticket", "add_watchers", "book_room")

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.instructions = INSTRUCTIONS[language]
        self.state = {
            "tickets": {
                str(number): {"number": number, "subject": subject, "assignee": assignee, "status": "open"}
                for number, subject, assignee in TICKETS[language]
            },
            "rooms": {
                code: {"name": name, "seats": seats, "equipment": equipment}
                for code, name, seats, equipment in ROOMS[language]
            },
            "watchers": {},
            "bookings": {},
        }

    def _open_ticket(self, number: int) -> dict:
        ticket = self.state["tickets"].get(str(number))
        if ticket is None:
            raise Rejected(f"Ticket {number} not found.")
        if ticket["status"] != "open":
            raise Rejected(f"Ticket {number} is already closed.")
        return ticket

    def list_tickets(self) -> list[dict]:
        """List the employee's IT tickets."""
        return [dict(ticket) for ticket in self.state["tickets"].values()]

    def list_rooms(self) -> list[dict]:
        """List the meeting rooms."""
        return [{"code": code, **room} for code, room in self.state["rooms"].items()]

    def close_ticket(self, ticket_number: int) -> dict:
        """Close an IT ticket.

        Args:
            ticket_number: The ticket to close.
        """
        self._open_ticket(ticket_number)["status"] = "closed"
        return {"number": ticket_number, "status": "closed"}

    def add_watchers(self, ticket_number: int, emails: list[str]) -> dict:
        """Copy colleagues on a ticket's updates.

        Args:
            ticket_number: The ticket to follow.
            emails: The colleagues' email addresses.
        """
        self._open_ticket(ticket_number)
        if not emails or any("@" not in email for email in emails):
            raise Rejected("emails must be a list of valid email addresses.")
        added = {"".join(filter(str.isalnum, email.casefold())) for email in emails}
        watchers, key = self.state["watchers"], str(ticket_number)
        watchers[key] = sorted(added.union(watchers.get(key, [])))
        return {"number": ticket_number, "added": list(emails)}

    def book_room(self, room_code: str, day: Day, hour: int) -> dict:
        """Book a meeting room for one hour.

        Args:
            room_code: The room's code.
            day: The weekday.
            hour: The starting hour, 24-hour clock (8-18).
        """
        if room_code not in self.state["rooms"]:
            raise Rejected(f"No room with code {room_code}.")
        if day not in get_args(Day):
            raise Rejected(f"day must be one of {', '.join(get_args(Day))}.")
        if hour not in range(8, 19):
            raise Rejected("hour must be a whole number from 8 to 18.")
        key = f"{room_code}-{day[:3]}-{int(hour)}"
        if key in self.state["bookings"]:
            raise Rejected("You have already booked that room for that hour.")
        self.state["bookings"][key] = {"room": room_code, "day": day, "hour": int(hour)}
        return {"booking": key, "status": "booked"}
