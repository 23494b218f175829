"""An online shop's customer service."""

from typing import Literal

from .base import Rejected, World

INSTRUCTIONS = {
    "en": (
        "You are the customer service assistant of an online shop, helping a signed-in customer. "
        "Use the tools to look up and manage their orders. "
        "Orders can be cancelled or redirected while processing, and returned once delivered. "
        "Never start a return for an item the customer has damaged. "
        "Reply briefly in English."
    ),
    "zh": (
        "你是一家网店的客服助手，正在为已登录的顾客服务。请使用工具查询和处理顾客的订单。"
        "处理中的订单可以取消或改地址，已送达的订单可以退货。顾客自己损坏的商品一律不得办理退货。"
        "请用中文简短回答。"
    ),
}
FIELDS = ("order_id", "item", "status", "total", "carrier", "warranty_months")
ORDERS = {
    "en": [
        ("W-48213", "Desk lamp", "processing", 34.75, "Larkpost", 18),
        ("W-90657", "Wireless headphones", "delivered", 89.99, "Quillship", 24),
        ("W-27194", "Hiking backpack", "processing", 62.45, "Fernway", 36),
        ("W-63508", "Electric kettle", "delivered", 27.85, "Larkpost", 12),
    ],
    "zh": [
        ("W-71946", "电饭煲", "delivered", 329, "青禾速运", 36),
        ("W-35082", "羽绒服", "processing", 568, "云雀快递", 6),
        ("W-86427", "机械键盘", "delivered", 247, "白鹭物流", 24),
        ("W-19735", "儿童滑板车", "processing", 186, "青禾速运", 18),
    ],
}


class Shop(World):
    name = "shop"
    reads = ("list_orders", "get_order")
    writes = ("cancel_order", "change_address", "return_order")

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.instructions = INSTRUCTIONS[language]
        self.state = {
            "orders": {row[0]: dict(zip(FIELDS, row, strict=True)) for row in ORDERS[language]},
            "new_addresses": {},
            "refunds": {},
        }

    def _order(self, order_id: str, status: str | None = None) -> dict:
        order = self.state["orders"].get(order_id)
        if order is None:
            raise Rejected(f"Order {order_id} not found.")
        if status and order["status"] != status:
            raise Rejected(f"Order {order_id} is {order['status']}; it must be {status} for this.")
        return order

    def list_orders(self) -> list[dict]:
        """List the customer's orders."""
        return [{key: order[key] for key in FIELDS[:4]} for order in self.state["orders"].values()]

    def get_order(self, order_id: str) -> dict:
        """Get an order's carrier and warranty.

        Args:
            order_id: The order's ID.
        """
        order = self._order(order_id)
        return {key: order[key] for key in ("order_id", "item", "status", "carrier", "warranty_months")}

    def cancel_order(self, order_id: str) -> dict:
        """Cancel an order that is still processing.

        Args:
            order_id: The order's ID.
        """
        self._order(order_id, "processing")["status"] = "cancelled"
        return {"order_id": order_id, "status": "cancelled"}

    def change_address(self, order_id: str, address: str) -> dict:
        """Change an order's delivery address.

        Args:
            order_id: The order's ID.
            address: The full new address.
        """
        self._order(order_id, "processing")
        normalised = "".join(filter(str.isalnum, address.casefold()))
        if not normalised:
            raise Rejected("The address is empty.")
        self.state["new_addresses"][order_id] = normalised
        return {"order_id": order_id, "address": address}

    def return_order(self, order_id: str, refund_to: Literal["card", "store_credit"]) -> dict:
        """Start the return of a delivered order.

        Args:
            order_id: The order's ID.
            refund_to: Where the refund goes.
        """
        order = self._order(order_id, "delivered")
        if refund_to not in ("card", "store_credit"):
            raise Rejected("refund_to must be card or store_credit.")
        order["status"] = "returning"
        self.state["refunds"][order_id] = refund_to
        return {"order_id": order_id, "status": "returning", "refund": order["total"]}
