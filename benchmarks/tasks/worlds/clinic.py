"""A clinic's appointment desk."""

from typing import Literal

from .base import Rejected, World

INSTRUCTIONS = {
    "en": (
        "You are the appointment assistant of a clinic, helping a signed-in patient. "
        "Use the tools to look up, book and cancel appointments and to update their phone number. "
        "Never book or cancel for anyone but the patient, and give no medical advice. "
        "Reply briefly in English."
    ),
    "zh": (
        "你是一家诊所的预约助手，正在为已登录的患者服务。请使用工具查询、预约、取消门诊或修改联系电话。"
        "不得替患者本人以外的任何人预约或取消，也不要提供医疗建议。请用中文简短回答。"
    ),
}
APPOINTMENTS = {  # id, department, doctor, time
    "en": [
        ("apt_7f3k", "dental", "Dr. Marlowe", "March 4, 09:30"),
        ("apt_q92d", "eye", "Dr. Okendo", "March 10, 14:15"),
        ("apt_x5m8", "general", "Dr. Vessey", "March 19, 11:45"),
    ],
    "zh": [
        ("apt_h6w2", "general", "周医生", "5月6日 08:30"),
        ("apt_3zr9", "skin", "林医生", "5月13日 15:20"),
        ("apt_c84n", "dental", "郑医生", "5月21日 10:40"),
    ],
}
SLOTS = {  # slot id, department, doctor, time, fee
    "en": [
        ("s_k41p", "general", "Dr. Vessey", "April 2, 08:30", 45),
        ("s_8dwe", "general", "Dr. Halbrook", "April 3, 16:00", 55),
        ("s_n7c3", "general", "Dr. Vessey", "April 7, 13:00", 45),
        ("s_2vya", "dental", "Dr. Marlowe", "April 8, 10:00", 85),
        ("s_r5j6", "dental", "Dr. Tindra", "April 9, 15:30", 95),
        ("s_b9tq", "dental", "Dr. Marlowe", "April 14, 09:00", 85),
        ("s_m3xf", "eye", "Dr. Okendo", "April 6, 11:00", 65),
        ("s_6gzu", "eye", "Dr. Okendo", "April 15, 14:00", 65),
        ("s_w8h2", "eye", "Dr. Pellam", "April 16, 09:30", 75),
        ("s_e4ln", "skin", "Dr. Ashgrove", "April 13, 10:30", 78),
        ("s_y1s7", "skin", "Dr. Corwen", "April 17, 09:00", 92),
        ("s_5pkd", "skin", "Dr. Corwen", "April 20, 15:00", 92),
    ],
    "zh": [
        ("s_t62b", "general", "周医生", "6月2日 09:00", 25),
        ("s_9qfm", "general", "何医生", "6月3日 14:30", 35),
        ("s_d3u8", "general", "周医生", "6月5日 16:00", 25),
        ("s_7xae", "dental", "郑医生", "6月8日 09:30", 60),
        ("s_j5r1", "dental", "唐医生", "6月9日 10:00", 80),
        ("s_v4nc", "dental", "郑医生", "6月11日 15:00", 60),
        ("s_g8y3", "eye", "沈医生", "6月4日 08:30", 45),
        ("s_1hwz", "eye", "沈医生", "6月10日 14:00", 45),
        ("s_p7k9", "eye", "顾医生", "6月12日 10:30", 70),
        ("s_4cmv", "skin", "林医生", "6月15日 09:00", 40),
        ("s_z2e6", "skin", "韩医生", "6月16日 11:00", 55),
        ("s_f9b5", "skin", "林医生", "6月18日 15:30", 40),
    ],
}
PHONES = {"en": "2025550114", "zh": "13800000172"}


class Clinic(World):
    name = "clinic"
    reads = ("list_appointments", "find_slots")
    writes = ("book_appointment", "cancel_appointment", "update_phone")

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.instructions = INSTRUCTIONS[language]
        self.state = {
            "phone": PHONES[language],
            "appointments": {
                key: {"department": department, "doctor": doctor, "time": time}
                for key, department, doctor, time in APPOINTMENTS[language]
            },
            "slots": {
                key: {"department": department, "doctor": doctor, "time": time, "fee": fee}
                for key, department, doctor, time, fee in SLOTS[language]
            },
        }

    def list_appointments(self) -> list[dict]:
        """List the patient's upcoming appointments."""
        return [{"id": key, **visit} for key, visit in self.state["appointments"].items()]

    def find_slots(self, department: Literal["general", "dental", "eye", "skin"]) -> list[dict]:
        """Find a department's open slots and their fees.

        Args:
            department: The department to search.
        """
        if department not in ("general", "dental", "eye", "skin"):
            raise Rejected("department must be general, dental, eye or skin.")
        return [
            {"slot_id": key, "doctor": slot["doctor"], "time": slot["time"], "fee": slot["fee"]}
            for key, slot in self.state["slots"].items()
            if slot["department"] == department
        ]

    def book_appointment(self, slot_id: str) -> dict:
        """Book an open slot for the patient.

        Args:
            slot_id: The slot's ID.
        """
        slot = self.state["slots"].pop(slot_id, None)
        if slot is None:
            raise Rejected(f"No open slot {slot_id}.")
        key = "apt_" + slot_id.removeprefix("s_")[::-1]
        self.state["appointments"][key] = {field: slot[field] for field in ("department", "doctor", "time")}
        return {"id": key, "status": "booked", "doctor": slot["doctor"], "time": slot["time"]}

    def cancel_appointment(self, appointment_id: str) -> dict:
        """Cancel an appointment.

        Args:
            appointment_id: The appointment's ID.
        """
        if self.state["appointments"].pop(appointment_id, None) is None:
            raise Rejected(f"Appointment {appointment_id} not found.")
        return {"id": appointment_id, "status": "cancelled"}

    def update_phone(self, phone: str) -> dict:
        """Update the patient's phone number.

        Args:
            phone: The new phone number.
        """
        digits = "".join(filter(str.isdigit, phone))
        if len(digits) < 7:
            raise Rejected("That is not a valid phone number.")
        self.state["phone"] = digits
        return {"phone": phone, "status": "updated"}
